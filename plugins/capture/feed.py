"""A session's latest samples, for any number of live readers."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from itertools import islice
from typing import Generic, TypeVar

from ..sessions.states import ENDED
from .samples import Json, Sample

T = TypeVar("T")

INTERVAL = 0.25


class _Ring(Generic[T]):
    def __init__(self, size: int) -> None:
        self.items: deque[T] = deque(maxlen=size)
        self.total = 0

    def extend(self, items: Sequence[T]) -> None:
        self.items.extend(items)
        self.total += len(items)

    def since(self, cursor: int) -> list[T]:
        return list(islice(self.items, max(0, len(self.items) - self.total + cursor), None))


class Feed:
    """A reader is only a position in the rings, so one that stalls holds nothing."""

    def __init__(self) -> None:
        self.samples: _Ring[Sample] = _Ring(1024)
        self.seconds: _Ring[Json] = _Ring(64)

    async def follow(self, describe: Callable[[], Json]) -> AsyncIterator[Json]:
        samples_seen = self.samples.total - len(self.samples.items)
        seconds_seen = 0
        while True:
            session = describe()
            samples, seconds = self.samples.since(samples_seen), self.seconds.since(seconds_seen)
            missed = self.samples.total - samples_seen - len(samples)
            samples_seen, seconds_seen = self.samples.total, self.seconds.total
            described = [sample.describe() for sample in samples]
            yield {"session": session, "samples": described, "seconds": seconds, "missed": missed}
            if session["state"] in ENDED:
                return
            await asyncio.sleep(INTERVAL)
