"""Two earlier designs of the capture path, frozen for comparison, and ours wired up in one process.

Both earlier designs chain async generators in one process and stamp each event at each layer. One
yields when a burst's wall time passes a millisecond, and the other when its own active time does.
"""

import asyncio
import time
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from engine_host import FairnessGate
from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.collector.filter import NAME, SUBSYSTEM, FrameFilter, is_frame
from engine_host.plugins.capture.pipeline import FOLD_SIZE, LAYERS, Pipeline
from engine_host.plugins.capture.recording import Recording

WALL, ACTIVE = "wall-time", "active-time"
BUDGET_NS = 1_000_000
_END = object()


class TraceRow(NamedTuple):
    subsystem: str
    category: str
    name: str | None
    frame: protocol.Frame | None


NOISE = TraceRow("com.example.other", "chatter", None, None)


def trace_rows(frames, noise):
    """Decoded rows of a 120 Hz display, with `noise` others before each frame."""
    rows = []
    for index in range(frames):
        frame = protocol.Frame((index + 1) / 120, 1000 / 120, 120.0, 0, 0)
        rows += [*[NOISE] * noise, TraceRow(SUBSYSTEM, "IOMFBServer", NAME, frame)]
    return rows


async def at_once(items):
    for item in items:
        yield item


class OldGate:
    """It sees only the work that its owner reports, and no suspension ends its burst."""

    def __init__(self, limit, limit_reason, mode, clock):
        self.limit, self.limit_reason, self.mode, self.clock = limit, limit_reason, mode, clock
        self.reasons = Counter()
        self.max_burst = self.max_active = self.max_wall = 0
        self.count = self.active = 0
        self.began = self.last = clock()

    def charge(self, since, moves_wall=True):
        now = self.clock()
        self.count += 1
        self.active += now - since
        if moves_wall:
            self.last = now
        if self.count >= self.limit:
            return self.limit_reason
        spent = self.last - self.began if self.mode == WALL else self.active
        return self.mode if spent >= BUDGET_NS else None

    async def give_way(self, reason):
        self.reasons[reason] += 1
        self.max_burst = max(self.max_burst, self.count)
        self.max_active = max(self.max_active, self.active)
        self.max_wall = max(self.max_wall, self.last - self.began)
        await asyncio.sleep(0)
        self.count = self.active = 0
        self.began = self.last = self.clock()


class OldPath:
    def __init__(self, mode, clock=time.perf_counter_ns):
        self.clock = clock
        self.filter_gate = OldGate(64, "message-limit", mode, clock)
        self.pump_gate = OldGate(32, "event-limit", mode, clock)
        self.consumer_gate = OldGate(8, "event-limit", ACTIVE, clock)
        self.queue = asyncio.Queue(2048)
        self.drops = 0
        self.recording = Recording()
        self.stamps = []

    async def run(self, rows):
        await asyncio.gather(
            self._pump(self._filtered(rows)), self._consume(self._adapted(self._subscribed()))
        )
        self.recording.fold()
        self.latencies = {
            later: sorted(stamps[later] - stamps[earlier] for stamps in self.stamps)
            for earlier, later in pairwise(LAYERS)
        }
        return self

    async def _filtered(self, rows):
        async for row in rows:
            arrived = self.clock()
            matched = is_frame(row)
            event = matched and (row.frame, {"tapCallback": arrived, "filterMatched": self.clock()})
            reason = self.filter_gate.charge(arrived, moves_wall=matched)
            if event:
                yield event
            if reason:
                await self.filter_gate.give_way(reason)

    async def _pump(self, events):
        async for event in events:
            arrived = self.clock()
            if self.queue.full():
                self.queue.get_nowait()
                self.drops += 1
            event[1]["subscriptionEnqueue"] = self.clock()
            self.queue.put_nowait(event)
            if reason := self.pump_gate.charge(arrived):
                await self.pump_gate.give_way(reason)
        await self.queue.put(_END)

    async def _subscribed(self):
        while (event := await self.queue.get()) is not _END:
            event[1]["subscriptionDequeue"] = self.clock()
            yield event

    async def _adapted(self, events):
        async for frame, stamps in events:
            stamps["adapterYield"] = self.clock()
            yield frame, stamps

    async def _consume(self, events):
        async for frame, stamps in events:
            arrived = self.clock()
            self.recording.add_frame(frame)
            stamps["ingressAccepted"] = self.clock()
            self.stamps.append(stamps)
            if len(self.stamps) % FOLD_SIZE == 0:
                self.recording.fold()
            if reason := self.consumer_gate.charge(arrived):
                await self.consumer_gate.give_way(reason)


class OurPath:
    """The product's filter, pump and consumer, with a list where the pipe between the processes is."""

    def __init__(self, clock=time.perf_counter_ns):
        self.filter = FrameFilter(FairnessGate(64, "message-limit", clock=clock))
        self.recording = Recording()
        self.pipeline = Pipeline(self.recording.add_frame, self._fold, clock)
        self._pipe = []
        self._readable = asyncio.Event()
        self._closed = False

    async def run(self, rows):
        await asyncio.gather(self._collect(rows), self.pump(self._read()), self.pipeline.consume())
        await self._fold()
        return self

    async def pump(self, source):
        await self.pipeline.pump(source)
        self.pipeline.close()

    def diagnostics(self):
        return {**self.filter.diagnostics(), **self.pipeline.diagnostics()}

    async def _collect(self, rows):
        await self.filter.run(rows, self._write)
        self._closed = True
        self._readable.set()

    def _write(self, row):
        if not self._pipe:
            self._readable.set()
        self._pipe.append(row.frame)

    async def _read(self):
        while self._pipe or not self._closed:
            if not self._pipe:
                self._readable.clear()
                await self._readable.wait()
            chunk, self._pipe = self._pipe, []
            for frame in chunk:
                yield frame

    async def _fold(self):
        self.recording.fold()
        self.pipeline.mark_ingested()
