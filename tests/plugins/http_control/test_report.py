import pytest
from captures import CAPTURE_ON, SIXTY, frames, opening, record
from docs import example


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing"], "there is no session 'nothing'"),
        (["latest", "nothing"], "there is no session 'nothing'"),
        (["latest", "--output", "missing/report.html"], "missing/report.html: cannot write the report"),
        (["latest", "--output", "data/sessions/{id}.sqlite"], "among the stored sessions"),
    ],
)
def test_a_report_that_cannot_be_made_says_why_and_writes_nothing(boot, cli, tmp_path, arguments, cause):
    host = boot(CAPTURE_ON, data=tmp_path / "data")
    session = record(host, [*opening(), *frames([SIXTY] * 10)])
    command = cli("report", *(each.format(**session) for each in arguments), "--data", "data", cwd=tmp_path)
    assert command.finish() == 1
    assert cause in command.output
    assert not list(tmp_path.rglob("*.html"))


def test_the_manuals_command_writes_the_file(boot, cli, tmp_path):
    session = record(boot(CAPTURE_ON, data=tmp_path / "data"), [*opening(), *frames([SIXTY] * 10)])
    arguments = example("dashboard.md", "engine-host report").split()[1:]
    assert cli(*arguments, "--data", "data", cwd=tmp_path).finish() == 0
    page = (tmp_path / "login.html").read_text(encoding="utf-8")
    assert session["id"] in page
    assert "The MIT License" in page
