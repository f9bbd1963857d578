import gc
import json
import subprocess

from hosts import ASYNCIO_ON, write_project

SLOW = {
    **ASYNCIO_ON,
    "scripts/entities.xml": "<root><Boss/></root>",
    "scripts/entity_defs/Boss.def": "<root/>",
    "scripts/base/Boss.py": """
        import time
        import KBEngine

        def think():
            time.sleep(0.15)

        class Boss(KBEngine.Entity):
            def onTimer(self, timerId, userArg):
                think()

            async def ponder(self):
                think()
        """,
}


def test_a_stall_names_its_place_and_repeats_are_summarised(boot):
    host = boot(SLOW)
    events = []
    host.monitor.subscribe(events.append)
    base = host.components["baseapp"]
    boss = base.KBEngine.createEntityLocally("Boss", {})
    boss.addTimer(1, 1, 0)
    host.run_for(3)
    place = (
        f"in baseapp, callback Boss.onTimer, entity Boss {boss.id}, at {host.project.scripts}/base/Boss.py:5"
    )
    assert host.log_text().count(place) == 2
    [stall] = [stall for stall in host.monitor.snapshot()["stalls"] if stall["line"] == 5]
    assert (stall["count"], stall["kind"]) == (3, "script")
    assert len([event for event in events if event.kind == "stall" and event.details["line"] == 5]) == 3

    base.invoke(boss.ponder)
    host.run_for(0.1)
    assert "callback Boss.ponder, task Boss.ponder" in host.log_text()


def test_a_collection_is_named_as_such(boot):
    host = boot(SLOW, settings={"stallBudget": "0.005"})
    heap = [[] for _ in range(1_000_000)]
    host.dispatcher.call_soon(gc.collect)
    host.run_for(0.1)
    del heap
    assert "stall: garbage collection held the thread" in host.log_text()


def test_the_debugger_has_the_terminal_and_is_no_stall(cli, tmp_path):
    script = "async def onBaseAppReady(isBootstrap):\n    answer = 42\n    breakpoint()\n    print('went on')"
    folder = write_project(tmp_path, {**ASYNCIO_ON, "scripts/base/kbemain.py": script})
    command = cli("run", folder, "--duration", "0.2", stdin=subprocess.PIPE)
    command.wait_for("onBaseAppReady()")
    with command.process.stdin as keys:
        keys.write("import time; time.sleep(0.3)\np answer\ncontinue\n")
    assert command.finish() == 0
    assert "(Pdb) 42" in command.output
    assert "[baseapp] went on" in command.output
    assert "kbemain.py:" not in "".join(line for line in command.output.splitlines() if "stall" in line)


def test_tasks_that_keep_growing_are_reported_with_their_origin(boot):
    script = """
        import asyncio
        async def leak():
            await asyncio.Event().wait()
        async def steady():
            await asyncio.sleep(30)
        async def onBaseAppReady(isBootstrap):
            while True:
                asyncio.create_task(leak())
                asyncio.create_task(steady())
                await asyncio.sleep(0.2)
        """
    host = boot({**ASYNCIO_ON, "scripts/base/kbemain.py": script})
    host.run_for(120)
    assert "tasks of leak keep growing" in host.log_text()
    assert "tasks of steady" not in host.log_text()
    figures = json.loads(json.dumps(host.components["baseapp"].scripts.import_module("EngineHost").stats()))
    assert figures["components"]["baseapp"]["tasks"]["byOrigin"]["leak"] == 600
    assert figures["tick"]["count"] == 1200
    assert figures["rssBytes"] > 0
