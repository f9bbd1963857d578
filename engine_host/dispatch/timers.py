"""Script timers, counted in game ticks as the engine counts them."""

from __future__ import annotations

import math
from array import array
from heapq import heapify, heappop, heappush
from typing import Any, Protocol

MAX_TICKS = 2**31 - 1
MAX_PASSES = 1000
_CACHED_DELAYS = 1024


class TickSource(Protocol):
    @property
    def tick(self) -> int: ...
    @property
    def hertz(self) -> int: ...


class Supervisor(Protocol):
    """Takes what a script callback raised or returned."""

    def failed(self, fn: Any, error: BaseException, /) -> None: ...
    def adopt(self, fn: Any, result: Any, /) -> None: ...


def float32(value: float) -> float:
    return array("f", (value,))[0]


class Timer:
    """When due, calls `target.onTimer(id, argument)`. It has no `__init__`, which would double its cost."""

    __slots__ = ("argument", "bucket", "id", "owner", "period", "target")
    argument: Any
    bucket: dict[Timer, None] | None  # None once cancelled.
    id: int
    owner: TimerSet
    period: int
    target: Any


class TickTimers:
    """One component's timers, filed by the tick at which they are due. Waiting timers cost nothing."""

    def __init__(self, source: TickSource, supervisor: Supervisor) -> None:
        self.source = source
        self.due = math.inf
        self.buckets: dict[int, dict[Timer, None]] = {}
        self.delays: dict[float, int] = {}
        self._supervisor = supervisor
        self._ticks: list[int] = []  # A heap of the keys of `buckets`.
        self._sweep_at = 256

    def ticks_in(self, seconds: float) -> int:
        """Whole ticks, rounded down from a 32-bit product. Raises TypeError for what is not a number."""
        ticks = self.delays.get(seconds)
        if ticks is None:
            product = float32(float32(seconds) * self.source.hertz)
            ticks = int(min(product, MAX_TICKS)) if product > 0 else 0
            if len(self.delays) >= _CACHED_DELAYS:
                self.delays.clear()
            self.delays[seconds] = ticks
        return ticks

    def open_bucket(self, tick: int) -> dict[Timer, None]:
        if len(self.buckets) >= self._sweep_at:
            self._sweep()
        bucket = self.buckets[tick] = {}
        heappush(self._ticks, tick)
        if tick < self.due:
            self.due = tick
        return bucket

    def _sweep(self) -> None:
        """Long timers that were cancelled leave empty buckets, which would pile up."""
        for tick in [tick for tick, bucket in self.buckets.items() if not bucket]:
            del self.buckets[tick]
        self._ticks[:] = self.buckets
        heapify(self._ticks)
        self._sweep_at = 2 * len(self.buckets) + 256

    def run(self, tick: int) -> None:
        ticks, passes = self._ticks, 0
        # A timer that sets itself again with no delay would hold the tick for ever, as it does the engine's.
        while ticks and ticks[0] <= tick and passes < MAX_PASSES:
            due = heappop(ticks)
            passes += due == tick
            self._fire(due, self.buckets.pop(due))
        self.due = ticks[0] if ticks else math.inf

    def _fire(self, due: int, bucket: dict[Timer, None]) -> None:
        buckets = self.buckets
        for timer in list(bucket):
            if timer.bucket is None:
                continue
            callback = getattr(timer.target, "onTimer", None)
            if callback is not None:
                try:
                    result = callback(timer.id, timer.argument)
                except BaseException as error:
                    self._supervisor.failed(callback, error)
                else:
                    if result is not None:
                        self._supervisor.adopt(callback, result)
                if timer.bucket is None:
                    continue
            if timer.period:
                later = buckets.get(due + timer.period)
                if later is None:
                    later = self.open_bucket(due + timer.period)
                later[timer] = None
                timer.bucket = later
            else:
                owner = timer.owner
                del owner.live[timer.id]
                heappush(owner.free, timer.id)


class TimerSet:
    """The timers of one entity or module. A new timer takes the smallest free id."""

    __slots__ = ("free", "live", "queue")

    def __init__(self, queue: TickTimers) -> None:
        self.queue = queue
        self.live: dict[int, Timer] = {}
        self.free: list[int] = []  # A heap of the ids below the highest that are not in use.

    def add(self, first: float, repeat: float, target: Any, argument: Any) -> int:
        """Times are seconds. Raises TypeError or OverflowError, with nothing added, if they are unusable."""
        queue = self.queue
        try:
            due = queue.delays[first] + queue.source.tick
        except KeyError:
            due = queue.ticks_in(first) + queue.source.tick
        timer = Timer()
        timer.period = (queue.ticks_in(repeat) or 1) if repeat > 0 else 0
        try:
            bucket = queue.buckets[due]
        except KeyError:
            bucket = queue.open_bucket(due)
        timer.id = timer_id = heappop(self.free) if self.free else len(self.live) + 1
        timer.owner = self
        timer.target = target
        timer.argument = argument
        timer.bucket = bucket
        bucket[timer] = None
        self.live[timer_id] = timer
        return timer_id

    def cancel(self, timer_id: int) -> int:
        """Return the id, or -1 if there is no such timer."""
        timer = self.live.pop(timer_id, None)
        if timer is None:
            return -1
        del timer.bucket[timer]  # type: ignore[union-attr]
        timer.bucket = None
        heappush(self.free, timer_id)
        return timer_id

    def cancel_all(self) -> None:
        for timer_id in list(self.live):
            self.cancel(timer_id)
        self.free.clear()
