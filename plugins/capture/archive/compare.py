"""Two sessions side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..metrics.summary import FIGURES, catalog_with
from ..samples import Json

# A change smaller than this is shown as no change.
SAME_PERCENT = 1.0

# Counts grow with a session's length, so they are also compared as rates.
_RATES = {"jank": "jankPerMinute", "bigJank": "bigJankPerMinute"}
_METRIC_DIRECTIONS = {"displayFps": "higher"}
_MUST_MATCH: dict[str, Callable[[Json], object]] = {
    "frame sources": lambda session: session["frameSource"],
    "device models": lambda session: session["device"].get("model"),
    "apps": lambda session: session["app"],
}


def build(a: Json, b: Json) -> Json:
    added = {**a["addedMetrics"], **b["addedMetrics"]}
    known = dict(FIGURES)
    known |= {rate: (f"{FIGURES[name][0]} a minute", "1/min", "lower") for name, rate in _RATES.items()}
    for name, facts in catalog_with(added).items():
        known[name] = (
            facts["label"],
            facts["unit"],
            None if name in added else _METRIC_DIRECTIONS.get(name, "lower"),
        )
    scenes_a, scenes_b = ({scene["name"]: scene["summary"] for scene in each["scenes"]} for each in (a, b))
    scenes = [
        {"name": name, "rows": _rows(scenes_a.get(name, {}), scenes_b.get(name, {}), known)}
        for name in {**scenes_a, **scenes_b}
    ]
    rows = _rows(a["summary"], b["summary"], known)
    return {"a": a, "b": b, "rows": rows, "scenes": scenes, "warnings": _warnings(a, b)}


def _values(summary: Json) -> Json:
    values = {**summary, **{name: metric["mean"] for name, metric in summary.get("metrics", {}).items()}}
    for name, rate in _RATES.items():
        if name in summary and summary["seconds"]:
            values[rate] = round(summary[name] * 60 / summary["seconds"], 3)
    return values


def _rows(summary_a: Json, summary_b: Json, known: Mapping[str, tuple[str, str, str | None]]) -> list[Json]:
    sides = {"a": _values(summary_a), "b": _values(summary_b)}
    rows = []
    for name, (label, unit, better) in known.items():
        row: Json = {side: values[name] for side, values in sides.items() if name in values}
        if not row:
            continue
        verdict = None
        if len(row) == 2:
            row["change"] = change = round(row["b"] - row["a"], 3)
            if row["a"]:
                row["changePercent"] = round(change / abs(row["a"]) * 100, 3)
            if better and abs(change) * 100 <= abs(row["a"]) * SAME_PERCENT:
                verdict = "same"
            elif better:
                verdict = "better" if (change > 0) == (better == "higher") else "worse"
        rows.append(
            {"metric": name, "label": label, "unit": unit, **row, "better": better, "verdict": verdict}
        )
    return rows


def _warnings(a: Json, b: Json) -> list[str]:
    warnings = []
    if a["simulated"] != b["simulated"]:
        warnings.append("One session is simulated and the other is not.")
    for what, read in _MUST_MATCH.items():
        if read(a) != read(b):
            warnings.append(f"The {what} differ: {read(a) or 'none'} and {read(b) or 'none'}.")
    shorter, longer = sorted(each["summary"].get("seconds", 0) for each in (a, b))
    if longer > shorter * 1.1:
        warnings.append("The lengths differ by over 10%, so compare janks a minute rather than their counts.")
    for side, session in (("A", a), ("B", b)):
        if session["state"] != "stopped":
            warnings.append(f"Session {side} is {session['state']}.")
        elif session["diagnostics"]["dataCompleteness"] != "complete":
            warnings.append(f"Session {side} has gaps or dropped samples.")
    return warnings
