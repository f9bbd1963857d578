"""The figures of any range of a session, by the same formulas as the session's own."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

from ..metrics.summary import Summary
from ..samples import Json
from ..store import layout
from ..store.reader import StoredSession
from . import events

BATCH = 20_000


def build(stored: StoredSession, start: float, end: float) -> Json:
    summary = Summary()
    frames = stored.rows(layout.FRAMES, start, end)
    while batch := list(islice(frames, BATCH)):
        summary.frames.add(batch)
    summary.add_readings(stored.rows(layout.READINGS, start, end))
    described = summary.describe(stored.catalog, stored.document["frameSource"])
    return {"summary": described, "server": _servers(stored, start, end)}


def _servers(stored: StoredSession, start: float, end: float) -> Json:
    ticks: defaultdict[str, list[tuple[float, float | None, float | None]]] = defaultdict(list)
    for server, row in stored.server_rows(layout.TICKS, start, end):
        ticks[server].append(row)
    stalls = [stall for stall in events.stalls(stored) if stall["time"] <= end and stall["end"] > start]
    servers = {}
    for server in dict.fromkeys([*ticks, *(stall["server"] for stall in stalls)]):
        durations = [row[1] for row in ticks[server] if row[1] is not None]
        lateness = [row[2] for row in ticks[server] if row[2] is not None]
        stalled = [stall["durationMs"] for stall in stalls if stall["server"] == server]
        figures = {"ticks": len(ticks[server]), "stalls": len(stalled), "stallMs": sum(stalled)}
        if durations:
            figures |= {"tickMeanMs": sum(durations) / len(durations), "tickMaxMs": max(durations)}
        if lateness:
            figures["latenessMaxMs"] = max(lateness)
        if server == layout.THIS_HOST:
            pauses = [row[1] for row in stored.rows(layout.GC, start, end)]
            figures |= {"gcPauses": len(pauses), "gcMs": sum(pauses)}
        servers[server] = {name: round(value, 3) for name, value in figures.items()}
    return servers
