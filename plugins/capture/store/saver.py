"""Decides when a running session is written."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

SAVE_INTERVAL = 0.25


class Saver:
    """Saves four times a second, and at once for anyone who is waiting. One save runs at a time."""

    def __init__(self, save: Callable[[], Awaitable[None]], loop: asyncio.AbstractEventLoop) -> None:
        self._save = save
        self._loop = loop
        self._wanted = asyncio.Event()
        self._next: asyncio.Future[bool] = loop.create_future()
        self._closing = False

    def hurry(self) -> None:
        self._wanted.set()

    async def saved(self) -> bool:
        """Wait until all that has happened so far is stored. False if it never will be."""
        self.hurry()
        return await asyncio.shield(self._next)

    def close(self) -> None:
        """Make the next save the last."""
        self._closing = True
        self.hurry()

    async def run(self) -> None:
        this = self._next
        try:
            last = False
            while not last:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(SAVE_INTERVAL):
                        await self._wanted.wait()
                self._wanted.clear()
                last = self._closing
                this, self._next = self._next, self._loop.create_future()
                await self._save()
                this.set_result(True)
        finally:
            for waited in (this, self._next):
                if not waited.done():
                    waited.set_result(False)
