"""Figures for each named scene. Samples lag the script that names the scenes, so they go by time."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from ..samples import FrameRow, Json, ReadingRow
from .summary import Summary

# How far one source may lag another, in device seconds.
MAX_LAG = 60.0

_time, _end = itemgetter(0), itemgetter(1)


@dataclass
class _Scene:
    summary: Summary = field(default_factory=Summary)
    spans: list[list[float]] = field(default_factory=list)
    depth: int = 0
    count: int = 0


class Scenes:
    """Scenes of one name share their figures, and where they overlap a frame counts once."""

    def __init__(self) -> None:
        self._all: dict[str, _Scene] = {}
        self._recent: dict[str, _Scene] = {}
        self._changed: dict[str, _Scene] = {}

    def begin(self, name: str, time: float) -> None:
        scene = self._all.get(name) or self._all.setdefault(name, _Scene())
        self._recent[name] = self._changed[name] = scene
        if not scene.depth:
            scene.spans.append([max(time, scene.spans[-1][1]) if scene.spans else time, math.inf])
        scene.depth += 1
        scene.count += 1

    def end(self, name: str, time: float) -> None:
        scene = self._all[name]
        scene.depth -= 1
        if not scene.depth:
            scene.spans[-1][1] = max(time, scene.spans[-1][0])

    def add(self, frames: Sequence[FrameRow], readings: Sequence[ReadingRow]) -> None:
        times = [row[0] for row in (*frames[:1], *readings)]
        if not times:
            return
        earliest = min(times)
        for name, scene in list(self._recent.items()):
            del scene.spans[: bisect_left(scene.spans, earliest - MAX_LAG, key=_end)]
            if not scene.spans:
                del self._recent[name]
            for start, end in scene.spans[bisect_left(scene.spans, earliest, key=_end) :]:
                inside = frames[bisect_right(frames, start, key=_time) : bisect_right(frames, end, key=_time)]
                read = [row for row in readings if start < row[0] <= end]
                if inside or read:
                    scene.summary.frames.add(inside)
                    scene.summary.add_readings(read)
                    self._changed[name] = scene

    def take_changed(self, catalog: Mapping[str, Json], frame_source: str | None) -> dict[str, Json]:
        changed, self._changed = self._changed, {}
        return {
            name: {
                "name": name,
                "count": scene.count,
                "summary": scene.summary.describe(catalog, frame_source),
            }
            for name, scene in changed.items()
        }
