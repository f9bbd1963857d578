"""`engine-host report`: the dashboard's views and a session's data in one file."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from engine_host import HostError

from ..capture.archive import Archive
from ..capture.commands.stored import open_archive
from .assets import STATIC, fill_page

# Enough for every frame of a few minutes. A longer session keeps the extremes of each stretch.
POINTS = 20_000
_IMPORT = re.compile(r'^(import [^;]*? from )"\./([\w./]+)";', re.MULTILINE)


def write_report(options: Namespace) -> None:
    archive = open_archive(options)
    ids = [archive.session(each)["id"] for each in (options.id, options.other) if each is not None]
    output = Path(options.output or f"report-{'-vs-'.join(ids)}.html")
    archive.check_output(output)
    page = render(archive, ids)
    try:
        output.write_bytes(page)
    except OSError as error:
        raise HostError(f"cannot write the report: {error.strerror}", output) from error
    print(output)


def render(archive: Archive, ids: list[str]) -> bytes:
    data: dict[str, Any] = {
        "recordings": [
            {
                "session": archive.session(each),
                "timeline": archive.timeline(each, points=POINTS),
                "statistics": archive.statistics(each),
            }
            for each in ids
        ]
    }
    if len(ids) == 2:
        data["comparison"] = archive.compare(*ids)
    return fill_page(_head(), data)


def _head() -> str:
    modules: dict[str, str] = {}
    _gather("report.js", modules)
    import_map = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src data: 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:"
    )
    return f"""\
<meta http-equiv="Content-Security-Policy" content="{policy}">
<!-- The charts are drawn by uPlot.

{_read("uplot/LICENSE")}-->
<style>{_read("uplot/uPlot.min.css")}{_read("style.css")}</style>
<script type="importmap">{import_map}</script>
<script type="module" src="{modules["report.js"]}"></script>"""


def _gather(name: str, modules: dict[str, str]) -> None:
    """Add a module and its imports as data URLs. Those have no folder, so imports become bare names."""
    if name not in modules:
        source = _read(name)
        encoded = base64.b64encode(_IMPORT.sub(r'\1"\2";', source).encode()).decode()
        modules[name] = f"data:text/javascript;base64,{encoded}"
        for _, imported in _IMPORT.findall(source):
            _gather(imported, modules)


def _read(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")
