"""The main loop: the game tick, and everything that shares the time between two ticks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from contextvars import Context
from time import perf_counter
from typing import Any, Protocol

from engine_host.dispatch.clock import EPSILON, Clock, VirtualClock
from engine_host.dispatch.handles import Timer, TimerQueue
from engine_host.dispatch.holds import Answer, Holds
from engine_host.dispatch.monitor import Monitor
from engine_host.dispatch.poller import Poller

#: The longest turn of one worker, in seconds, before the others get theirs.
SLICE = 0.002
#: Work that keeps making more work at one virtual instant is charged a tick after this many steps.
_SPIN_LIMIT = 1000


class Ticker(Protocol):
    @property
    def due(self) -> float:
        """The next tick at which there is work. It may be too early, never too late."""

    def run(self, tick: int) -> None: ...


class Worker(Protocol):
    def due(self, since: float) -> float:
        """When it next wants a turn. Work that is waiting now arrived at about `since`."""

    def run(self, deadline: float) -> None:
        """Do some work, and stop at the first chance after `deadline`."""


class Dispatcher:
    def __init__(self, clock: Clock, hertz: int, monitor: Monitor) -> None:
        self.clock = clock
        self.hertz = hertz
        self.monitor = monitor
        self.virtual = isinstance(clock, VirtualClock)
        self.tick = 0
        self.tickers: list[Ticker] = []
        self._jobs = _Jobs(clock)
        self.workers: deque[Worker] = deque([self._jobs])
        self._poller = Poller()
        self.watch = self._poller.watch
        self.unwatch = self._poller.unwatch
        self.wake = self._poller.wake
        self._holds = Holds()
        self._origin = math.inf
        self._since = clock.now()
        self._spins = 0
        self._stepping = False

    def start_ticking(self) -> None:
        self._origin = self.clock.now() - self.tick / self.hertz

    def stop_ticking(self) -> None:
        self._origin = math.inf

    def call_soon(self, job: Callable[[], object]) -> None:
        self._jobs.ready.append(job)

    def call_soon_threadsafe(self, job: Callable[[], object]) -> None:
        self._jobs.ready.append(job)
        self.wake()

    def call_later(self, seconds: float, job: Callable[[], object]) -> Timer:
        return self._jobs.timers.add(self.clock.now() + seconds, job, (), Context())

    def hold(self, paced: bool = False) -> Callable[[], None]:
        """Keep virtual time from jumping until the result is called. If `paced`, it flows meanwhile."""
        return self._holds.open(paced)

    def expect(self) -> Callable[[Answer], None]:
        """For a job on another thread, which calls the result once, with what is then to run here.

        Virtual time waits for that, and runs it only when nothing else is due and earlier jobs have
        answered, so that a trace does not depend on how fast the threads were.
        """
        if not self.virtual:
            return self.call_soon_threadsafe
        give = self._holds.expect()

        def finish(answer: Answer) -> None:
            give(answer)
            self.wake()

        return finish

    def step(self, until: float = math.inf) -> bool:
        """Wait for work, but not past `until`, and do it. False if there was none."""
        if self._stepping:
            raise RuntimeError("the host cannot be stepped from inside one of its own callbacks")
        self._stepping = True
        try:
            return self._step(until)
        finally:
            self._stepping = False

    def _step(self, until: float) -> bool:
        now, workers = self.clock.now, self.workers
        wake = min(until, *[worker.due(self._since) for worker in workers])
        if isinstance(self.clock, VirtualClock):
            events, worked = self._wait_virtual(self.clock, wake)
        else:
            events, worked = self._poller.wait(min(wake, self.time_of(self.tick + 1)) - now()), False
        since = self._since = now()

        deadline = self.time_of(self.tick + 1)
        if deadline <= since + EPSILON:
            worked = True
            self._turn(self._run_tick, max(0.0, since - deadline))
            deadline = self.time_of(self.tick + 1)
            if deadline <= now():
                # The tick cannot keep up. Each worker still gets a slice, or it would starve.
                deadline = math.inf
        if events:
            worked = True
            self._note_activity()
            self._turn(self._poller.dispatch, events)

        # The queue turns, so a worker that the tick cut off is the first to go on after it.
        for _ in range(len(workers)):
            worker = workers[0]
            if worker.due(since) <= (moment := now()) + EPSILON:
                if moment >= deadline:
                    return True
                worked = True
                self._note_activity()
                self._turn(worker.run, min(deadline, moment + SLICE))
            workers.rotate(-1)
        return worked

    def time_of(self, tick: float) -> float:
        return self._origin + tick / self.hertz

    def _note_activity(self) -> None:
        if not self.monitor.active.is_set():
            self.monitor.active.set()

    def _turn(self, work: Callable[[Any], None], argument: object) -> None:
        monitor = self.monitor
        monitor.busy_since = began = perf_counter()
        try:
            work(argument)
        finally:
            monitor.busy_since = None
        if (took := perf_counter() - began) > monitor.stall_budget:
            monitor.on_stall(began, took)

    def _run_tick(self, lateness: float) -> None:
        began = perf_counter()
        tick = self.tick = self.tick + 1
        for ticker in tuple(self.tickers):
            if ticker.due <= tick:
                self._note_activity()
                ticker.run(tick)
        self.monitor.ticked(tick, began, perf_counter() - began, lateness)

    def _wait_virtual(self, clock: VirtualClock, wake: float) -> tuple[list[Any], bool]:
        """Move the clock as waiting would. Returns the I/O events, and whether a hold was waited for."""
        now = clock.now()
        next_tick = self.time_of(self.tick + 1)
        events = self._poller.wait(0)
        if self._holds:
            idle = not events and not self._due_now(now, next_tick)
            if (idle or self._spins >= _SPIN_LIMIT) and (answer := self._holds.take_answer()):
                self.call_soon(answer)
                return events, True
            if idle and (frozen := self._holds.frozen_for()):
                return self._poller.wait(frozen), True
        if events or min(wake, next_tick) <= now + EPSILON:
            self._spins += 1
            if self._spins > _SPIN_LIMIT and not self._holds.frozen_for():
                self._spins = 0
                clock.advance(1 / self.hertz)
            return events, False
        self._spins = 0
        busy_tick = max(self.tick + 1, min([ticker.due for ticker in self.tickers], default=math.inf))
        target = min(wake, self.time_of(busy_tick))
        if self._holds or target == math.inf:
            # Only the outside world can bring work now, and it runs on real time.
            target = min(target, next_tick, now + 1)
            began = perf_counter()
            events = self._poller.wait(target - now)
            clock.advance_to(min(target, now + perf_counter() - began) if events else target)
            return events, False
        clock.advance_to(target)
        if next_tick <= target + EPSILON:
            self.tick = min(
                int((target + EPSILON - self._origin) * self.hertz), int(min(busy_tick, 2**62)) - 1
            )
        return events, False

    def _due_now(self, now: float, next_tick: float) -> bool:
        return min(next_tick, *[worker.due(self._since) for worker in self.workers]) <= now + EPSILON

    def close(self) -> None:
        self._poller.close()


class _Jobs:
    """The host's own callbacks, which run outside any component."""

    def __init__(self, clock: Clock) -> None:
        self._now = clock.now
        self.ready: deque[Callable[[], object]] = deque()
        self.timers = TimerQueue()

    def due(self, since: float) -> float:
        return since if self.ready else self.timers.due()

    def run(self, deadline: float) -> None:
        now, ready = self._now, self.ready
        while due := self.timers.take(now() + EPSILON, 1):
            due[0]._callback()
            if now() >= deadline:
                break
        for _ in range(len(ready)):
            ready.popleft()()
            if now() >= deadline:
                break
