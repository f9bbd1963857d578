"""The examples in docs/devices.md and docs/simulator.md run, and their tables are whole."""

import json
import shlex
import subprocess
import sys

import pytest
from docs import ROOT, example

from engine_host.plugins.capture.collector.limits import Limits
from engine_host.plugins.capture.protocol import METRICS
from engine_host.plugins.capture.simulator.scenario import ACTIONS, PROBLEMS, QUIRKS, scenario_names

MAIN = "import sys; from engine_host.cli.main import main; sys.exit(main())"


def run_examples(page, first_line, folder):
    sessions = []
    for line in example(page, first_line).splitlines():
        command = [sys.executable, "-c", MAIN, *shlex.split(line)[1:], "--json", "--data", "data"]
        sessions.append(json.loads(subprocess.check_output(command, cwd=folder)))
    assert {(session["state"], session["simulated"]) for session in sessions} == {("stopped", True)}
    return [session["summary"] for session in sessions]


def test_a_raw_recording_replays_and_can_be_read(tmp_path, monkeypatch, capsys):
    live, replayed = run_examples("devices.md", "engine-host capture", tmp_path)
    assert live == replayed
    assert (live["frames"], live["jank"], live["bigJank"]) == (100, 2, 1)
    monkeypatch.chdir(tmp_path)
    exec(example("devices.md", "from engine_host"), {})
    assert capsys.readouterr().out.count("FrameLifetime End") == 101


@pytest.mark.parametrize(
    ("start", "expected"), [('{"frameTimesMs"', {"frames": 2}), ('{\n  "ios"', {"jank": 2})]
)
def test_the_example_scenarios_play(tmp_path, start, expected):
    (tmp_path / "my-scenario.json").write_text(example("simulator.md", start))
    _, summary = run_examples("simulator.md", "engine-host capture", tmp_path)
    assert expected.items() <= summary.items()


def test_the_tables_name_everything():
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("devices.md", "simulator.md"))
    names = [*scenario_names(), *METRICS, *ACTIONS, *PROBLEMS, *QUIRKS]
    assert [name for name in names if f"`{name}`" not in text] == []
    assert [
        name for name, value in Limits()._asdict().items() if f"| `{name}` | {value:,} |" not in text
    ] == []
