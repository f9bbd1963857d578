"""The pump, the queue and the consumer between the collector and a recording."""

from __future__ import annotations

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import AsyncIterable, Awaitable, Callable
from itertools import pairwise
from operator import sub
from typing import Any

from engine_host import FairnessGate

from .metrics.distribution import Distribution
from .protocol import Frame
from .samples import Json

PUMP_BURST = 32
CONSUMER_BURST = 8
QUEUE_SIZE = 2048
# The most messages between two folds, which keeps a fold near the gates' millisecond.
FOLD_SIZE = 256
SLOW_WAIT_NS = 500_000_000

# A frame's timestamps, in order. The collector takes the first two.
LAYERS = (
    "tapCallback",
    "filterMatched",
    "subscriptionEnqueue",
    "subscriptionDequeue",
    "adapterYield",
    "ingressAccepted",
)


class _Signal:
    """Wakes tasks that wait for the queue to change. It costs one test while there are none."""

    def __init__(self) -> None:
        self.waiters: list[asyncio.Future[None]] = []

    def wait(self) -> asyncio.Future[None]:
        waiter = asyncio.get_running_loop().create_future()
        self.waiters.append(waiter)
        return waiter

    def wake(self) -> None:
        for waiter in self.waiters:
            if not waiter.done():
                waiter.set_result(None)
        self.waiters.clear()


class Pipeline:
    """Nothing is dropped here. A full queue suspends the pump, which then stops reading its source.

    `accept` takes each message. `fold` is awaited once FOLD_SIZE of them have come, and may hold the
    consumer back. Its owner calls `mark_ingested` whenever it folds, for this or any other cause.
    """

    def __init__(
        self,
        accept: Callable[[Any], None],
        fold: Callable[[], Awaitable[None]],
        clock: Callable[[], int] = time.perf_counter_ns,
    ) -> None:
        self.pump_gate = FairnessGate(PUMP_BURST, clock=clock)
        self.consumer_gate = FairnessGate(CONSUMER_BURST, clock=clock)
        self.consumed = 0
        self._accept = accept
        self._fold = fold
        self._clock = clock
        self._queue: deque[tuple[Any, int]] = deque()
        self._filled = _Signal()
        self._emptied = _Signal()
        self._closed = False
        self._max_depth = 0
        self._suspensions = 0
        self._max_handed = 0
        self._fold_at = FOLD_SIZE
        self._stamps: list[Any] = []  # five for each frame
        self._latencies = {layer: Distribution(bits=5) for layer in LAYERS[1:]}
        self._slow_waits = 0

    @property
    def undrained(self) -> int:
        return len(self._queue)

    async def pump(self, source: AsyncIterable[Any]) -> None:
        await self.pump_gate.run(self._pump(source))

    async def consume(self) -> None:
        """Run until the queue is closed and empty."""
        await self.consumer_gate.run(self._consume())

    async def put(self, message: Any) -> None:
        """Queue a message that did not come through the pump."""
        await self._room()
        self._queue.append((message, self._clock()))
        self._filled.wake()

    def close(self) -> None:
        self._closed = True
        self._filled.wake()

    async def _room(self, wanted: int = 1) -> None:
        while len(self._queue) > QUEUE_SIZE - wanted:
            self._suspensions += 1
            await self._emptied.wait()

    async def _pump(self, source: AsyncIterable[Any]) -> None:
        queue, clock, gate, idle_consumer = self._queue, self._clock, self.pump_gate, self._filled.waiters
        async for message in source:
            if idle_consumer and gate.count < CONSUMER_BURST and self.consumed < self._fold_at:
                # Nothing is ahead of it, so it need not wait a turn of the loop for the consumer to wake.
                now = clock()
                self._ingest(message, now, now)
                if gate.count >= self._max_handed:
                    self._max_handed = gate.count + 1
            else:
                if len(queue) >= QUEUE_SIZE:
                    await self._room()
                queue.append((message, clock()))
                if idle_consumer:
                    self._filled.wake()
            if gate.spent():
                await asyncio.sleep(0)
                # Waiting for a whole burst's room here keeps bursts whole under backpressure.
                await self._room(PUMP_BURST)

    async def _consume(self) -> None:
        queue, clock, spent = self._queue, self._clock, self.consumer_gate.spent
        while queue or not self._closed:
            if not queue:
                await self._filled.wait()
                continue
            if len(queue) > self._max_depth:
                self._max_depth = len(queue)
            message, enqueued = queue.popleft()
            self._ingest(message, enqueued, clock())
            if self._emptied.waiters and len(queue) <= QUEUE_SIZE - PUMP_BURST:
                self._emptied.wake()
            if self.consumed >= self._fold_at:
                await self._fold()
            if spent():
                await asyncio.sleep(0)

    def _ingest(self, message: Any, enqueued: int, dequeued: int) -> None:
        self._accept(message)
        self.consumed += 1
        if type(message) is Frame:
            self._stamps += (message[3], message[4], enqueued, dequeued, self._clock())

    def mark_ingested(self) -> None:
        stamps, self._stamps = self._stamps, []
        self._fold_at = self.consumed + FOLD_SIZE
        columns = [stamps[layer::5] for layer in range(5)]
        columns.append([self._clock()] * len(columns[0]))
        for layer, (earlier, later) in zip(LAYERS[1:], pairwise(columns), strict=True):
            waits = sorted(map(sub, later, earlier))
            early = bisect_left(waits, 0)  # Two processes' readings of one instant can cross.
            waits[:early] = [0] * early
            self._latencies[layer].add(waits)
            if layer == "subscriptionDequeue":
                self._slow_waits += len(waits) - bisect_right(waits, SLOW_WAIT_NS)

    def diagnostics(self) -> Json:
        pump, consumer = self.pump_gate, self.consumer_gate
        latencies = {layer: _spread(waits) for layer, waits in self._latencies.items() if waits.count}
        return {
            "deliveredEventCount": self.consumed + len(self._queue),
            "consumedEventCount": self.consumed,
            "pumpYieldCount": pump.yields,
            "pumpYieldReasonCounts": dict(pump.reasons),
            "pumpMaxBurstCount": pump.max_burst,
            "pumpMaxActiveBurstDurationMs": _ms(pump.max_active_ns),
            "pumpMaxBurstDurationMs": _ms(pump.max_wall_ns),
            "pumpSuspensionCount": self._suspensions,
            "pumpQueueMaxDepth": self._max_depth,
            "pumpQueueWait": {**latencies.get("subscriptionDequeue", {}), "over500MsCount": self._slow_waits},
            "realtimeConsumerFairness": {
                "yieldCount": consumer.yields,
                "yieldReasonCounts": dict(consumer.reasons),
                "maxObservedBurstCount": max(consumer.max_burst, self._max_handed),
                "maxActiveBurstDurationMs": _ms(consumer.max_active_ns),
            },
            "layerLatency": latencies,
        }


def _ms(nanoseconds: float) -> float:
    return round(nanoseconds / 1e6, 3)


def _spread(waits: Distribution) -> Json:
    p50, p95 = waits.percentiles(50, 95)
    return {"p50Ms": _ms(p50), "p95Ms": _ms(p95), "maxMs": _ms(waits.max)}
