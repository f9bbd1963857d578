"""Finds out what held the thread past the stall budget, by sampling its stack from another thread."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from engine_host.dispatch.monitor import Monitor, ServerEvent
from engine_host.log import Logger

#: A turn this long may never end, so it is reported while it lasts.
HANG_SECONDS = 2.0
_PLACES_KEPT = 50


class Place(NamedTuple):
    component: str | None = None
    callback: str | None = None
    task: str | None = None
    entity: str | None = None
    file: str | None = None
    line: int | None = None
    #: The file of `callback`, which tells a plugin's stall from a script's.
    origin: str | None = None

    def __str__(self) -> str:
        parts = (
            ("in", self.component),
            ("callback", self.callback),
            ("task", self.task),
            ("entity", self.entity),
            ("at", self.file and f"{self.file}:{self.line}"),
        )
        return ", ".join(f"{label} {value}" for label, value in parts if value) or "in an unknown place"


class Watchdog:
    def __init__(
        self,
        monitor: Monitor,
        budget: float,
        log: Logger,
        is_users_file: Callable[[str], bool],
        running: Callable[[], tuple[str | None, str | None]],
    ) -> None:
        """`running` names the component and the task that hold the thread."""
        self.on_stall: Callable[[Place], None] = lambda place: None
        #: Called in the watchdog's thread with the hang's age, again and again while it lasts.
        self.on_hang: Callable[[Place, float], None] = lambda place, age: None
        self._monitor = monitor
        self._budget = budget
        self._log = log
        self._is_users_file = is_users_file
        self._running = running
        self._stalls: OrderedDict[tuple[object, ...], dict[str, Any]] = OrderedDict()
        self._samples: tuple[float | None, Counter[Place]] = (None, Counter())
        self._debugged_turn: float | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="engine-host watchdog", daemon=True)

    def start(self) -> None:
        if self._budget > 0:
            self._monitor.stall_budget = self._budget
            self._monitor.on_stall = self._report
            self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._monitor.active.set()
        if self._thread.is_alive():
            self._thread.join()

    def recent(self) -> list[dict[str, Any]]:
        return [dict(stall) for stall in reversed(self._stalls.values())]

    def _watch(self) -> None:
        hung, active = None, self._monitor.active
        while not self._stopped.is_set():
            if self._monitor.busy_since is None:
                active.wait()
            active.clear()
            self._stopped.wait(self._budget / 2)
            began = self._monitor.busy_since
            if began is None or (age := time.perf_counter() - began) < self._budget / 4:
                continue
            frames = _stack(sys._current_frames().get(self._monitor.thread))
            if any(os.path.basename(frame.f_code.co_filename) == "bdb.py" for frame in frames):
                self._debugged_turn = began
            place = self._locate(frames)
            del frames
            if self._samples[0] != began:
                self._samples = (began, Counter())
            self._samples[1][place] += 1
            if age > max(HANG_SECONDS, self._budget) and not self._debugged(began):
                if hung != began:
                    hung = began
                    self._log.warning(
                        f"stall: the thread has been held for {age:.1f} s and still is, {place}"
                    )
                self.on_hang(place, age)

    def _debugged(self, began: float) -> bool:
        return self._debugged_turn == began or "pydevd" in sys.modules

    def _locate(self, frames: list[FrameType]) -> Place:
        component, task = self._running()
        theirs = [frame for frame in frames if self._is_users_file(frame.f_code.co_filename)]
        if not frames:
            return Place(component)
        inner = (theirs or frames)[0]
        outer = (theirs or [inner])[-1].f_code
        selves = [frame.f_locals.get("self") for frame in theirs if "self" in frame.f_code.co_varnames]
        entity = next(filter(None, map(_entity_name, selves)), None)
        file, line = inner.f_code.co_filename, inner.f_lineno
        return Place(component, outer.co_qualname, task, entity, file, line, outer.co_filename)

    def _report(self, began: float, seconds: float) -> None:
        if self._debugged(began):
            return
        turn, samples = self._samples
        place = samples.copy().most_common(1)[0][0] if turn == began and samples else Place()
        collecting = self._monitor.gc_seconds_since(began)
        kind = "gc" if collecting > seconds / 2 else "script"
        key = (kind,) if kind == "gc" else (place.component, place.file, place.line)
        count = self._stalls.pop(key, {"count": 0})["count"] + 1
        details = place._asdict() | {"kind": kind, "count": count, "durationMs": round(seconds * 1000, 1)}
        details["time"] = time.time() - seconds
        del details["origin"]
        self._stalls[key] = details
        if len(self._stalls) > _PLACES_KEPT:
            self._stalls.popitem(last=False)
        self._monitor.publish(ServerEvent("stall", began, seconds, details))
        if count & (count - 1) == 0:  # The 1st, 2nd, 4th, 8th and so on.
            cause = "garbage collection" if kind == "gc" else "a callback"
            repeats = f" ({count} times so far)" if count > 1 else ""
            self._log.warning(f"stall: {cause} held the thread for {seconds * 1000:.0f} ms, {place}{repeats}")
        if kind != "gc":
            self.on_stall(place)


def _stack(frame: FrameType | None) -> list[FrameType]:
    """Innermost first, down to the Dispatcher."""
    frames = []
    while frame is not None and frame.f_code.co_qualname != "Dispatcher._turn":
        frames.append(frame)
        frame = frame.f_back
    return frames


def _entity_name(candidate: Any) -> str | None:
    try:
        return f"{candidate.className} {getattr(candidate, 'owner', candidate).id}"
    except Exception:  # Any object of the script's may be a `self`.
        return None
