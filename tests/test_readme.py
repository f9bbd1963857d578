import os
import re
import subprocess
import sys

from docs import ROOT, example


def test_the_commands_work_in_order(tmp_path):
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    script = example("../README.md", "engine-host new")
    result = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "ready for login" in result.stdout
    assert "simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    linked = set()
    for page in pages:
        for file, anchor in re.findall(
            r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
        ):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page.name, file)
            linked.add(target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
                assert anchor in slugs, (page.name, file, anchor)
    assert set(pages[1:]) <= linked
