import pytest
from hosts import ASYNCIO_ON

MAIN = "scripts/base/kbemain.py"


def test_a_returned_coroutine_first_runs_at_the_next_pump(boot, either_loop):
    script = """
        import asyncio
        async def onBaseAppReady(isBootstrap):
            print("ran at", asyncio.get_running_loop().time())
        """
    host = boot({MAIN: script}, settings={"asyncioRepeatOffset": "0.0001"})
    assert "ran at" not in host.log_text()
    host.run_for(1)
    assert "ran at 0.01\n" in host.log_text()


def test_with_asyncio_off_a_coroutine_is_closed_unrun(boot):
    host = boot({MAIN: "async def onBaseAppReady(isBootstrap):\n    print('it ran')"})
    host.run_for(1)
    assert "it ran" not in host.log_text()
    assert "onBaseAppReady was not run: asyncio is off. Set asyncioRepeatOffset" in host.log_text()


@pytest.mark.parametrize("error", ["ValueError", "SystemExit"])
@pytest.mark.parametrize("prefix", ["", "async "])
def test_an_exception_is_logged_once_with_the_scripts_traceback(boot, either_loop, error, prefix):
    host = boot({**ASYNCIO_ON, MAIN: f"{prefix}def onBaseAppReady(isBootstrap):\n    raise {error}(6 * 7)"})
    host.run_for(1)
    host.stop()
    log = host.log_text()
    assert (log.count("ERROR"), log.count(f"{error}: 42")) == (1, 1)
    assert "onBaseAppReady failed" in log
    assert [line for line in log.splitlines() if "File " in line] == [
        f'  File "{host.project.root / MAIN}", line 2, in onBaseAppReady'
    ]


def test_a_callback_whose_value_is_needed_cannot_be_async(boot):
    host = boot({**ASYNCIO_ON, "scripts/base/kbemain.py": ""})

    async def onLogOnAttempt():
        return 1

    assert host.components["baseapp"].ask(onLogOnAttempt) != 1
    assert "onLogOnAttempt cannot be `async def`" in host.log_text()


def test_a_scripts_own_task_that_fails_unseen_is_logged(boot, either_loop):
    script = """
        import asyncio
        async def doomed():
            raise KeyError("lost")
        def onBaseAppReady(isBootstrap):
            asyncio.ensure_future(doomed())
        """
    host = boot({**ASYNCIO_ON, MAIN: script})
    host.run_for(1)
    assert "Task exception was never retrieved: doomed" in host.log_text()
