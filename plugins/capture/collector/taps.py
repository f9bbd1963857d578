"""A tap's channel, with the bound that pymobiledevice3's own queues lack."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from bpylist2 import archiver
from pymobiledevice3.dtx import DTXContext, dtx_on_data, dtx_on_notification
from pymobiledevice3.services.dvt.instruments.tap import TapService

from .faults import SourceFailed

# What a waiting message costs beyond its bytes, so that many small ones are bounded too.
OVERHEAD = 1000


class Closed(SourceFailed):
    """The tap's channel has closed, and everything that it delivered has been read."""


class Overflowed(SourceFailed):
    """Part of the stream was shed, and a decoder cannot pick up after a hole."""


def unarchive(data: bytes) -> Any:
    """None if it cannot be read: devices send objects of classes that the library cannot map."""
    try:
        return archiver.unarchive(data)
    except Exception:
        return None


class Inbox(TapService):
    def __init__(self, context: DTXContext) -> None:
        super().__init__(context)
        self.capacity = 0.0
        self.shed_bytes = 0
        self.arrived = 0.0  # when the message last handed out reached this process
        self.acknowledged = asyncio.Event()
        self.released = asyncio.Event()
        self._waiting: deque[tuple[Any, int, float, asyncio.Event]] = deque()
        self._size = 0
        self._changed = asyncio.Event()
        self._end: SourceFailed | None = None

    @dtx_on_data
    async def _take_data(self, payload: bytes) -> None:
        await self._take(payload, len(payload))

    @dtx_on_notification
    async def _take_notice(self, payload: Any) -> None:
        if isinstance(payload, Mapping | list):
            await self._take(payload, 0)

    async def _take(self, payload: Any, size: int) -> None:
        self.acknowledged.set()
        if self._size > self.capacity:
            self.finish(Overflowed("the device sent more than could be decoded in time"))
        if self._end:
            self.shed_bytes += size if isinstance(self._end, Overflowed) else 0
            return
        taken = asyncio.Event()
        self._waiting.append((payload, size, time.perf_counter(), taken))
        self._size += size + OVERHEAD
        self._changed.set()
        # The library answers a message that wants a reply once this returns, which paces its sender.
        await taken.wait()

    def on_closed(self, reason: str = "") -> None:
        self.finish(Closed("the device closed its channel"))
        super().on_closed(reason)

    def finish(self, end: SourceFailed) -> None:
        """Take no more. `receive` raises `end` once it has handed out what is waiting."""
        self._end = self._end or end
        self._changed.set()

    def release(self) -> None:
        self.finish(Closed("it was stopped"))
        for _, size, _, taken in self._waiting:
            self.shed_bytes += size
            taken.set()
        self._waiting.clear()
        self.released.set()

    async def receive(self) -> Any:
        """The next message: bytes of data, or an object, whether or not it came archived as data."""
        while not self._waiting:
            if self._end:
                raise self._end
            self._changed.clear()
            await self._changed.wait()
        payload, size, self.arrived, taken = self._waiting.popleft()
        self._size -= size + OVERHEAD
        taken.set()
        return unarchive(payload) if size and payload.startswith(b"bplist") else payload
