"""`engine-host sessions`, `export` and `compare`."""

from __future__ import annotations

import io
import json
import math
import sys
import time
from argparse import Namespace
from pathlib import Path

from engine_host import HostError, data_root

from ..archive import Archive
from ..files import whole_or_absent
from ..samples import Json
from . import text

_SUFFIXES = {".trace.json": "trace", ".trace": "trace", ".json": "json"}


def open_archive(options: Namespace) -> Archive:
    if options.data is not None and not Path(options.data).exists():
        raise HostError("there is no such data folder", options.data)
    return Archive(data_root(options.data))


def _emit(options: Namespace, document: object, plain: str) -> None:
    open_archive(options).check_output(options.output)
    content = json.dumps(document, indent=2) if options.json else plain
    if options.output is None:
        return print(content)
    try:
        with whole_or_absent(open(options.output, "w", encoding="utf-8")) as out:
            print(content, file=out)
    except OSError as error:
        raise HostError(f"cannot write this: {error.strerror}", options.output) from error


def sessions(options: Namespace) -> int:
    archive = open_archive(options)
    if options.id is not None:
        session = archive.session(options.id)
        error = f"\n  {text.printable(session['error'])}" if session["error"] else ""
        _emit(options, session, text.report(session) + error)
        return 0
    pages = [archive.sessions(500)]
    while pages[-1]["next"]:
        pages.append(archive.sessions(500, pages[-1]["next"]))
    found = [session for page in pages for session in page["sessions"]]
    rows = [("ID", "STARTED", "LENGTH", "STATE", "DEVICE", "NAME", "RESULT"), *map(_listed, found)]
    problems = [problem for page in pages for problem in page["unreadable"]]
    nothing = "No stored session can be read." if problems else "No sessions are stored."
    _emit(options, found, text.table(rows) if found else nothing)
    for problem in problems:
        print(f"engine-host: {problem}", file=sys.stderr)
    return 1 if problems else 0


def _listed(session: Json) -> tuple[str, ...]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(session["startedAt"]))
    about = (
        session["state"],
        text.device(session),
        session["name"] or "-",
        text.headline(session["summary"]),
    )
    return (session["id"], started, f"{session['duration']:.0f} s", *about)


def export(options: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected to a file, it would otherwise lose the labels that the system's encoding lacks.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    name = (options.output or "").lower()
    by_suffix = next((format for suffix, format in _SUFFIXES.items() if name.endswith(suffix)), "csv")
    open_archive(options).export(options.id, options.format or by_suffix, options.output)


def compare(options: Namespace) -> int:
    result = open_archive(options).compare(options.a, options.b)
    rows = {row["metric"].lower(): row for row in result["rows"]}
    breaches = [breach for threshold in options.threshold if (breach := _breach(threshold, rows))]
    parts = [f"A: {text.heading(result['a'])}", f"B: {text.heading(result['b'])}", _compared(result["rows"])]
    parts += [
        f"\nScene {text.printable(scene['name'])}\n{_compared(scene['rows'])}" for scene in result["scenes"]
    ]
    parts += map(text.printable, result["warnings"])
    _emit(options, {**result, "breaches": breaches}, "\n".join(parts))
    for breach in breaches:
        print(f"engine-host: {breach}", file=sys.stderr)
    return 1 if breaches else 0


def _compared(rows: list[Json]) -> str:
    lines = [("METRIC", "A", "B", "CHANGE", "", "")]
    for row in rows:
        sides = (text.amount(row.get(side), row["unit"]) for side in "ab")
        change = text.amount(row.get("change"), row["unit"], signed=True)
        percent = f"{row['changePercent']:+z.1f}%" if "changePercent" in row else ""
        lines.append((row["metric"], *sides, change, percent, row["verdict"] or ""))  # type: ignore[arg-type]
    return text.table(lines, "  ")


def _breach(threshold: str, rows: dict[str, Json]) -> str | None:
    """Why B fails this threshold, if it does. A figure that is missing fails it too."""
    name, _, limit = (part.strip() for part in threshold.partition("="))
    try:
        allowed = float(limit.removesuffix("%"))
    except ValueError:
        allowed = math.nan
    if not 0 <= allowed < math.inf:
        raise HostError(f"--threshold must be like fps=5% or jank=2, not {threshold!r}")
    row = rows.get(name.lower())
    if row is None:
        judged = ", ".join(each["metric"] for each in rows.values() if each["better"])
        raise HostError(f"neither session measured {name!r}. They have: {judged or 'nothing'}")
    if row["better"] is None:
        raise HostError(
            f"{row['metric']} is neither better nor worse when it rises, so it takes no threshold"
        )
    if "change" not in row:
        return f"{row['metric']} was not measured in {'B' if 'a' in row else 'A'}"
    worse_by = row["change"] if row["better"] == "lower" else -row["change"]
    if worse_by <= (abs(row["a"]) * allowed / 100 if limit.endswith("%") else allowed):
        return None
    return f"{row['metric']} went from {row['a']:g} to {row['b']:g}, which is worse by more than {limit}"
