"""Clients' work, done in the time between ticks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from engine_host.dispatch.dispatcher import Ticker
from engine_host.runtime.component import Component


class Inbox:
    """One message may hold a tick's news for hundreds of clients. Here the tick can cut in between two."""

    def __init__(self, component: Component) -> None:
        self._component = component
        self._now = component.dispatcher.clock.now
        self._jobs: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        component.dispatcher.workers.append(self)

    def put(self, job: Callable[..., None], *args: Any) -> None:
        self._jobs.append((job, args))

    def due(self, since: float) -> float:
        return since if self._jobs else math.inf

    def run(self, deadline: float) -> None:
        self._component.invoke(self._drain, deadline)

    def _drain(self, deadline: float) -> None:
        while self._jobs:
            job, args = self._jobs.popleft()
            job(*args)
            if self._now() >= deadline:
                break


class LateTick:
    """Runs the clients' tickers once that tick's news has reached them, so that they act on what is so."""

    def __init__(self, component: Component, inbox: Inbox, tickers: list[Ticker]) -> None:
        self._component = component
        self._tickers = tickers
        self._under_way = False  # Clients that fall behind skip ticks instead of piling them up.
        component.handle("client.tick", lambda sender: inbox.put(self._catch_up))

    @property
    def due(self) -> float:
        return min([ticker.due for ticker in self._tickers])

    def run(self, tick: int) -> None:
        if not self._under_way:
            self._under_way = True
            self._component.send(self._component.name, "client.tick")

    def _catch_up(self) -> None:
        self._under_way = False
        tick = self._component.dispatcher.tick
        for ticker in self._tickers:
            if ticker.due <= tick:
                ticker.run(tick)
