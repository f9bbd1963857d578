"""A frame or a reading, as it is stored and as plugins and clients see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]

SMOOTH, JANK, BIG_JANK = range(3)

# Plain tuples, since there are millions. A time is seconds on the session's timeline.
FrameRow = tuple[float, int, int, float | None]  # end time, nanoseconds, jank level, refresh rate
ReadingRow = tuple[float, str, Mapping[str, float], bool]  # time, source, values, counts in summaries


class Sample(NamedTuple):
    kind: str  # "frame", or the name of the source that took the reading
    time: float
    values: Mapping[str, Any]

    @classmethod
    def of_frame(cls, row: FrameRow) -> Sample:
        time, nanoseconds, level, _ = row
        values = {"frameTimeMs": nanoseconds / 1e6, "jank": level >= JANK, "bigJank": level == BIG_JANK}
        return cls("frame", time, values)

    @classmethod
    def of_reading(cls, row: ReadingRow) -> Sample:
        return cls(row[1], row[0], row[2])

    def describe(self) -> Json:
        return {"kind": self.kind, "time": round(self.time, 6), **self.values}
