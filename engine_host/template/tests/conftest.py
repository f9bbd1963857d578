import pytest


@pytest.fixture(autouse=True)
def no_recording_at_boot(monkeypatch):
    """Time flows at its real speed during a recording, so only the test of one has one."""
    monkeypatch.setenv("RECORD_SECONDS", "0")
