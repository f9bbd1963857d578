"""A recording from start to end: connecting, reconnecting, and keeping the raw file."""

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine
from typing import Any, TypeVar

import msgspec
from pymobiledevice3.exceptions import ConnectionTerminatedError

from ..protocol import Connected, Diagnostics, Event, Record
from .context import Context
from .faults import Fault, describe
from .filter import FrameFilter
from .interpreter import Interpreter
from .limits import Limits
from .outbox import Outbox
from .raw import RawWriter, read_raw
from .routes import Link, explained, find_device
from .visit import LinkLost, Visit

T = TypeVar("T")

RETRY_INTERVAL = 0.25
REPLAY_BURST = 256
MAX_MAGNITUDE = 1e12


class Stopped(Exception):
    pass


async def unless_stopped(work: Coroutine[Any, Any, T], stop: asyncio.Event) -> T:
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if working.cancel():
        raise Stopped
    return working.result()


class Recorder:
    def __init__(self, job: Record, limits: Limits, outbox: Outbox, stop: asyncio.Event) -> None:
        self.link = Link(job.tunneld)
        self._job = job
        self._limits = limits
        self._outbox = outbox
        self._stop = stop
        self._interpreter = Interpreter(self._put_checked if job.replay else outbox.put)
        self._filter = FrameFilter()
        self._counts = Counter(collectorDroppedBytes=0, sourceRestartCount=0, reconnectCount=0)
        self._raw: RawWriter | None = None
        self._udid = job.udid

    def diagnostics(self) -> Diagnostics:
        return Diagnostics({**self._interpreter.diagnostics(), **self._outbox.diagnostics()})

    async def run(self) -> str:
        """Returns why the recording ended, or raises a `Fault` or `Stopped`."""
        try:
            if self._job.replay:
                return await unless_stopped(self._replay(self._job.replay), self._stop)
            return await self._record()
        finally:
            self._interpreter.finish()

    async def _replay(self, path: str) -> str:
        for count, record in enumerate(read_raw(path)):
            self._interpreter.feed(*record)
            if count % REPLAY_BURST == 0:
                await asyncio.sleep(0)
                await self._outbox.room()
        return "finished"

    def _put_checked(self, event: Event) -> None:
        """A file may hold anything. What raises here, the interpreter counts as malformed."""
        if any(isinstance(field, float) and not abs(field) < MAX_MAGNITUDE for field in event):
            raise ValueError("not a time that a device could report")
        self._outbox.put(msgspec.convert(tuple(event), type(event)))

    async def _record(self) -> str:
        job = self._job
        opening = self._reopen() if job.resume else self._open(self._limits.connect)
        device = await unless_stopped(opening, self._stop)
        # Only now, so that a device that cannot be recorded leaves no file in the way of the next try.
        self._raw = RawWriter(job.raw, resume=bool(job.resume)) if job.raw else None
        if job.resume:
            self._feed("resumed", *job.resume)
        try:
            while True:
                try:
                    return await self._visit(device)
                except Fault:
                    raise
                except Exception as error:
                    self._feed("disconnected", _why_lost(error))
                self._checkpoint()
                device = await unless_stopped(self._reopen(), self._stop)
                self._counts["reconnectCount"] += 1
        finally:
            self._checkpoint()

    async def _visit(self, device: Connected) -> str:
        self._feed("connected", *device._replace(app=self._job.app))
        context = Context(
            self.link,
            self._limits,
            self._interpreter,
            self._feed,
            self._filter,
            self._counts,
            bool(self._raw),
        )
        return await Visit(self._job, context, self._checkpoint).record(self._stop, device.simulated)

    async def _open(self, timeout: float) -> Connected:
        await self.link.close()
        async with explained(timeout):
            self._udid = await find_device(self._udid)
            return await self.link.open(self._udid)

    async def _reopen(self) -> Connected:
        limit = self._limits.reconnect
        deadline = time.perf_counter() + limit
        while True:
            try:
                left = max(deadline - time.perf_counter(), 1)
                return await self._open(min(self._limits.connect, left))
            except Fault as fault:
                if time.perf_counter() >= deadline:
                    raise Fault("disconnected", f"{limit:g} s. {fault}") from fault
            await asyncio.sleep(RETRY_INTERVAL)

    def _feed(self, *record: Any) -> None:
        if self._raw:
            self._raw.write(record)
        self._interpreter.feed(*record)

    def _checkpoint(self) -> None:
        self._feed("totals", {**self._filter.diagnostics(), **self._counts})
        self._outbox.put(self.diagnostics())
        if self._raw:
            self._raw.flush()


def _why_lost(error: Exception) -> str:
    if isinstance(error, LinkLost):
        return str(error)
    return "the connection closed" if isinstance(error, ConnectionTerminatedError) else describe(error)
