"""The client's frames and the servers' ticks for a range of time, thinned for a chart."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter

from ..samples import FrameRow, Json
from ..store import layout
from ..store.reader import StoredSession
from . import events
from .thinning import Point, Thinner

# The chart that each built-in metric belongs on. A plugin's metric is in the group "other".
_GROUPS = {
    "fps": ("fps", "displayFps"),
    "gpu": ("gpuDevice", "gpuRenderer", "gpuTiler"),
    "cpu": ("systemCpu", "systemCpuNormalized", "appCpu", "appCpuNormalized"),
    "memory": ("appMemory",),
    "network": ("systemNetworkIn", "systemNetworkOut", "appNetworkIn", "appNetworkOut"),
    "temperature": ("batteryTemperature",),
    "power": ("batteryPower",),
    "energy": ("appEnergy",),
    "threads": ("appThreads",),
}
_GROUP_OF = {metric: group for group, metrics in _GROUPS.items() for metric in metrics}
_FPS = {"source": "frames", "unit": "fps", "label": "FPS"}


def build(stored: StoredSession, start: float, end: float, points: int) -> Json:
    frames = Thinner(start, end, points)
    jank_rows: list[FrameRow] = []
    for _, columns in stored.blocks(layout.FRAMES, start, end):
        frames.add(columns[0], columns[1])
        if any(columns[2]):
            jank_rows += [row for row in zip(*columns, strict=True) if row[2] and start <= row[0] <= end]

    omitted: dict[str, int] = {}

    def longest(
        name: str, items: Iterable[Json], length: Callable[[Json], float], start_key: str
    ) -> list[Json]:
        within = [
            item for item in items if item[start_key] <= end and (item.get("end") or item[start_key]) >= start
        ]
        if len(within) > points:
            omitted[name] = len(within) - points
            within = heapq.nlargest(points, within, key=length)
        return sorted(within, key=itemgetter(start_key))

    def span(item: Json) -> float:
        return float(item["end"] - item["start"])

    stalls, marks = events.stalls(stored), events.marks(stored)
    gaps = longest("gaps", events.gaps(stored), span, "start")
    janks = map(events.Janks(stalls, marks).describe, jank_rows)
    times, frame_times = _line(frames.points(), gaps, {"*", "frames", "app"}, scale=1e-6)
    return {
        "id": stored.document["id"],
        "start": start,
        "end": end,
        "duration": stored.document["duration"],
        "thinned": frames.thinned,
        "frames": {"time": times, "frameTimeMs": frame_times},
        "series": _series(stored, start, end, points, gaps),
        "servers": _servers(stored, start, end, points),
        "janks": longest("janks", janks, itemgetter("frameTimeMs"), "time"),
        "stalls": longest("stalls", stalls, itemgetter("durationMs"), "time"),
        "gc": longest("gc", events.gc_pauses(stored, start, end), itemgetter("durationMs"), "time"),
        "marks": longest("marks", marks, itemgetter("time"), "time"),
        "scenes": longest("scenes", events.scenes(stored), span, "start"),
        "gaps": gaps,
        "omitted": omitted,
    }


def _line(
    points: list[Point], gaps: Iterable[Json] = (), sources: Iterable[str] = (), scale: float = 1
) -> tuple[list[float], list[float | None]]:
    """Times and values, with a None that breaks the line in each gap of these sources."""
    line: list[tuple[float, float | None]] = [(time, round(value * scale, 3)) for time, value in points]
    if line:
        middles = [(gap["start"] + gap["end"]) / 2 for gap in gaps if gap["source"] in sources]
        line += [(middle, None) for middle in middles if points[0][0] < middle < points[-1][0]]
        line.sort(key=itemgetter(0))
    return [round(time, 6) for time, _ in line], [value for _, value in line]


def _series(stored: StoredSession, start: float, end: float, points: int, gaps: list[Json]) -> Json:
    found: defaultdict[str, list[Point]] = defaultdict(list)
    for time, second in stored.rows(layout.SECONDS, start - 1, end):
        if "fps" in second:
            found["fps"].append((time, second["fps"]))
    for time, _, values, _ in stored.rows(layout.READINGS, start - 1, end):
        for name, value in values.items():
            found[name].append((time, value))
    series = {}
    for name, facts in {"fps": _FPS, **stored.catalog}.items():
        if name in found:
            thinner = Thinner(start, end, points)
            thinner.add(*zip(*sorted(found[name]), strict=True))
            sources = {"*", facts["source"]} | ({"app"} if name == "fps" else set())
            times, values = _line(thinner.points(), gaps, sources)
            group = _GROUP_OF.get(name, "other")
            series[name] = {
                "label": facts["label"],
                "unit": facts["unit"],
                "group": group,
                "time": times,
                "value": values,
            }
    return series


def _servers(stored: StoredSession, start: float, end: float, points: int) -> Json:
    maxima = partial(Thinner, start, end, points, keep_lowest=False)
    durations: defaultdict[str, Thinner] = defaultdict(maxima)
    lateness: defaultdict[str, Thinner] = defaultdict(maxima)
    pumps: defaultdict[str, Thinner] = defaultdict(maxima)
    for server, (times, *columns) in stored.blocks(layout.TICKS, start, end):
        for thinner, column in zip((durations[server], lateness[server]), columns, strict=True):
            # Another server may report only one of the two, and its times need not be in order.
            if server == layout.THIS_HOST:
                thinner.add(times, column)
            elif known := sorted(point for point in zip(times, column, strict=True) if point[1] is not None):
                thinner.add(*zip(*known, strict=True))
    for server, (times, column, _) in stored.blocks(layout.PUMPS, start, end):
        pumps[server].add(*zip(*sorted(zip(times, column, strict=True)), strict=True))
    servers = {}
    for server in durations:
        pump_times, pump_durations = _line(pumps[server].points())
        servers[server] = {
            "ticks": _side_by_side(durations[server], lateness[server]),
            "pumps": {"time": pump_times, "durationMs": pump_durations},
        }
    return servers


def _side_by_side(durations: Thinner, lateness: Thinner) -> Json:
    """Two series on one row of times. A bucket's maxima are shown at the time of the larger."""
    if durations.thinned or lateness.thinned:
        columns = [durations.highest, lateness.highest]
    else:
        columns = [{point[0]: point for point in each.points()} for each in (durations, lateness)]  # type: ignore[misc]
    rows = [[column.get(key) for column in columns] for key in sorted({*columns[0], *columns[1]})]
    return {
        "time": [round(max(filter(None, row), key=itemgetter(1))[0], 6) for row in rows],
        "durationMs": [row[0] and round(row[0][1], 3) for row in rows],
        "latenessMs": [row[1] and round(row[1][1], 3) for row in rows],
    }
