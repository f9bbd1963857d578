"""A session as Chrome trace events: a process for the phone and for each server, and a thread a track."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..samples import Json
from ..store import layout
from ..store.reader import StoredSession
from . import events

_FRAME_NAMES = ("frame", "Jank", "BigJank")


def _micros(seconds: float) -> int:
    return max(0, round(seconds * 1e6))


class _Tracks:
    """Numbers processes and threads as they appear."""

    def __init__(self) -> None:
        self.names: list[Json] = []
        self._pids: dict[str, int] = {}
        self._tids: dict[tuple[str, str, int], int] = {}
        self._lanes: dict[tuple[str, str], list[int]] = {}

    def place(self, process: str, track: str, lane: int = 0) -> Json:
        if process not in self._pids:
            self._pids[process] = len(self._pids) + 1
            self.names.append(
                {"ph": "M", "name": "process_name", "pid": self._pids[process], "args": {"name": process}}
            )
        pid = self._pids[process]
        if (process, track, lane) not in self._tids:
            tid = self._tids[process, track, lane] = len(self._tids) + 1000
            self.names.append(
                {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": track}}
            )
        return {"pid": pid, "tid": self._tids[process, track, lane]}

    def slice(self, process: str, track: str, name: str, start: float, end: float, **args: Any) -> Json:
        """Perfetto drops a slice that partly overlaps another of its thread, so that one gets a new lane."""
        begin, finish = _micros(start), _micros(end)
        ends = self._lanes.setdefault((process, track), [])
        # Within the 2 microseconds of rounding, a slice merely follows the one before.
        lane = next((index for index, busy in enumerate(ends) if busy <= begin + 2), len(ends))
        if lane < len(ends):
            begin = max(begin, ends[lane])
        ends[lane : lane + 1] = [max(begin, finish)]
        event = {"ph": "X", "name": name, "cat": track, "ts": begin, "dur": ends[lane] - begin}
        return {**event, **self.place(process, track, lane), "args": args}


def trace_events(stored: StoredSession) -> Iterator[Json]:
    document = stored.document
    phone = document["device"].get("name", "iPhone") + (" (simulated)" if document["simulated"] else "")
    tracks = _Tracks()

    def counter(process: str, name: str, time: float, value: float) -> Json:
        pid = tracks.place(process, "Frames" if process == phone else "Ticks")["pid"]
        return {"ph": "C", "name": name, "ts": _micros(time), "pid": pid, "args": {"value": value}}

    for scene in events.scenes(stored):
        yield tracks.slice(phone, "Scenes", scene["name"], scene["start"], scene["end"])
    for time, nanoseconds, level, _ in stored.rows(layout.FRAMES):
        yield tracks.slice(phone, "Frames", _FRAME_NAMES[level], time - nanoseconds / 1e9, time)
    for gap in events.gaps(stored):
        yield tracks.slice(phone, "Gaps", gap["reason"], gap["start"], gap["end"], source=gap["source"])
    for time, second in stored.rows(layout.SECONDS):
        if "fps" in second:
            yield counter(phone, "FPS", time, second["fps"])
    for time, _, values, _ in stored.rows(layout.READINGS):
        for name, value in values.items():
            yield counter(phone, f"{name} ({stored.catalog[name]['unit']})", time, value)
    for server, (time, duration, lateness) in stored.server_rows(layout.TICKS):
        yield tracks.slice(f"Server {server}", "Ticks", "tick", time, time + (duration or 0) / 1e3)
        if lateness is not None:
            yield counter(f"Server {server}", "Tick lateness (ms)", time, lateness)
    for server, (time, duration, component) in stored.server_rows(layout.PUMPS):
        yield tracks.slice(f"Server {server}", f"Pumps, {component}", "pump", time, time + duration / 1e3)
    for server, (time, duration, generation) in stored.server_rows(layout.GC):
        yield tracks.slice(f"Server {server}", "GC", f"generation {generation}", time, time + duration / 1e3)
    for server, (start, end, _, details) in stored.server_rows(layout.STALLS):
        yield tracks.slice(
            f"Server {server}", "Stalls", details.get("callback", "stall"), start, end, **details
        )
    for mark in events.marks(stored):
        place = tracks.place(f"Server {mark['server']}", "Marks")
        yield {
            "ph": "i",
            "s": "t",
            "name": mark["label"],
            "cat": "Marks",
            "ts": _micros(mark["time"]),
            **place,
        }
    yield from tracks.names
