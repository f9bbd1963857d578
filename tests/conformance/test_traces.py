"""Each project under cases/ must print what KBEngine 2.5.10 (commit 7d379b9) printed for it.

cases/bench has no trace; benchmarks/entities.py runs it.
"""

import re
from collections import defaultdict
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/expected.txt"))
DONE = "TRACE baseapp done"


def traces(text):
    """Each component's lines. The order between components is free."""
    lines = defaultdict(list)
    for component, line in re.findall(r"^(?:\S+ \w+ +\[\w+\] )?TRACE (\w+) (.*)$", text, re.MULTILINE):
        lines[component].append(line)
    return dict(lines)


def expected(case):
    return traces((case / "expected.txt").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_on_virtual_time(boot, case):
    host = boot(case)
    assert host.run_until(lambda: DONE in host.log_text(), 120)
    host.stop()
    assert traces(host.log_text()) == expected(case)


@pytest.mark.parametrize("name", ["boot_order", "shutdown_entities"])
def test_as_a_command_stopped_by_ctrl_c(cli, tmp_path, name):
    case = CASES[0].with_name(name)
    command = cli("run", case, "--data", tmp_path)
    command.wait_for(DONE)
    command.signal()
    assert command.finish() == 0
    assert traces(command.output) == expected(case)
