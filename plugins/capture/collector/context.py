"""What the sources share while one link lasts, and the supervision of each."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .faults import SourceFailed, SourceUnavailable, describe
from .filter import FrameFilter
from .interpreter import Interpreter
from .limits import Limits
from .routes import Link
from .taps import Closed, Inbox

RESTART_PAUSE = 0.2
HEALTHY_AFTER = 30.0
MIN_INTERVAL = 0.05
CLOSE_TIMEOUT = 0.2


@contextlib.asynccontextmanager
async def within(seconds: float, failure: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise SourceFailed(f"{failure} within {seconds:g} s") from None


@dataclass
class Context:
    link: Link
    limits: Limits
    interpreter: Interpreter
    feed: Callable[..., None]
    filter: FrameFilter
    counts: Counter[str]
    keeps_raw: bool
    pid: int | None = None  # of the app being followed, while it runs
    in_background: bool = False
    failed: dict[str, str] = field(default_factory=dict)
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    _inboxes: set[Inbox] = field(default_factory=set)

    def report(self, source: str, state: str, cause: str | None = None) -> None:
        if state == "failed":
            self.failed[source] = cause or ""
        self.feed("source", source, state, cause, time.perf_counter())

    async def pause(self, device_seconds: float) -> None:
        await asyncio.sleep(max(device_seconds / self.interpreter.timeline.speed, MIN_INTERVAL))

    async def keep_running(self, name: str, source: "Source") -> str | None:
        """Run a source, restarting it when it fails. Returns the cause if that has to be given up."""
        failures = 0
        while True:
            started = time.perf_counter()
            try:
                await source(self)
                return None
            except Exception as error:
                cause, hopeless = describe(error), isinstance(error, SourceUnavailable)
            failures = 1 if time.perf_counter() - started > HEALTHY_AFTER else failures + 1
            # A lost link often shows in a source first, and is not that source's fault.
            await asyncio.sleep(RESTART_PAUSE)
            if self.closing.is_set():
                return None
            if hopeless or failures > self.limits.restarts:
                return cause
            self.counts["sourceRestartCount"] += 1
            self.report(name, "restarting", cause)

    async def supervise(self, name: str, source: "Source") -> None:
        if cause := await self.keep_running(name, source):
            self.report(name, "failed", cause)

    @contextlib.asynccontextmanager
    async def tap(self, identifier: str, config: Mapping[str, Any]) -> AsyncIterator[Inbox]:
        async with within(self.limits.start, "the tap did not open"):
            inbox = await self.link.dvt.dtx.open_channel(identifier, Inbox)
        inbox.capacity = self.limits.backlog_bytes
        self._inboxes.add(inbox)
        try:
            async with within(self.limits.start, "the tap did not acknowledge its start"):
                await inbox.set_config_(dict(config))
                await inbox.start()
                await inbox.acknowledged.wait()
            yield inbox
        finally:
            inbox.release()
            self._inboxes.discard(inbox)
            self.counts["collectorDroppedBytes"] += inbox.shed_bytes
            if not self.closing.is_set():
                with contextlib.suppress(Exception):
                    async with asyncio.timeout(CLOSE_TIMEOUT), inbox:  # Leaving it closes the channel.
                        await inbox.stop()

    async def stop_taps(self) -> None:
        for inbox in list(self._inboxes):
            await inbox.stop()

    async def drain_taps(self) -> None:
        """Wait until what the taps have received is decoded."""
        inboxes = [inbox for inbox in self._inboxes if inbox.acknowledged.is_set()]
        for inbox in inboxes:
            inbox.finish(Closed("it was stopped"))
        for inbox in inboxes:
            await inbox.released.wait()


Source = Callable[[Context], Awaitable[None]]
