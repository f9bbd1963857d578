"""The examples and tables of docs/capture.md and docs/metrics.md."""

import re
import shlex

import pytest
from captures import CAPTURE_ON, finish, record, start, wait
from docs import ROOT, example
from hosts import ASYNCIO_ON


def test_the_commands(cli, tmp_path):
    for line in example("capture.md", "engine-host capture").splitlines():
        assert cli(*shlex.split(line)[1:], cwd=tmp_path).finish() == 0
    assert '"fps"' in (tmp_path / "after.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(("kind", "settings"), [("with asyncioRepeatOffset", ASYNCIO_ON), ("without", {})])
def test_the_scripts(boot, kind, settings):
    script = example("capture.md", f"# scripts/base/kbemain.py, {kind}")
    host = boot({**CAPTURE_ON, **settings, "scripts/base/kbemain.py": script})
    wait(host, lambda: "FPS:" in host.log_text())
    assert float(re.search(r"FPS: (.*)", host.log_text())[1]) > 30


def test_the_added_sources(boot):
    host = boot(
        {
            "res/plugins.xml": "<root><plugin>population</plugin></root>",
            "res/plugins/population.py": example("capture.md", "# res/plugins/population.py"),
        }
    )
    session = start(host)
    wait(host, lambda: {"entities", "processes"} <= session.summary.metrics.keys())
    metrics = finish(host, session, stop=True)["summary"]["metrics"]
    assert metrics["entities"]["max"] == 1 and metrics["processes"]["min"] > 1


def test_the_tables_of_figures_and_diagnostics(boot):
    page = (ROOT / "docs" / "metrics.md").read_text(encoding="utf-8")
    session = record(boot(CAPTURE_ON), scenario="worked-example")
    stated = {
        name: float(value) for name, value in re.findall(r"^\| `(\w+)` \|.*\| ([\d.]+) \|$", page, re.M)
    }
    assert {**stated, "metrics": None} == {**session["summary"], "metrics": None}
    assert [name for name in session["diagnostics"] if f"`{name}`" not in page] == []
