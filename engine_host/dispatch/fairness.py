"""Keeps a loop over a stream from monopolising the event loop, without yielding for nothing."""

from __future__ import annotations

import time
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

T = TypeVar("T")

ACTIVE_TIME = "active-time"


class FairnessGate:
    """Tells a task when its burst of items has run long enough.

        async def pump():
            async for item in source:
                handle(item)
                if gate.spent():
                    await asyncio.sleep(0)

        await gate.run(pump())

    A burst is what the task does between two real suspensions, whatever their cause. So waiting is
    never charged, and work inside an `await` that returns without suspending always is.
    One gate serves one task at a time; its counters add up over successive runs.
    """

    def __init__(
        self,
        limit: int,
        limit_reason: str = "event-limit",
        *,
        budget_ns: int = 1_000_000,
        clock: Callable[[], int] = time.perf_counter_ns,
    ) -> None:
        self.limit = limit
        self.budget_ns = budget_ns
        self.reasons = {limit_reason: 0, ACTIVE_TIME: 0}
        #: How many items the present burst has had.
        self.count = 0
        self.max_burst = 0
        self.max_active_ns = 0
        # A burst with the wait that led up to it. It is reported, and never a reason to yield.
        self.max_wall_ns = 0
        self._limit_reason = limit_reason
        self._clock = clock
        self._deadline = 0

    @property
    def yields(self) -> int:
        return sum(self.reasons.values())

    def spent(self) -> bool:
        """Count one item. If this returns true, the caller must `await asyncio.sleep(0)`."""
        self.count = count = self.count + 1
        if count >= self.limit:
            self.reasons[self._limit_reason] += 1
            return True
        if self._clock() >= self._deadline:
            self.reasons[ACTIVE_TIME] += 1
            return True
        return False

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, starting a new burst each time the event loop resumes it."""
        return await self._drive(work)

    @types.coroutine
    def _drive(self, work: Coroutine[Any, Any, T]) -> Generator[Any, None, T]:
        # Stepping the coroutine by hand shows every suspension, at no cost for each item.
        clock = self._clock
        previous_end = clock()
        thrown: BaseException | None = None
        while True:
            start = clock()
            self._deadline = start + self.budget_ns
            try:
                awaited = work.send(None) if thrown is None else work.throw(thrown)
            except StopIteration as finished:
                result: T = finished.value
                return result
            finally:
                thrown = None
                if self.count:
                    end = clock()
                    if self.count > self.max_burst:
                        self.max_burst = self.count
                    if end - start > self.max_active_ns:
                        self.max_active_ns = end - start
                    if end - previous_end > self.max_wall_ns:
                        self.max_wall_ns = end - previous_end
                    self.count = 0
                    previous_end = end
            try:
                yield awaited
            except GeneratorExit:
                work.close()
                raise
            except BaseException as error:
                thrown = error
