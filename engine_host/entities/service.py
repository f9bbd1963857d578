"""Entities that plugins define in Python, with no .def file."""

from __future__ import annotations

from itertools import count
from typing import Any

from engine_host.dispatch.timers import TickTimers, TimerSet
from engine_host.runtime.component import Component


class _ServiceTimers(TickTimers):
    """The component's one ticker for service entities, which also numbers them."""

    def __init__(self, component: Component) -> None:
        super().__init__(component.dispatcher, component)
        self.ids = count(1)
        component.tickers.append(self)


class ServiceEntity:
    """Listed in `component.entities` under `id` (by default the next integer) until it is destroyed."""

    def __init__(self, component: Component, id: Any = None) -> None:
        found = [ticker for ticker in component.tickers if isinstance(ticker, _ServiceTimers)]
        timers = found[0] if found else _ServiceTimers(component)
        self.component = component
        self.id: Any = next(timers.ids) if id is None else id
        if self.id in component.entities:
            raise ValueError(f"{component.name} already has an entity {self.id!r}")
        self.className = type(self).__name__
        self.isDestroyed = False
        self.__timers = TimerSet(timers)
        component.entities[self.id] = self
        for observer in component.entity_observers:
            observer(True, self)

    def addTimer(self, first: float, repeat: float = 0, userArg: Any = 0) -> int:
        """Call `onTimer(id, userArg)` after `first` seconds, then every `repeat`, both in whole ticks."""
        if self.isDestroyed:
            raise RuntimeError(f"{self.className} {self.id} is destroyed")
        return self.__timers.add(first, repeat, self, userArg)

    def delTimer(self, timerID: int) -> int:
        """Return the id, or -1 if there is no such timer."""
        return self.__timers.cancel(timerID)

    def destroy(self) -> None:
        if self.isDestroyed:
            return
        self.isDestroyed = True
        del self.component.entities[self.id]
        self.__timers.cancel_all()
        self.component.invoke(self.onDestroy)
        for observer in self.component.entity_observers:
            observer(False, self)

    def onTimer(self, timerID: int, userArg: Any, /) -> object:
        """May be `async def`."""

    def onDestroy(self) -> object:
        """May be `async def`."""
