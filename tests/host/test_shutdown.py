import re
import signal
import time

import pytest
from hosts import ASYNCIO_ON, write_project

MAIN = "scripts/base/kbemain.py"
TIDY = {
    **ASYNCIO_ON,
    "res/plugins.xml": "<root><plugin>watcher</plugin></root>",
    "res/plugins/watcher.py": """
        from engine_host import hookimpl
        @hookimpl
        def host_stopping():
            print("STEP sessions")
        @hookimpl
        async def plugin_stop():
            print("STEP plugins")
        """,
    MAIN: """
        import asyncio, time

        async def numbers():
            try:
                yield 1
            finally:
                await asyncio.sleep(0.01)
                print("STEP generator")

        async def onBaseAppReady(isBootstrap):
            global held
            held = numbers()
            await anext(held)
            print("waiting")
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.to_thread(time.sleep, 0.05)
                print("STEP finally")

        async def onBaseAppShutDown(state):
            await asyncio.sleep(0)
            print("STEP state", state)
        """,
}
STEPS = ["state 0", "state 1", "state 2", "sessions", "plugins", "finally", "generator"]


def test_the_order_of_a_stop(boot, either_loop):
    host = boot(TIDY)
    host.run_for(1)
    host.request_stop()
    while host.state != "stopped":
        host.step()
    assert re.findall("STEP (.*)", host.log_text()) == STEPS
    assert "ERROR" not in host.log_text()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, None])
def test_signals_and_duration_stop_cleanly(cli, tmp_path, how):
    command = cli("run", write_project(tmp_path, TIDY), *(() if how else ("--duration", "0.2")))
    command.wait_for("waiting")
    if how:
        command.signal(how)
    assert command.finish() == 0
    assert re.findall("STEP (.*)", command.output) == STEPS


def test_what_refuses_to_end_is_named_and_left(cli, tmp_path):
    script = """
        import asyncio, threading, time

        def sleeper():
            time.sleep(600)

        async def onBaseAppReady(isBootstrap):
            threading.Thread(target=sleeper, name="loner").start()
            asyncio.create_task(asyncio.to_thread(sleeper))
            while True:
                try:
                    await asyncio.sleep(600)
                except BaseException:
                    pass
        """
    command = cli("run", write_project(tmp_path, {**ASYNCIO_ON, MAIN: script}), "--duration", "0.1")
    assert command.finish() == 0
    assert re.search(r"task onBaseAppReady .*kbemain.py:11 in baseapp did not end", command.output)
    assert "thread job sleeper did not end" in command.output
    assert "thread loner did not end" in command.output


def test_a_second_ctrl_c_exits_at_once(cli, tmp_path):
    command = cli("run", write_project(tmp_path, {MAIN: "def onReadyForShutDown():\n    return False"}))
    command.wait_for("ready for login")
    command.signal()
    command.wait_for("waiting for onReadyForShutDown in baseapp")
    command.signal()
    assert command.finish() == 130


@pytest.mark.parametrize("stuck", [False, True])
def test_an_idle_executor_is_no_straggler_and_exit_handlers_run(cli, tmp_path, stuck):
    script = f"""
        import atexit, concurrent.futures, threading
        pool = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="idle")
        pool.submit(int)
        atexit.register(print, "exit handler ran")
        if {stuck}:
            threading.Thread(target=threading.Event().wait, name="stuck").start()
        """
    command = cli("run", write_project(tmp_path, {MAIN: script}), "--duration", "0")
    assert command.finish() == 0
    assert re.findall(r"the thread (\S+) did not end", command.output) == ["stuck"] * stuck
    assert command.output.count("exit handler ran") == 1


def test_ctrl_c_in_a_boot_that_hangs_is_answered(cli, tmp_path):
    command = cli("run", write_project(tmp_path, {MAIN: "import time\nprint('importing')\ntime.sleep(600)"}))
    command.wait_for("importing")
    command.signal()
    command.wait_for("stopping once the boot has finished")
    time.sleep(0.1)
    command.signal()
    assert command.finish() == 130
