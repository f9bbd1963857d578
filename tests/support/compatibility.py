"""The generated tables of docs/compatibility.md. Run this file to rewrite them."""

import fnmatch
import inspect
import io
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from docs import ROOT
from hosts import write_project
from services import EVERY_COMPONENT, WITH_ACCOUNT

import engine_host
from engine_host.project.callbacks import CALLBACKS, ENTRY
from engine_host.services.missing import Missing
from engine_host.services.names import MODULE, NAMES

PAGE = ROOT / "docs" / "compatibility.md"
STATUSES = "Supported", "Different", "Missing"


def differences(page):
    """The qualified names in the first column of the tables under "Differences"."""
    section = page.partition("\n## Differences\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\|(.*?)\|", section, re.MULTILINE)
    return set(re.findall(r"`([A-Z]\w+(?:\.[\w*]+)+)`", " ".join(first_cells)))


def owner_of(host, component, row):
    module, _, rest = (
        row.owner if "." in row.owner or row.owner == MODULE else f"{MODULE}.{row.owner}"
    ).partition(".")
    found = host.components[component].scripts.import_module(module)
    return getattr(found, rest) if rest else found


def is_there(host, component, row):
    owner = owner_of(host, component, row)
    members = [inspect.getattr_static(owner, name) for name in fnmatch.filter(dir(owner), row.name)]
    return bool(members) and not isinstance(members[0], Missing)


def _table(head, rows):
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, ["---"] * len(head), *rows))


def _where(components):
    return "all" if len(components) == len(EVERY_COMPONENT) else ", ".join(components)


def names_table(host, different):
    cells = defaultdict(lambda: defaultdict(list))
    for row in NAMES:
        by_status = defaultdict(list)
        for component in row.components:
            differs = f"{row.owner}.{row.name}" in different
            by_status[STATUSES[differs if is_there(host, component, row) else 2]].append(component)
        for status, components in by_status.items():
            cells[row.owner, _where(components)][status].append(f"`{row.name}`")
    rows = [
        (f"`{owner}`", where, *(" ".join(by[each]) for each in STATUSES))
        for (owner, where), by in cells.items()
    ]
    return _table(("Of", "On", *STATUSES), rows)


def callbacks_table():
    cells = defaultdict(lambda: ([], []))
    for row in CALLBACKS:
        if not row.never:
            owner = "entry script" if row.owner == ENTRY else f"`{row.owner}`"
            cells[row.component, owner][not row.may_be_async].append(
                f"`{row.name}({', '.join(row.parameters)})`"
            )
    rows = [(*key, *map(" ".join, columns)) for key, columns in cells.items()]
    return _table(("On", "Of", "May be `async def`", "Must be `def`"), rows)


def never_table():
    cells = defaultdict(list)
    for row in CALLBACKS:
        if row.never:
            cells[row.component, row.never.capitalize()].append(f"`{row.name}`")
    return _table(
        ("On", "Callback", "Why"), [(on, " ".join(names), why) for (on, why), names in cells.items()]
    )


def regenerate(page, host):
    tables = {
        "names": names_table(host, differences(page)),
        "callbacks": callbacks_table(),
        "never": never_table(),
    }
    for name, table in tables.items():
        before, mark, rest = page.partition(f"<!-- generated: {name} -->\n")
        assert mark, name
        page = before + mark + table + re.sub(r"\A(\|.*\n)*", "", rest)
    return page


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project, clock = write_project(Path(folder, "project"), WITH_ACCOUNT), engine_host.VirtualClock()
        options = {"data": Path(folder, "data"), "clock": clock, "log_stream": io.StringIO()}
        with engine_host.Host(project, components=EVERY_COMPONENT, **options) as host:
            PAGE.write_text(regenerate(PAGE.read_text(encoding="utf-8"), host), encoding="utf-8")
