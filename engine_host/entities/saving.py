"""Saving base entities. Every save's callback comes exactly once, and True means it is on disk."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from engine_host.dispatch.timers import TimerSet

if TYPE_CHECKING:
    from engine_host.entities.base_world import BaseWorld

NEXT_ONLY = 2
_PERSISTENT = attrgetter("persistent")
_ARCHIVE_PHASES = 509
_AS_IT_IS = -1  # Leaves the stored auto-load flag alone.


class Request(NamedTuple):
    callback: Callable[..., object] | None = None
    auto_load: int = _AS_IT_IS  # A script's `shouldAutoLoad`.


class Saving:
    def __init__(self, world: BaseWorld) -> None:
        self.world = world
        # All by entity id:
        self._fetching: dict[int, deque[Request]] = {}  # They wait for the cell's data.
        self._preparing: dict[int, list[Request]] = {}  # `onWriteToDB` is running for them.
        self._inserting: dict[int, list[Callable[[], None]]] = {}  # They wait for the first save's id.
        self._archive_timers: dict[int, int] = {}
        self._timers = TimerSet(world.timers)
        world.component.handle("base.cell_data", self._on_cell_data)
        world.component.handle("base.save", self._on_cell_save)

    def awaits_id(self, entity: Any) -> bool:
        return entity.id in self._inserting

    def request(self, entity: Any, request: Request) -> None:
        if entity.id in self._preparing:
            self._preparing[entity.id].append(request)
        elif entity.isDestroyed:
            self.world.reports.error(f"writeToDB: {entity!r} is destroyed")
            self.world.later(partial(self._report, entity, [request], False))
        elif entity._eh_cell is None:
            self._save(entity, [request])
        else:
            self._fetching.setdefault(entity.id, deque()).append(request)
            self.world.component.send("cellapp", "cell.fetch", entity.id)

    def _on_cell_data(self, sender: str, entity_id: int, wire: dict[str, Any]) -> None:
        if waiting := self._fetching.get(entity_id):
            request = waiting.popleft()
            if not waiting:
                del self._fetching[entity_id]
            self._save_with_cell(entity_id, wire, request)

    def _on_cell_save(self, sender: str, entity_id: int, wire: dict[str, Any], auto_load: int) -> None:
        self._save_with_cell(entity_id, wire, Request(None, auto_load))

    def _save_with_cell(self, entity_id: int, wire: dict[str, Any], request: Request) -> None:
        if (entity := self.world.entities.get(entity_id)) is not None:
            self.world.cells.install_data(entity, wire)
            self._save(entity, [request])

    def cell_lost(self, entity: Any) -> None:
        """The cell went before it was asked for its data, and has sent the data anyway."""
        if entity.id in self._fetching:
            self._save(entity, list(self._fetching.pop(entity.id)))

    def destroyed(self, entity: Any, delete: bool, write: bool | None) -> None:
        """The last save, or the deletion."""
        requests = list(self._fetching.pop(entity.id, ()))
        if not (entity._eh_dbid or requests or self.awaits_id(entity)):
            if write and entity.id not in self._preparing:
                self.world.reports.warning(f"destroy: {entity!r} was never saved, so it is not saved now")
            return
        if delete or not (write or write is None):
            self.world.later(partial(self._report, entity, requests, False))
            if delete:
                self._erase(entity)
        elif entity.id not in self._preparing:
            self._save(entity, requests)
        self.world.stored.forget(entity)
        self._timers.cancel(self._archive_timers.pop(entity.id, 0))

    def _erase(self, entity: Any) -> None:
        if entity.id in self._inserting:
            self._inserting[entity.id].append(partial(self._erase, entity))
        elif entity._eh_dbid:
            self.world.stored.erase(entity._eh_type, entity._eh_dbid, lambda existed: None)

    def _save(self, entity: Any, requests: list[Request]) -> None:
        world, script_type = self.world, entity._eh_type
        self._preparing[entity.id] = requests
        try:
            world.notify(entity, "onPreArchive")
            world.notify(entity, "onWriteToDB", entity.__dict__.get("cellData"))
        finally:
            del self._preparing[entity.id]
        # Everything is encoded afresh, which is what saves changes made in place inside containers.
        faults: list[str] = []
        state = {"base": script_type.encode_state(entity, "base", _PERSISTENT, faults)}
        if "cell" in script_type.definition.sides:
            state["cell"] = world.cells.encode_data(entity, _PERSISTENT, faults)
        self._write(entity, state, requests, not faults)

    def _write(self, entity: Any, state: dict[str, Any], requests: list[Request], whole: bool) -> None:
        if entity.id in self._inserting:
            self._inserting[entity.id].append(partial(self._write, entity, state, requests, whole))
            return
        dbid, auto_load = entity._eh_dbid, None
        for request in requests:
            if request.auto_load != _AS_IT_IS:
                auto_load = int(request.auto_load > 0)
        if not dbid:
            self._inserting[entity.id] = []
        answer = partial(self._on_written, entity, not dbid, requests, whole)
        self.world.stored.change("db.save", answer, entity._eh_type, dbid, state, auto_load)

    def _on_written(
        self, entity: Any, first: bool, requests: list[Request], whole: bool, dbid: int, error: str | None
    ) -> None:
        if error is not None:
            self.world.reports.error(f"{entity!r} was not saved: {error}")
        if first:
            if error is None:
                self.attach(entity, dbid)
            for write in self._inserting.pop(entity.id):
                write()
        self._report(entity, requests, whole and error is None)

    def _report(self, entity: Any, requests: list[Request], success: bool) -> None:
        for request in requests:
            if request.callback is not None:
                self.world.component.invoke(request.callback, success, entity)

    def attach(self, entity: Any, dbid: int) -> None:
        """The entity is now the live form of a row, and is archived from time to time."""
        entity._eh_dbid = dbid
        if entity.isDestroyed:
            return
        self.world.stored.remember(entity)
        if period := self.world.component.settings.archive_period:
            # Entities that were loaded together are spread out, so that no tick saves them all.
            first = period * (1 - entity.id % _ARCHIVE_PHASES / _ARCHIVE_PHASES / 2)
            self._archive_timers[entity.id] = self._timers.add(first, period, self, entity)

    def onTimer(self, timer_id: int, entity: Any) -> None:
        if entity.shouldAutoArchive:
            if entity.shouldAutoArchive == NEXT_ONLY:
                entity.shouldAutoArchive = 0
            self.request(entity, Request())
