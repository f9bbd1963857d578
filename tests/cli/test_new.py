import os
import subprocess
import sys

import pytest
from docs import ROOT

from engine_host.cli.main import main


@pytest.fixture
def game(tmp_path, capsys):
    folder = tmp_path / "我的 game"
    assert main(["new", str(folder)]) == 0
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(game, *arguments, **environment):
    command = [sys.executable, "-P", "-m", *arguments]
    done = subprocess.run(command, cwd=game, env=os.environ | environment, capture_output=True, timeout=150)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def test_it_runs_and_records(game, cli):
    command = cli("run", game, env=os.environ | {"RECORD_SECONDS": "1"})
    command.wait_for("ready for login")
    command.wait_for("[simulated] recorded")
    command.signal()
    assert command.finish() == 0
    assert "ERROR" not in command.output


def test_check_passes(game):
    assert main(["check", str(game)]) == 0


def test_its_tests_pass(game):
    assert "6 passed" in python(game, "pytest", "-q")


def test_a_type_checker_follows_the_stubs(game, tmp_path):
    # No type checker sees through an editable install, so the helpers get the place that a wheel gives them.
    site = tmp_path / "site" / "engine_host"
    site.mkdir(parents=True)
    (site / "server_common").symlink_to(ROOT / "server_common")
    (game / "scripts/base/probe.py").write_text(
        "import KBEngine, perf_capture\n"
        "reveal_type(KBEngine.entities[1].position.flatDistTo((0, 0, 0)))\n"
        "reveal_type(perf_capture.record().ended)\n"
    )
    output = python(game, "mypy", "scripts/base", "typings/KBEngine.pyi", MYPYPATH=str(site.parent))
    assert 'float"' in output and 'bool"' in output


def test_every_folder_is_explained(game):
    folders = {path.parent for path in contents(game)} - {game / "res" / "server", game / "res" / "plugins"}
    assert all((folder / "README.md").is_file() for folder in folders)
    assert (game / ".gitignore").is_file()


@pytest.mark.parametrize("mine", ["README.md", "scripts/base/Shop.py", "tests"])
def test_nothing_is_overwritten_or_left_half_written(tmp_path, capsys, mine):
    (tmp_path / mine).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / mine).write_text("mine")
    assert main(["new", str(tmp_path)]) == 1
    assert mine in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / mine: b"mine"}


def test_a_folder_with_other_files_is_fine(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["new", str(tmp_path)]) == 0
    assert (tmp_path / "notes.txt").read_text() == "mine"
