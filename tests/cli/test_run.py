import socket
import stat
from pathlib import Path

import psutil
import pytest
from hosts import write_project

MAIN = "scripts/base/kbemain.py"
CONFIG = "res/server/kbengine.xml"


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (None, [], ["no such project folder"]),
        ({CONFIG: "<root>\n<a>\n</root>"}, [], ["kbengine.xml:3", "malformed XML"]),
        ({CONFIG: "<root>\n<gameUpdateHertz>fast</gameUpdateHertz></root>"}, [], ["kbengine.xml:2", "fast"]),
        ({MAIN: "import os\nimport absent"}, [], ["kbemain.py", "line 2", "No module named 'absent'"]),
        ({MAIN: ""}, ["--plugin", "nope"], ["unknown plugin 'nope'"]),
        ({MAIN: ""}, ["--set", "gameUpdateHerz=5"], ["gameUpdateHertz"]),
        ({MAIN: ""}, ["--components", "basapp"], ["basapp"]),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, files, options, words):
    command = cli("run", write_project(tmp_path / "game", files or {}), *options)
    assert command.finish() == 1
    assert command.output.startswith("engine-host: ")
    assert all(word in command.output for word in words)
    assert "engine_host/" not in command.output


def test_a_busy_port_gets_one_message(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        command = cli("run", write_project(tmp_path, {MAIN: ""}), "--http", address)
        assert command.finish() == 1
    [line] = command.output.splitlines()
    assert address in line


def test_each_project_has_a_private_data_folder(cli, tmp_path):
    commands = [cli("run", write_project(tmp_path / name / "game", {MAIN: ""})) for name in "ab"]
    folders = {Path(command.wait_for("data in").partition("data in ")[2]) for command in commands}
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700, 0o700]


def test_the_bundled_project_records_serves_and_stops(cli):
    import json
    import os
    import re
    import urllib.request

    command = cli("run", env={**os.environ, "ENGINE_HOST_TOKEN": "a-test-token"})
    origin = re.search(r"http://127\.0\.0\.1:\d+", command.wait_for("host is up"))[0]
    assert "simulated" in command.wait_for("FPS").lower()
    request = urllib.request.Request(
        f"{origin}/api/sessions", headers={"Authorization": "Bearer a-test-token"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        assert '"running"' in json.dumps(json.load(answer))
    children = psutil.Process(command.process.pid).children(recursive=True)
    command.signal()
    assert command.finish() == 0
    assert "ERROR" not in command.output
    assert children
    assert not psutil.wait_procs(children, timeout=5)[1]


def test_scripts_run_in_the_projects_folder(cli, tmp_path):
    write_project(tmp_path / "game", {MAIN: "print(open('res/motto.txt').read())", "res/motto.txt": "onward"})
    command = cli("run", "game", "--data", "saves", "--duration", "0", cwd=tmp_path)
    assert command.finish() == 0
    assert "[baseapp] onward" in command.output
    assert f"data in {tmp_path / 'saves'}" in command.output


def test_a_python_warning_is_no_error(cli, tmp_path):
    command = cli("run", write_project(tmp_path, {MAIN: "x = 1\nx is 1"}), "--duration", "0")
    assert command.finish() == 0
    assert " WARNING [baseapp] " in command.wait_for("kbemain.py:2: SyntaxWarning")
    assert "ERROR" not in command.output
