"""Advances one event loop in bounded rounds, and can pause between any two callbacks."""

from __future__ import annotations

import asyncio
import math
import selectors
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from engine_host.dispatch.clock import EPSILON, VirtualClock
from engine_host.dispatch.loop import HostLoop
from engine_host.dispatch.series import Series
from engine_host.dispatch.tasks import callable_name, pass_on_interrupt

MIN_ROUNDS = 8
MAX_ROUNDS = 64
BUDGET = 0.002

_POLL_INTERVAL = 0.001
_HEARTBEAT = 1.0
_TIMERS_AT_ONCE = 128


@dataclass
class PumpStats:
    count: int = 0
    lent_count: int = 0
    rounds: Series = field(default_factory=Series)
    seconds: Series = field(default_factory=Series)
    stop_reasons: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class _Visit:
    """One pump, or one use of lent time. It outlives the pauses that the Dispatcher asks for."""

    min_rounds: int
    rounds: int = 0
    seconds: float = 0.0
    timers_until: float | None = None
    callbacks_left: int = 0
    worked: bool = False
    stop_reason: str | None = None


class Pump:
    """Pumps fall on a grid of `offset` seconds. A slot for which no work is waiting is left out."""

    def __init__(
        self,
        name: str,
        loop: HostLoop,
        offset: float,
        lent: bool,
        enter: Callable[[Callable[[], None]], None],
    ) -> None:
        self.lent = lent
        self.stats = PumpStats()
        #: Set when synchronous code has run, since it may have written to a transport.
        self.touched = False
        self._name = name
        self._loop = loop
        self._offset = offset
        self._enter = enter
        self._dispatcher = loop.dispatcher
        self._now = loop.dispatcher.clock.now
        self._origin = self._now()
        self._slot = math.inf
        self._last_slot = 0
        self._next_look = math.inf
        self._readable = False
        self._watching = False
        self._spinning = False
        self._visit: _Visit | None = None
        self._deadline = 0.0
        self._entered_at = 0.0
        self._escaped: BaseException | None = None
        self._next_drive: asyncio.Handle | None = None
        loop.block = self._block
        self._watch(True)

    def _watch(self, wanted: bool) -> None:
        descriptor = self._loop.descriptor
        if descriptor is not None and wanted != self._watching:
            self._watching = wanted
            if wanted:
                self._dispatcher.watch(descriptor, selectors.EVENT_READ, self._on_readable)
            else:
                self._dispatcher.unwatch(descriptor, selectors.EVENT_READ)

    def _on_readable(self) -> None:
        self._readable = True
        # It stays readable until the next pump, and the Dispatcher should sleep until then.
        self._watch(self.lent and not self._spinning)

    def _work_time(self, since: float) -> float:
        loop = self._loop
        if loop.ready or loop.backlog or self._readable or (self.touched and loop.uses_io):
            return since
        return max(since, min(loop.timers.due(), self._next_look))

    def due(self, since: float) -> float:
        if self._visit is not None:
            return since
        work = self._work_time(since)
        if work < math.inf:
            slot = max(self._last_slot + 1, math.ceil((work - EPSILON - self._origin) / self._offset))
            self._slot = min(self._slot, slot)
        pump_time = self._origin + self._slot * self._offset
        return min(work, pump_time) if self.lent and not self._spinning else pump_time

    def run(self, deadline: float) -> None:
        visit = self._visit
        if visit is None:
            on_grid = self._origin + self._slot * self._offset <= self._now() + EPSILON
            if on_grid:
                self._last_slot, self._slot = int(self._slot), math.inf
            visit = self._visit = _Visit(MIN_ROUNDS if on_grid else 1)
        began = time.perf_counter()
        self._advance(visit, deadline)
        self._dispatcher.monitor.pumped(self._name, began, visit.rounds, visit.stop_reason or "paused")
        if visit.stop_reason is not None:
            self._finish(visit, visit.stop_reason)

    def _advance(self, visit: _Visit, deadline: float) -> None:
        visit.worked |= self._readable or self.touched
        self._readable = self.touched = False
        self._deadline = deadline
        self._entered_at = self._now()
        # Entering uvloop is costly, so the rounds are driven from inside it.
        self._next_drive = self._loop.io_call_soon(self._drive, visit)
        try:
            self._enter(self._loop.io_run)
        except SystemExit as error:
            # Protocols and readers are called by the loop beneath, which lets this through.
            self._loop.call_exception_handler({"message": "an I/O callback failed", "exception": error})
        finally:
            if self._next_drive is not None:
                self._next_drive.cancel()
        visit.seconds += self._now() - self._entered_at
        if self._escaped is not None:
            escaped, self._escaped = self._escaped, None
            raise escaped

    def _finish(self, visit: _Visit, reason: str) -> None:
        loop, stats = self._loop, self.stats
        self._visit = None
        loop.tasks.enter_fresh()
        # Virtual time has no budget to run out of, so endless work must wait for the grid or time would stop.
        self._spinning = self._dispatcher.virtual and reason == "max-rounds"
        self._watch(True)
        self._next_look = math.inf
        if loop.uses_io and loop.descriptor is None:
            self._next_look = self._now() + _POLL_INTERVAL
        elif loop.uses_io and loop.registers_late:
            # What uvloop's last poll began to watch shows on its descriptor only after another round.
            if visit.worked:
                self._next_look = self._now() + self._offset
            elif not self._dispatcher.virtual:
                self._next_look = self._now() + _HEARTBEAT
        if visit.min_rounds == MIN_ROUNDS:
            stats.count += 1
            stats.rounds.add(visit.rounds)
            stats.seconds.add(visit.seconds)
            stats.stop_reasons[reason] += 1
            if reason != "idle":
                # A pump that overran its slot is followed at once, as the engine's fixed-rate timer would.
                self._slot = max(self._last_slot + 1, (self._now() - self._origin) // self._offset)
        else:
            stats.lent_count += 1

    def _drive(self, visit: _Visit) -> None:
        """Runs once in each iteration of the loop beneath, which polls for I/O in between."""
        try:
            more = self._round(visit)
        except BaseException as error:
            self._escaped, more = error, False
        if more:
            self._next_drive = self._loop.io_call_soon(self._drive, visit)
        else:
            self._next_drive = None
            self._loop.io_stop()

    def _round(self, visit: _Visit) -> bool:
        loop, now, deadline = self._loop, self._now, self._deadline
        ready = loop.ready
        if not visit.callbacks_left and visit.timers_until is None:
            moment = now()
            if visit.rounds >= visit.min_rounds and (reason := self._stop_reason(visit, moment)):
                visit.stop_reason = reason
                return False
            visit.rounds += 1
            visit.timers_until = moment + EPSILON
        if visit.timers_until is not None:
            while timers := loop.timers.take(visit.timers_until, _TIMERS_AT_ONCE):
                ready.extend(timers)
                if now() >= deadline:
                    return False
            visit.timers_until = None
            visit.callbacks_left = len(ready)

        left = min(visit.callbacks_left, len(ready))
        visit.worked |= left > 0
        try:
            while left:
                left -= 1
                handle = ready.popleft()
                if not handle._cancelled:
                    callback = handle._callback
                    try:
                        handle._context.run(callback, *handle._args)
                    except BaseException as error:
                        self._report(callback, error)
                    if now() >= deadline:
                        break
        finally:
            visit.callbacks_left = left
            # A failed task's traceback keeps this frame; the task is reported only once it is freed.
            handle = callback = None  # type: ignore[assignment]
        if (moment := now()) < deadline:
            return True
        if not left and ready and visit.rounds >= visit.min_rounds:
            visit.stop_reason = self._stop_reason(visit, moment)
        return False

    def _stop_reason(self, visit: _Visit, now: float) -> str | None:
        if not self._loop.ready and not self._loop.backlog:
            return "idle"
        if visit.seconds + now - self._entered_at >= BUDGET:
            return "budget"
        return "max-rounds" if visit.rounds >= MAX_ROUNDS else None

    def _report(self, callback: object, error: BaseException) -> None:
        pass_on_interrupt(error)
        # A task keeps a SystemExit as its result and raises it too; it is reported as the task's.
        if not isinstance(getattr(callback, "__self__", None), asyncio.Task) or isinstance(error, Exception):
            message = f"the asyncio callback {callable_name(callback)} failed"
            self._loop.call_exception_handler({"message": message, "exception": error})

    def _block(self) -> None:
        loop, clock = self._loop, self._dispatcher.clock
        while not loop.stop_requested:
            loop.collect_jobs()
            if (work := self._work_time(now := clock.now())) > now:
                jumps = self._dispatcher.virtual and work < math.inf and not loop.waits_on_real_things
                if not jumps:
                    time.sleep(_POLL_INTERVAL)
                if isinstance(clock, VirtualClock):
                    clock.advance_to(work if jumps else now + _POLL_INTERVAL)
            self._advance(_Visit(1), math.inf)

    def close(self) -> None:
        self._watch(False)
        self._loop.dispose()
