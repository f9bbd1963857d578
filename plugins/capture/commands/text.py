"""Sessions as plain text. Whatever a script or a device named is shown with its control codes escaped."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from ..metrics.summary import FIGURES, catalog_with
from ..samples import Json

_BYTE_UNITS = {"B": (2**20, "MiB"), "B/s": (2**10, "KiB/s")}
_HEADLINE = ("fps", "jank", "bigJank", "stutter")


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in cells
    )
    return "\n".join(indent + line.rstrip() for line in lines)


def amount(value: float | None, unit: str = "", signed: bool = False) -> str:
    if value is None:
        return "-"
    if unit in _BYTE_UNITS:
        divisor, unit = _BYTE_UNITS[unit]
        value /= divisor
    digits = f"{value:{'+' if signed else ''}{'d' if isinstance(value, int) else 'z.2f'}}"
    return f"{digits} {unit}".rstrip()


def device(session: Json) -> str:
    name = session["device"].get("name") or session["device"]["id"] or "iPhone"
    return f"{name} [simulated]" if session["simulated"] else str(name)


def heading(session: Json) -> str:
    name = f" ({session['name']})" if session["name"] else ""
    return printable(
        f"Session {session['id']}{name}: {device(session)}, {session['state']}, {session['duration']:.1f} s"
    )


def headline(summary: Json) -> str:
    shown = [
        f"{FIGURES[name][0]} {amount(summary[name], '%' * (name == 'stutter'))}"
        for name in _HEADLINE
        if name in summary
    ]
    if summary.get("jankAvailable") is False:
        shown.append("jank unavailable")
    return ", ".join(shown) or "no frames"


def readings(session: Json, values: Json) -> list[tuple[str, str]]:
    catalog = catalog_with(session["addedMetrics"])
    return [
        (facts["label"], amount(values[name], facts["unit"]))
        for name, facts in catalog.items()
        if name in values
    ]


def report(session: Json) -> str:
    summary, diagnostics = session["summary"], session["diagnostics"]
    rows = [
        (label, amount(summary[name], unit)) for name, (label, unit, _) in FIGURES.items() if name in summary
    ]
    if summary.get("jankAvailable") is False:
        rows.append(("Jank", "unavailable: the device sent no frame times"))
    means = readings(session, {name: metric["mean"] for name, metric in summary["metrics"].items()})
    rows += [(label, f"{value} mean") for label, value in means]
    rows += [(f"Scene {scene['name']}", headline(scene["summary"])) for scene in session["scenes"]]
    rows += [
        (f"Source {name}", f"{source['state']}: {source['cause']}")
        for name, source in session["sources"].items()
        if source["state"] != "running" and "cause" in source
    ]
    facts = {
        "App": session["app"],
        "Frames left out": diagnostics["excludedFrameCount"]
        and f"{diagnostics['excludedFrameCount']}, while the app was away",
        "Frame source": session["frameSource"],
        "Data": diagnostics["dataCompleteness"],
    }
    rows += [(label, value) for label, value in facts.items() if value]
    return f"{heading(session)}\n{table(rows, '  ')}"
