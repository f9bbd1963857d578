import pytest
from hosts import boot, cli, either_loop  # noqa: F401


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test may reach the machine's usbmuxd or the user's data."""
    folder = tmp_path_factory.mktemp("env")
    monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", str(folder / "usbmuxd"))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    monkeypatch.delenv("ENGINE_HOST_TOKEN", raising=False)
