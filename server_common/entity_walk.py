"""Visit many entities a share at a time, so that no tick pays for them all.

    async for avatar in entity_walk.Walk(className="Avatar"):
        avatar.grantDailyBonus()

This file uses only the public `KBEngine` API, so it can be copied to a project on KBEngine or Nex.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from time import perf_counter
from typing import Any

import KBEngine

_POLL = 0.01  # The shortest pump interval.


class Walk:
    """Each entity that exists now is visited once, if it still lives when its turn comes.

    A share ends after `budget` seconds, the loop's body included, or after `limit` entities.
    """

    def __init__(
        self,
        entities: Iterable[Any] | None = None,
        *,
        className: str | None = None,
        budget: float = 0.002,
        limit: int | None = None,
    ) -> None:
        if not budget > 0 or (limit is not None and limit < 1):
            raise ValueError("budget and limit must be above 0")
        # Ids, so that the walk keeps no destroyed entity in memory.
        ids = (
            KBEngine.entities.keys() if entities is None else (getattr(each, "id", each) for each in entities)
        )
        self._ids = list(ids)[::-1]
        self._class_name = className
        self._budget = budget
        self._limit = limit

    @property
    def done(self) -> bool:
        return not self._ids

    def share(self) -> Iterator[Any]:
        """The next share. Without asyncio, loop over it in each `onTimer` until the walk is `done`."""
        ids, find, visited = self._ids, KBEngine.entities.get, 0
        end = perf_counter() + self._budget
        while ids:
            entity = find(ids.pop())
            if entity is not None and not entity.isDestroyed and self._class_name in (None, entity.className):
                yield entity
                visited += 1
            if visited == self._limit or perf_counter() >= end:
                return

    async def __aiter__(self) -> AsyncIterator[Any]:
        while True:
            tick = KBEngine.time()
            for entity in self.share():
                yield entity
            if self.done:
                return
            while KBEngine.time() == tick:
                await asyncio.sleep(_POLL)
