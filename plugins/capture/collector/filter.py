"""Picks the FrameLifetime signposts out of the activity trace, without monopolising the loop."""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import Any

from engine_host import FairnessGate

SUBSYSTEM = "com.apple.coreanimation"
CATEGORIES = frozenset({"IOMFBServer", "IOMFBServer.Stalls"})
NAME = "FrameLifetime"
MAX_BURST = 64

Accept = Callable[[Any], object]


def is_frame(row: Any) -> bool:
    # Log rows have no name.
    return row.subsystem == SUBSYSTEM and getattr(row, "name", None) == NAME and row.category in CATEGORIES


class FrameFilter:
    def __init__(self, gate: FairnessGate | None = None) -> None:
        self.gate = gate or FairnessGate(MAX_BURST, "message-limit")
        self.messages = self.matched = 0

    async def run(self, rows: AsyncIterable[Any], accept: Accept, reject: Accept | None = None) -> None:
        """Pass each FrameLifetime row to `accept`, and any other to `reject`."""
        await self.gate.run(self._scan(rows, accept, reject))

    async def _scan(self, rows: AsyncIterable[Any], accept: Accept, reject: Accept | None) -> None:
        spent = self.gate.spent
        async for row in rows:
            self.messages += 1
            if row.subsystem == SUBSYSTEM and is_frame(row):  # Most noise is spared the call.
                self.matched += 1
                accept(row)
            elif reject:
                reject(row)
            if spent():
                await asyncio.sleep(0)

    def diagnostics(self) -> dict[str, Any]:
        gate = self.gate
        return {
            "filterMessageCount": self.messages,
            "filterMatchedCount": self.matched,
            "filterYieldCount": gate.yields,
            "filterYieldReasonCounts": dict(gate.reasons),
            "filterMaxBurstMessageCount": gate.max_burst,
            "filterMaxActiveBurstDurationMs": gate.max_active_ns / 1e6,
            "filterMaxBurstDurationMs": gate.max_wall_ns / 1e6,
        }
