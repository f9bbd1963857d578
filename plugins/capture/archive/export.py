"""A session as CSV, as JSON, or as a trace for Perfetto. Samples are streamed, never held."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from engine_host import HostError

from ..files import whole_or_absent
from ..metrics.frames import second_of
from ..metrics.summary import FIGURES
from ..samples import Json
from ..store import layout
from ..store.reader import StoredSession
from . import events
from .trace import trace_events

EXPORT_VERSION = 1

_NOT_TEXT = re.compile(
    r"""[\t\r\n]
    | \s* (
        [=+\-@\uff1d\uff0b\uff0d\uff20]  # a formula, also in the full-width signs of East Asian keyboards
        | [(.,$€£¥\uffe5\s]* \d
        | (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)
          (uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)? [-/.\s]* \d
        | (true|false) \s*$
        | \#\S+[!?]$ | \#N/A$
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def write(stored: StoredSession, format: str, path: str | Path | None) -> None:
    # Without the byte order mark, spreadsheets read a CSV file in the system's own encoding.
    encoding = "utf-8-sig" if format == "csv" else "utf-8"
    try:
        if not path:
            return FORMATS[format](stored, sys.stdout)
        with whole_or_absent(open(path, "w", encoding=encoding, newline="")) as out:
            FORMATS[format](stored, out)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HostError(f"cannot write the export: {error.strerror}", path) from error


def _as_text(label: str) -> str:
    """Keep a spreadsheet from reading a label as a formula, a number or a date."""
    return f"'{label}" if _NOT_TEXT.match(label) else label


def _write_csv(stored: StoredSession, out: TextIO) -> None:
    """One row a second, with the mean of each metric's readings in it."""
    seconds: defaultdict[int, Json] = defaultdict(dict, stored.rows(layout.SECONDS))
    readings: defaultdict[int, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    labels: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    for time, _, values, _ in stored.rows(layout.READINGS):
        for name, value in values.items():
            readings[second_of(time)][name].append(value)
    for time, duration, lateness in (
        row for server, row in stored.server_rows(layout.TICKS) if server == layout.THIS_HOST
    ):
        row = seconds[second_of(time)]
        row["serverTickMaxMs"] = max(row.get("serverTickMaxMs", 0), round(duration, 3))
        row["serverLatenessMaxMs"] = max(row.get("serverLatenessMaxMs", 0), round(lateness, 3))
    for mark in events.marks(stored):
        labels[second_of(mark["time"]), "marks"].append(mark["label"])
    for column, key, spans in (
        ("scenes", "name", events.scenes(stored)),
        ("gaps", "reason", events.gaps(stored)),
    ):
        for span in spans:
            for second in range(second_of(span["start"]), second_of(span["end"]) + 1):
                labels[second, column].append(span[key])

    measured = {name for values in readings.values() for name in values}
    metrics = {
        name: f"{name} ({facts['unit']})" for name, facts in stored.catalog.items() if name in measured
    }
    figures = [*FIGURES, "serverTickMaxMs", "serverLatenessMaxMs"]
    texts = ("scenes", "marks", "gaps")
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["time", *figures, *map(_as_text, metrics.values()), *texts, "simulated"])
    for second in range(second_of(stored.document["duration"]) + 1):
        row, read = seconds[second], readings[second]
        writer.writerow(
            [
                second,
                *map(row.get, figures),
                *(round(sum(read[name]) / len(read[name]), 3) if name in read else None for name in metrics),
                *(_as_text(" | ".join(dict.fromkeys(labels.get((second, column), ())))) for column in texts),
                "true" if stored.document["simulated"] else "false",
            ]
        )


def _write_object(out: TextIO, fields: Json, lists: Mapping[str, Iterable[Any]]) -> None:
    out.write(json.dumps(fields)[:-1])
    for name, items in lists.items():
        out.write(f',\n"{name}": [')
        remaining, separator = iter(items), ""
        while batch := list(islice(remaining, 1000)):
            out.write(separator + json.dumps(batch, separators=(",", ":"))[1:-1])
            separator = ",\n"
        out.write("]")
    out.write("}\n")


def _write_json(stored: StoredSession, out: TextIO) -> None:
    def named(track: str, *names: str) -> Iterator[Json]:
        for server, (time, *values) in stored.server_rows(track):
            known = {name: value for name, value in zip(names, values, strict=True) if value is not None}
            yield {"server": server, "time": round(time, 6), **known}

    stalls, marks = events.stalls(stored), events.marks(stored)
    samples = (
        events.SAMPLE_TRACKS[track](row).describe()
        for _, track, _, columns in stored.in_saved_order(list(events.SAMPLE_TRACKS))
        for row in zip(*columns, strict=True)
    )
    lists: dict[str, Iterable[Any]] = {
        "seconds": (second for _, second in stored.rows(layout.SECONDS)),
        "samples": samples,
        "janks": map(
            events.Janks(stalls, marks).describe, (row for row in stored.rows(layout.FRAMES) if row[2])
        ),
        "scenes": events.scenes(stored),
        "marks": marks,
        "gaps": events.gaps(stored),
        "stalls": stalls,
        "gc": events.gc_pauses(stored),
        "ticks": named(layout.TICKS, "durationMs", "latenessMs"),
        "pumps": named(layout.PUMPS, "durationMs", "component"),
    }
    _write_object(
        out, {"version": EXPORT_VERSION, "session": stored.document, "metrics": stored.catalog}, lists
    )


def _write_trace(stored: StoredSession, out: TextIO) -> None:
    about = {name: stored.document[name] for name in ("id", "name", "simulated", "app", "clock")}
    _write_object(out, {"displayTimeUnit": "ms", "otherData": about}, {"traceEvents": trace_events(stored)})


FORMATS: dict[str, Callable[[StoredSession, TextIO], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "trace": _write_trace,
}
