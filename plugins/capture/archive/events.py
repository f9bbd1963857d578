"""Stored rows as the JSON that the timeline and the exports share."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

from ..recording import FOREGROUND
from ..samples import BIG_JANK, FrameRow, Json, Sample
from ..store import layout
from ..store.reader import StoredSession

# A stall or a mark coincides with a jank if it overlaps the frame, or ends this many seconds before it.
JUST_BEFORE = 0.5
MAX_COINCIDENCES = 20

SAMPLE_TRACKS: dict[str, Callable[[Any], Sample]] = {
    layout.FRAMES: Sample.of_frame,
    layout.READINGS: Sample.of_reading,
}


def mark(server: str, row: Any) -> Json:
    return {"kind": "mark", "server": server, "time": round(row[0], 6), "label": row[1]}


def marks(stored: StoredSession) -> list[Json]:
    return sorted((mark(*found) for found in stored.server_rows(layout.MARKS)), key=itemgetter("time"))


def stalls(stored: StoredSession) -> list[Json]:
    found = [
        {"kind": "stall", "server": server, "time": round(start, 6), "end": round(end, 6)}
        | {"durationMs": round(duration, 3), **details}
        for server, (start, end, duration, details) in stored.server_rows(layout.STALLS)
    ]
    return sorted(found, key=itemgetter("time"))


def gc_pauses(stored: StoredSession, start: float = -math.inf, end: float = math.inf) -> Iterator[Json]:
    for server, (time, duration, generation) in stored.server_rows(layout.GC, start, end):
        yield {
            "kind": "gc",
            "server": server,
            "time": round(time, 6),
            "durationMs": round(duration, 3),
            "generation": generation,
        }


def scenes(stored: StoredSession) -> list[Json]:
    """A scene that was never ended lasts to the end of the session."""
    spans: dict[int, Json] = {}
    for _, _, _, columns in stored.in_saved_order([layout.SCENES]):
        for time, key, name in zip(*columns, strict=True):
            if name is not None:
                spans[key] = {"name": name, "start": round(time, 6), "end": stored.document["duration"]}
            else:
                spans[key]["end"] = max(round(time, 6), spans[key]["start"])
    return list(spans.values())


def gaps(stored: StoredSession) -> list[Json]:
    """Times of which nothing is known, and those in which the app was not in the foreground."""
    spans = [(start, end, reason, source) for start, end, source, reason, _ in stored.rows(layout.GAPS)]
    states: list[Any] = [*stored.rows(layout.APP), (stored.document["duration"],)]
    spans += [(now[0], then[0], now[1], "app") for now, then in pairwise(states) if now[1] != FOREGROUND]
    return [
        {"start": round(start, 6), "end": round(end, 6), "reason": reason, "source": source}
        for start, end, reason, source in sorted(spans)
    ]


class Janks:
    """Describes janks, each with what the servers did at the time. That is coincidence, not cause."""

    def __init__(self, stalls: list[Json], marks: list[Json]) -> None:
        self._events = sorted(stalls + marks, key=itemgetter("time"))
        self._starts = [event["time"] for event in self._events]
        self._ends: list[float] = [event["end" if "end" in event else "time"] for event in self._events]
        self._latest_ends = list(accumulate(self._ends, max))

    def describe(self, row: FrameRow) -> Json:
        end, nanoseconds, level, _ = row
        since = end - nanoseconds / 1e9 - JUST_BEFORE
        candidates = range(bisect_left(self._latest_ends, since), bisect_right(self._starts, end))
        found = [self._events[index] for index in candidates if self._ends[index] >= since]
        if len(found) > MAX_COINCIDENCES:
            found = sorted(found, key=lambda event: -event.get("durationMs", 0))[:MAX_COINCIDENCES]
        return {
            "time": round(end, 6),
            "frameTimeMs": nanoseconds / 1e6,
            "big": level == BIG_JANK,
            "coincides": found,
        }
