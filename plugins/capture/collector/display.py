"""The frames source: signposts if the device sends them, else kdebug, else the one-second counter."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, cast

from pymobiledevice3.services.dvt.instruments.activity_trace_tap import ActivityTraceTap
from pymobiledevice3.services.dvt.instruments.tap import TapMessageChannel

from .context import Context, within
from .faults import SourceFailed, SourceUnavailable
from .filter import NAME, SUBSYSTEM
from .taps import Inbox

FLUSH_MS = 100
WATCH_INTERVAL = 0.1
LATE_CHECKS = 10
SWAP_EVENT = 0x31800318
_KDEBUG_MAGIC = b"\x00\x02\xaa\x55"


class SignpostTap(ActivityTraceTap):
    """The library's decoder, asking for one subsystem's signposts and reading a bounded inbox."""

    inbox: Inbox

    def __init__(self, context: Context, subsystem: str) -> None:
        super().__init__(context.link.dvt)
        self._context = context
        narrow = {"onlySignposts": 1, "predicate": f'subsystem == "{subsystem}"', "ur": FLUSH_MS}
        self.config = {**self._config, **narrow}

    @property
    def channel(self) -> TapMessageChannel:
        return cast(TapMessageChannel, self)

    async def receive_message(self) -> bytes:
        while not isinstance(message := await self.inbox.receive(), bytes):
            _note_time_mapping(self._context, message)
        self._context.interpreter.arrived = self.inbox.arrived
        return message


def _note_time_mapping(context: Context, notice: Any) -> bool:
    if found := isinstance(notice, Mapping) and notice.get("notice") == "Time Mapping":
        context.feed("mapping", notice.get("info"))
    return found


async def read_time_mapping(context: Context) -> None:
    """Only a starting trace tap tells how long the device has slept, so start one that matches nothing."""
    config = SignpostTap(context, "engine-host.nothing").config
    async with (
        context.tap(SignpostTap.IDENTIFIER, config) as inbox,
        within(context.limits.start, "no notice"),
    ):
        while not _note_time_mapping(context, await inbox.receive()):
            pass
        inbox.release()
        inbox.shed_bytes = 0  # The rest of its stream holds no samples.


@contextlib.contextmanager
def _watched(context: Context, inbox: Inbox, what: str) -> Iterator[None]:
    """Report a frame tap as running, and end it if it sends no frames, stops or falls behind."""
    context.report("frames", "running")
    display, limits = context.interpreter.display, context.limits
    started = time.perf_counter()

    async def watch() -> None:
        late = 0
        while late < LATE_CHECKS:
            await asyncio.sleep(WATCH_INTERVAL)
            late = late + 1 if display.lag > limits.lag else 0
            if display.presentations:
                if display.busy_for > limits.probe + limits.lag:
                    return inbox.finish(SourceFailed(f"{what} stopped while the display was busy"))
                continue
            # Without the counter a still screen looks like a silent tap, and the next source is worth a try.
            blind = "graphics" in context.failed and what != "kdebug events"
            if (time.perf_counter() - started if blind else display.busy_for) > limits.probe:
                return inbox.finish(SourceUnavailable(f"no {what} arrived"))
        inbox.finish(SourceFailed(f"{what} fell over {limits.lag:g} s behind"))

    watchdog = asyncio.create_task(watch())
    try:
        yield
    finally:
        watchdog.cancel()


async def _signposts(context: Context) -> None:
    def accept(row: Any) -> None:
        del row.device_time  # The library's own addition, in this computer's time zone.
        context.feed("row", vars(row))

    def keep_if_related(row: Any) -> None:
        # If frames are signposted otherwise than expected, these are the rows that would show how.
        name = getattr(row, "name", None)
        if name == NAME or (name and row.subsystem == SUBSYSTEM):
            accept(row)

    tap = SignpostTap(context, SUBSYSTEM)
    async with context.tap(tap.IDENTIFIER, tap.config) as tap.inbox:
        with _watched(context, tap.inbox, f"{NAME} signposts"):
            try:
                await context.filter.run(tap, accept, keep_if_related if context.keeps_raw else None)
            except (AssertionError, NotImplementedError, LookupError, TypeError, ValueError) as error:
                # The stream is a program for a stack machine, so nothing after this point can be trusted.
                context.feed("skipped", "undecodable trace")
                word = re.search(r"word: (0x\w+)", str(error))
                reason = f"unknown opcode in the word {word[1]}" if word else type(error).__name__
                raise SourceFailed(f"the trace could not be decoded: {reason}") from error


async def _kdebug(context: Context) -> None:
    from pymobiledevice3.services.dvt.instruments.core_profile_session_tap import (
        STACKSHOT_HEADER,
        CoreProfileSessionTap,
    )

    try:
        event = int(os.environ.get("ENGINE_HOST_KDEBUG_EVENT") or str(SWAP_EVENT), 0)
    except ValueError:
        raise SourceUnavailable(
            f"ENGINE_HOST_KDEBUG_EVENT must be a number such as {SWAP_EVENT:#x}"
        ) from None
    tap = CoreProfileSessionTap(context.link.dvt, {}, {event & 0xFFFF0000}, sample_callstacks=False)
    async with context.tap(tap.IDENTIFIER, tap._config) as inbox:
        with _watched(context, inbox, "kdebug events"):
            while True:
                message = await inbox.receive()
                if isinstance(message, Mapping) and message.get("status") and message.get("notice"):
                    raise SourceUnavailable(
                        f"the kernel tracer refused ({message['notice']}); close other profiling tools"
                    )
                if isinstance(message, bytes) and not message.startswith(STACKSHOT_HEADER):
                    context.interpreter.arrived = inbox.arrived
                    context.feed("kdebug", _without_header(message), event)


def _without_header(chunk: bytes) -> bytes:
    """The first chunk starts with a table of every process's threads, padded to whole pages."""
    if not chunk.startswith(_KDEBUG_MAGIC):
        return chunk
    size = 288 + 32 * int.from_bytes(chunk[4:8], "little")
    return chunk[size + -size % 4096 :]


async def record_frames(context: Context) -> None:
    causes: list[str] = []
    for method, source in (("signposts", _signposts), ("kdebug", _kdebug)):
        context.feed("method", method, "; ".join(causes) or None)
        cause = await context.keep_running("frames", source)
        if cause is None:
            return
        causes.append(f"{method}: {cause}")
    context.feed("method", "counter", "; ".join(causes))
    if "graphics" not in context.failed:
        context.report("frames", "running")
    while "graphics" not in context.failed:
        await asyncio.sleep(WATCH_INTERVAL)
    context.report("frames", "failed", "; ".join([*causes, f"counter: {context.failed['graphics']}"]))
