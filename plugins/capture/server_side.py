"""Puts what servers and their scripts did on a recording's timeline."""

from __future__ import annotations

import reprlib
import time
from collections import deque
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ..sessions.errors import BadRequest, LimitReached
from . import checks
from .recording import Recording
from .samples import Json
from .store import layout
from .store.layout import THIS_HOST

if TYPE_CHECKING:
    from engine_host import ServerEvent

MAX_EVENTS = 5000
MAX_SERVERS = 64
MAX_SCENES = 1000
# With idle time lent a pump can run thousands of times a second. The longest in each window is kept.
PUMP_WINDOW = 0.1
STALL_DETAILS = ("component", "callback", "entity", "file", "line")


class ServerSide:
    """Times come in as `time.perf_counter` readings."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._pumps: dict[tuple[str, float], ServerEvent] = {}
        self._clock_offsets: dict[str, deque[float]] = {}
        self._open_scenes: dict[Hashable, tuple[int, str]] = {}
        self._scene_names: set[str] = set()
        self._scene_count = 0

    def mark(self, label: str, when: float, server: str = THIS_HOST) -> Json:
        moment = self._reach(when)
        self._recording.add_row(layout.MARKS, (moment, label), server)
        return {"time": round(moment, 6), "label": label}

    def begin_scene(self, key: Hashable, name: str, when: float) -> None:
        if len(self._open_scenes) >= MAX_SCENES:
            raise LimitReached(f"a session can have at most {MAX_SCENES} scenes open at once")
        if name not in self._scene_names and len(self._scene_names) >= MAX_SCENES:
            raise LimitReached(f"a session can have at most {MAX_SCENES} different scene names")
        self._scene_names.add(name)
        self._scene_count += 1
        self._open_scenes[key] = (self._scene_count, name)
        moment = self._reach(when)
        self._recording.scenes.begin(name, moment)
        self._recording.add_row(layout.SCENES, (moment, self._scene_count, name))

    def end_scene(self, key: Hashable, when: float) -> None:
        if key in self._open_scenes:
            number, name = self._open_scenes.pop(key)
            moment = self._reach(when)
            self._recording.scenes.end(name, moment)
            self._recording.add_row(layout.SCENES, (moment, number, None))

    def observe(self, event: ServerEvent) -> None:
        """Take one of this host's events."""
        if self._recording.clock is None:
            return
        kind, start, duration, details = event
        if kind == "pump":
            window = (details["component"], start // PUMP_WINDOW)
            if window not in self._pumps or duration > self._pumps[window].duration:
                self._pumps[window] = event
        elif kind == "tick":
            self._add_tick(THIS_HOST, start, duration * 1e3, details["lateness"] * 1e3)
        elif kind == "stall":
            self._add_stall(THIS_HOST, start, duration * 1e3, details)
        elif kind == "gc":
            row = (self._recording.time_of(start), duration * 1e3, details["generation"])
            self._recording.add_row(layout.GC, row)

    def flush(self) -> None:
        for (component, _), pump in self._pumps.items():
            row = (self._recording.time_of(pump.start), pump.duration * 1e3, component)
            self._recording.add_row(layout.PUMPS, row)
        self._pumps.clear()

    def add_remote(self, body: object) -> int:
        """Take another server's events, all of them or none. Returns how many fall in the session."""
        received = time.perf_counter()
        if not isinstance(body, dict) or not isinstance(body.get("events"), list):
            raise BadRequest("expected an object with server, sentAt and a list of events")
        server = checks.text("server", body.get("server"))
        sent_at = checks.number("sentAt", body.get("sentAt"))
        if server == THIS_HOST:
            raise BadRequest(f"server cannot be {THIS_HOST!r}, which names the host that records")
        if len(body["events"]) > MAX_EVENTS:
            raise BadRequest(f"at most {MAX_EVENTS} events can be sent at once")
        if server not in self._clock_offsets and len(self._clock_offsets) >= MAX_SERVERS:
            raise LimitReached(f"a session takes events from at most {MAX_SERVERS} servers")
        events = [_checked(event, sent_at) for event in body["events"]]

        # Each request's offset is too large by its time in transit, so the least is the best.
        offsets = self._clock_offsets.setdefault(server, deque(maxlen=16))
        if offsets and abs(received - sent_at - offsets[-1]) > 5:  # The sender's clock was set.
            offsets.clear()
        offsets.append(received - sent_at)
        offset = min(offsets)
        accepted = 0
        for event in events:
            start, duration_ms = event["time"] + offset, event.get("durationMs", 0.0)
            if event["kind"] == "mark":
                if not self._recording.time_of(start):
                    continue
                self.mark(event["label"], start, server)
            elif not self._recording.time_of(start + duration_ms / 1e3):
                continue
            elif event["kind"] == "tick":
                self._add_tick(server, start, event.get("durationMs"), event.get("latenessMs"))
            else:
                self._add_stall(server, start, duration_ms, event)
            accepted += 1
        return accepted

    def _reach(self, when: float) -> float:
        moment = self._recording.time_of(when)
        self._recording.duration = max(self._recording.duration, moment)
        return moment

    def _add_tick(self, server: str, start: float, duration_ms: float | None, late_ms: float | None) -> None:
        self._recording.add_row(layout.TICKS, (self._recording.time_of(start), duration_ms, late_ms), server)

    def _add_stall(self, server: str, start: float, duration_ms: float, details: Json) -> None:
        known = {name: details[name] for name in STALL_DETAILS if details.get(name) is not None}
        row = (self._recording.time_of(start), self._reach(start + duration_ms / 1e3), duration_ms, known)
        self._recording.add_row(layout.STALLS, row, server)


def _duration(name: str, value: object) -> float:
    return checks.number(name, value, high=3_600_000)


_FIELDS = {
    "durationMs": _duration,
    "latenessMs": _duration,
    "line": lambda name, value: checks.count(name, value, 0, 2**31),
    **dict.fromkeys(("label", "component", "callback", "entity", "file"), checks.text),
}
_REQUIRED = {"tick": None, "stall": "durationMs", "mark": "label"}


def _checked(event: Any, sent_at: float) -> Json:
    if not isinstance(event, dict) or not isinstance(kind := event.get("kind"), str) or kind not in _REQUIRED:
        raise BadRequest(f"an event's kind must be tick, stall or mark: {reprlib.repr(event)}")
    checked: Json = {"kind": kind, "time": checks.number("time", event.get("time"))}
    for name, check in _FIELDS.items():
        if event.get(name) is not None or name == _REQUIRED[kind]:
            checked[name] = check(name, event.get(name))
    if checked["time"] + checked.get("durationMs", 0) / 1e3 > sent_at + 1:
        raise BadRequest("an event ends after sentAt. Its time is that of its start, in Unix seconds")
    return checked
