import json
import re
import subprocess
import typing

import pytest
from docs import ROOT, example
from hosts import ASYNCIO_ON, write_project

from engine_host.check.findings import Code
from engine_host.check.project import check_project
from engine_host.cli.main import main

FAULTY = ASYNCIO_ON | {
    "scripts/base/kbemain.py": "import time\nasync def onInit(isReload):\n    time.sleep(1)"
}


def test_json_and_the_status(cli, tmp_path):
    write_project(tmp_path, FAULTY)
    command = cli("check", "--json", cwd=tmp_path, stderr=subprocess.DEVNULL)
    assert command.finish() == 1
    [finding] = json.loads(command.output)
    assert finding.pop("message").startswith("time.sleep() holds")
    assert finding == {"file": "scripts/base/kbemain.py", "line": 3, "code": "blocking-call"}


def test_the_project_is_found_from_a_folder_inside_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_project(tmp_path, FAULTY) / "scripts" / "base")
    assert main(["check"]) == 1
    assert capsys.readouterr().out.startswith("kbemain.py:3: blocking-call ")


def test_outside_a_project_the_bundled_one_is_checked_and_is_clean(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 0
    output = capsys.readouterr()
    assert output.out == "" and "the bundled one" in output.err


def test_prop_chooses_the_settings(tmp_path, capsys):
    files = {
        "scripts/base/kbemain.py": "async def onInit(isReload): ...",
        "res/server/kbengine_old.xml": "<root/>",
    }
    write_project(tmp_path, ASYNCIO_ON | files)
    assert main(["check", str(tmp_path)]) == 0
    assert main(["check", str(tmp_path), "--prop", "old"]) == 1
    assert "asyncio-off" in capsys.readouterr().out
    assert main(["check", str(tmp_path), "--prop", "new"]) == 1
    assert "no such settings file" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "cause"), [("", "not a project"), ("absent", "no such project folder")])
def test_what_is_not_a_project_is_an_error(tmp_path, capsys, name, cause):
    assert main(["check", str(tmp_path / name)]) == 1
    assert cause in capsys.readouterr().err


def test_nothing_is_run_or_written(cli, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    files = {
        "scripts/base/kbemain.py": code,
        "res/plugins.xml": "<root><mine/></root>",
        "res/plugins/mine.py": code,
        "json.py": code,
    }
    before = sorted(write_project(tmp_path, files).rglob("*"))
    assert cli("check", "--json", cwd=tmp_path).finish() == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_quiet_on_the_projects_of_the_test_suite_and_on_the_helpers(tmp_path):
    helpers = {f"scripts/base/{path.name}": path.read_bytes() for path in ROOT.glob("server_common/*.py")}
    projects = [path.parents[1] for path in ROOT.glob("tests/**/scripts/entities.xml")]
    assert projects
    for project in (write_project(tmp_path, ASYNCIO_ON | helpers), *projects):
        assert check_project(project).findings == []


def test_quiet_on_the_examples_of_the_helpers(tmp_path):
    page = (ROOT / "docs" / "helpers.md").read_text(encoding="utf-8")
    examples = dict(re.findall(r"^```python\n# (scripts/\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    assert examples
    assert check_project(write_project(tmp_path, ASYNCIO_ON | examples)).findings == []


def test_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_project(tmp_path, ASYNCIO_ON))
    write_project(tmp_path, {"scripts/base/Avatar.py": example("check.md", "# scripts/base/Avatar.py")})
    write_project(tmp_path, {"scripts/base/kbemain.py": example("check.md", "# scripts/base/kbemain.py")})
    assert main(["check"]) == 1
    assert capsys.readouterr().out == example("check.md", "scripts/base/Avatar.py:")
    page = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
    assert all(f"| `{code}` |" in page for code in typing.get_args(Code))


def test_a_type_defined_twice_is_a_finding(cli, tmp_path):
    types = "<root><ID>INT32</ID>\n<ID>INT64</ID></root>"
    files = {"scripts/entities.xml": "<root/>", "scripts/entity_defs/types.xml": types}
    command = cli("check", write_project(tmp_path, files))
    assert command.finish() == 1
    assert "types.xml:2: bad-definition the type ID is already defined" in command.output
