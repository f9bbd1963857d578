"""The bounded buffer between the device and the host: the one place where samples are dropped."""

import asyncio
from collections import deque
from collections.abc import Callable

from ..protocol import Clock, Diagnostics, Ended, Event, Frame, Gap, Sample

BATCH = 2048


class Outbox:
    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._waiting: deque[Event] = deque()
        self._gaps: dict[str, Gap] = {}
        self._full = False
        self._filled = asyncio.Event()
        self._drained = asyncio.Event()
        self._dropped = self._most = 0

    def diagnostics(self) -> dict[str, int]:
        return {"collectorDropCount": self._dropped, "collectorMaxBuffered": self._most}

    def put(self, event: Event) -> None:
        if self._full:
            if isinstance(event, Frame):
                return self._drop("frames", event.time - event.duration_ms / 1000, event.time)
            if isinstance(event, Sample):
                return self._drop(event.source, event.time, event.time)
            if isinstance(event, Gap) and event.source in self._gaps:
                return self._drop(event.source, event.start, event.end, 0)
            if isinstance(event, Clock | Diagnostics):
                return  # The next one says as much.
        self._waiting.append(event)
        self._most = max(self._most, len(self._waiting))
        self._full = self._full or len(self._waiting) >= self._capacity
        self._filled.set()

    def close(self, *last: Event) -> None:
        self._reopen()
        self._waiting += last
        self._filled.set()

    async def room(self) -> None:
        """For a source that can wait, such as a file."""
        while len(self._waiting) > BATCH:
            self._drained.clear()
            await self._drained.wait()

    async def deliver(self, write: Callable[[list[Event]], None], interval: float) -> None:
        """Hand batches to the blocking `write`, up to and including `Ended`."""
        while True:
            await self._filled.wait()
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH))]
            self._drained.set()
            # Waiting for half the room keeps a slow host's losses in a few long gaps.
            if self._full and len(self._waiting) <= self._capacity / 2:
                self._reopen()
            more = bool(self._waiting)
            if not more:
                self._filled.clear()
            await asyncio.to_thread(write, batch)
            if isinstance(batch[-1], Ended):
                return
            if not more and len(self._waiting) < BATCH:
                await asyncio.sleep(interval)

    def _drop(self, source: str, start: float, end: float, count: int = 1) -> None:
        self._dropped += count
        gap = self._gaps.get(source) or Gap(start, end, source, "dropped", 0)
        self._gaps[source] = gap._replace(end=end, dropped=gap.dropped + count)

    def _reopen(self) -> None:
        self._full = False
        self._waiting += self._gaps.values()
        self._gaps.clear()
