"""Scheduled callbacks, and the queue that orders the timed ones.

These are asyncio's handle types without their constructors, which cost more than a task switch.
"""

from __future__ import annotations

import asyncio
import heapq
import itertools
import math
from collections.abc import Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any

_FEW_CANCELLED = 128


class Callback(asyncio.Handle):
    __slots__ = ()
    _callback: Any
    _args: Any
    _context: Context

    if TYPE_CHECKING:

        def __init__(self) -> None: ...
    else:
        __init__ = object.__init__

    def cancel(self) -> None:
        self._cancelled = True
        self._callback = self._args = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'cancelled' if self._cancelled else repr(self._callback)}>"


class Timer(Callback, asyncio.TimerHandle):
    __slots__ = ("queue",)
    _when: float
    queue: TimerQueue | None

    def cancel(self) -> None:
        Callback.cancel(self)
        queue, self.queue = self.queue, None
        if queue is not None:
            queue.note_cancelled()


class TimerQueue:
    """Timers by due time; those due together keep the order in which they were added."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._cancelled = 0

    def add(
        self, when: float, callback: Callable[..., object], args: tuple[Any, ...], context: Context
    ) -> Timer:
        if math.isnan(when):
            raise ValueError("a timer cannot be due at NaN")
        timer = Timer()
        timer._callback, timer._args, timer._context, timer._cancelled = callback, args, context, False
        timer._when = when
        timer.queue = self
        heapq.heappush(self._heap, (when, next(self._order), timer))
        return timer

    def note_cancelled(self) -> None:
        self._cancelled += 1
        if self._cancelled > _FEW_CANCELLED and self._cancelled * 2 > len(self._heap):
            self._heap[:] = [entry for entry in self._heap if entry[2].queue]
            heapq.heapify(self._heap)
            self._cancelled = 0

    def due(self) -> float:
        heap = self._heap
        while heap and heap[0][2].queue is None:
            heapq.heappop(heap)
            self._cancelled -= 1
        return heap[0][0] if heap else math.inf

    def take(self, until: float, most: int) -> list[Timer]:
        """Remove and return up to `most` timers that are due by `until`."""
        heap = self._heap
        taken: list[Timer] = []
        while heap and heap[0][0] <= until and len(taken) < most:
            timer = heapq.heappop(heap)[2]
            if timer.queue is None:
                self._cancelled -= 1
            else:
                timer.queue = None
                taken.append(timer)
        return taken

    def clear(self) -> None:
        self.take(math.inf, len(self._heap))
