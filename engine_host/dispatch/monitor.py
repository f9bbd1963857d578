"""What the Dispatcher did with its time: ticks, pumps, stalls and garbage collections."""

from __future__ import annotations

import gc
import math
import threading
from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

from engine_host.dispatch.series import Series

_PAUSES_KEPT = 256


class ServerEvent(NamedTuple):
    """`start` is in `time.perf_counter` seconds, and `duration` in seconds."""

    kind: str
    start: float
    duration: float
    details: dict[str, Any]


class Monitor:
    def __init__(self) -> None:
        self.tick_seconds = Series()
        self.tick_lateness = Series()
        self.gc_seconds = Series()
        self.gc_count = 0
        #: When the Dispatcher's present turn began; None while it waits.
        self.busy_since: float | None = None
        self.stall_budget = math.inf
        #: Set by any work but an empty tick. The watchdog clears it, and sleeps while it stays clear.
        self.active = threading.Event()
        self.on_stall: Callable[[float, float], None] = lambda began, seconds: None
        self.on_error: Callable[[str, BaseException], None] = lambda text, error: None
        #: Each part of the host adds its own figures to `snapshot`.
        self.sections: list[Callable[[], dict[str, Any]]] = []
        self._subscribers: list[Callable[[ServerEvent], None]] = []
        self._pauses: deque[ServerEvent] = deque(maxlen=_PAUSES_KEPT)
        self._unpublished: deque[ServerEvent] = deque(maxlen=_PAUSES_KEPT)
        self._gc_began = 0.0
        self.thread = threading.get_ident()

    def start(self) -> None:
        self.thread = threading.get_ident()
        gc.callbacks.append(self._on_gc)

    def close(self) -> None:
        if self._on_gc in gc.callbacks:
            gc.callbacks.remove(self._on_gc)

    def subscribe(self, subscriber: Callable[[ServerEvent], None]) -> Callable[[], None]:
        """Call `subscriber` with each event, on the host's thread, until the result is called."""
        self._subscribers = [*self._subscribers, subscriber]
        return lambda: self._unsubscribe(subscriber)

    def _unsubscribe(self, subscriber: Callable[[ServerEvent], None]) -> None:
        self._subscribers = [each for each in self._subscribers if each is not subscriber]

    def publish(self, event: ServerEvent) -> None:
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception as error:
                self._unsubscribe(subscriber)
                self.on_error("a subscriber to the monitor failed, and gets no more events", error)

    def ticked(self, tick: int, began: float, seconds: float, lateness: float) -> None:
        self.tick_seconds.add(seconds)
        self.tick_lateness.add(lateness)
        if self._subscribers:
            while self._unpublished:
                self.publish(self._unpublished.popleft())
            self.publish(ServerEvent("tick", began, seconds, {"tick": tick, "lateness": lateness}))

    def pumped(self, component: str, began: float, rounds: int, reason: str) -> None:
        if self._subscribers:
            details = {"component": component, "rounds": rounds, "reason": reason}
            self.publish(ServerEvent("pump", began, perf_counter() - began, details))

    def _on_gc(self, phase: str, info: dict[str, int]) -> None:
        # A collection can start in any thread and at any allocation, so subscribers hear of it later.
        if phase == "start":
            self._gc_began = perf_counter()
            return
        began = self._gc_began
        pause = ServerEvent("gc", began, perf_counter() - began, {"generation": info["generation"]})
        self.gc_count += 1
        self.gc_seconds.add(pause.duration)
        self._pauses.append(pause)
        if self._subscribers:
            self._unpublished.append(pause)

    def gc_seconds_since(self, began: float) -> float:
        return sum(pause.duration for pause in self._pauses.copy() if pause.start >= began)

    def snapshot(self) -> dict[str, Any]:
        """The host's present figures, as JSON."""
        return {key: value for section in self.sections for key, value in section().items()}
