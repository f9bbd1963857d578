import ast
import socket

import pytest
from docs import ROOT, example
from hosts import write_project
from served import TOKEN, Served, eventually

SOURCE = (ROOT / "server_common/server_events.py").read_text(encoding="utf-8")
GAME = {
    "res/server/kbengine.xml": "<root><gameUpdateHertz>10</gameUpdateHertz></root>",
    "scripts/server_common/server_events.py": SOURCE,
    "scripts/entities.xml": "<root><PerfProbe/></root>",
    "scripts/entity_defs/PerfProbe.def": "<root/>",
    "scripts/base/kbemain.py": """
        import time
        import KBEngine
        from PerfProbe import sender

        def onBaseAppReady(isBootstrap):
            KBEngine.createEntityLocally("PerfProbe", {})

        @sender.watch("rebuild")
        def rebuild():
            time.sleep(0.6)

        def fight():
            sender.mark("首领")
            with sender.watch("outer"):
                rebuild()
    """,
}


@pytest.fixture
def game(boot, monkeypatch):
    """A second host, which runs the manual's example with its own copy of the script."""
    monkeypatch.setenv("ENGINE_HOST_TOKEN", TOKEN)

    def game(port):
        probe = example("server-events.md", "# scripts/base/PerfProbe.py")
        host = boot(GAME | {"scripts/base/PerfProbe.py": probe.replace("8080", str(port))}, virtual=False)
        base = host.components["baseapp"]
        return host, base, base.scripts.import_module("kbemain")

    return game


def test_a_second_host_puts_its_ticks_stalls_and_marks_on_the_timeline(game, cli, tmp_path):
    project = write_project(tmp_path / "recorder", {"scripts/base/kbemain.py": ""})
    recorder = Served(cli("run", project, "--http", "127.0.0.1:0", "--data", tmp_path / "data"), None)
    host, base, main = game(recorder.port)
    assert host.run_until(lambda: main.sender.dropped, 60)
    assert host.log_text().count("there is no session") == 1

    path = recorder.record(frames=30)
    assert host.run_until(lambda: main.sender.sent, 60)
    before = recorder.post(f"{path}/marks", {"label": "before"}).json["time"]
    base.call(main.fight)
    after = recorder.post(f"{path}/marks", {"label": "after"}).json["time"]
    host.run_for(1)
    base.call(main.time.sleep, 0.9)

    def both_stalls():
        host.run_for(0.3)
        timeline = recorder.get(f"{path}/timeline").json
        remote = [stall for stall in timeline["stalls"] if stall["server"] == "baseapp1"]
        unnamed = [stall for stall in remote if "callback" not in stall and stall["durationMs"] >= 799]
        return unnamed and (timeline, [stall for stall in remote if "callback" in stall])

    timeline, [named] = eventually(both_stalls)
    assert (named["callback"], named["line"]) == ("rebuild", 8)
    assert named["file"].endswith("kbemain.py")
    assert named["durationMs"] >= 600
    [mark] = [mark for mark in timeline["marks"] if mark["server"] == "baseapp1"]
    assert mark["label"] == "首领"
    assert before - 0.01 < mark["time"] < after
    ticks = timeline["servers"]["baseapp1"]["ticks"]
    assert max(ticks["latenessMs"]) >= 799
    assert set(ticks["durationMs"]) == {None}


def test_a_host_that_never_answers_costs_no_tick_and_bounded_memory(game):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host, _, main = game(silent.getsockname()[1])
        assert host.run_until(lambda: host.dispatcher.tick >= 15, 60)
        for number in range(10_000):
            main.sender.mark(number)
        assert main.sender.sent == 0
        assert main.sender.dropped >= 10_000 - 4096
        with silent.accept()[0] as only_request:
            assert only_request.recv(100).startswith(b"POST /api/sessions/latest/server-events")


def test_it_is_python_37_and_needs_only_the_engine():
    tree = ast.parse(SOURCE, feature_version=(3, 7))
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    assert imported == {"contextlib", "json", "sys", "time", "KBEngine"}
