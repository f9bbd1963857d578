import pytest


@pytest.fixture
def restart(boot, tmp_path):
    """Stop the last host, if any, and boot these files on the same store."""
    hosts = []

    def restart(files, **options):
        if hosts:
            hosts[-1].stop()
        hosts.append(boot(files, data=tmp_path / "store", **options))
        assert hosts[-1].run_until(lambda: hosts[-1].ready, 60)
        return hosts[-1]

    return restart
