"""The life cycle of base entities."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from engine_host.entities.cell_link import CellLink
from engine_host.entities.reports import Reports
from engine_host.entities.saving import Saving
from engine_host.entities.script_type import ScriptType
from engine_host.entities.stored import StoredEntities
from engine_host.entities.world import World
from engine_host.project.definitions import Definitions
from engine_host.runtime.component import Component
from engine_host.storage.client import Database


class BaseWorld(World):
    def __init__(
        self, component: Component, definitions: Definitions, reports: Reports, database: Database
    ) -> None:
        super().__init__(component, "base", definitions, reports)
        self.cells = CellLink(self)
        self.stored = StoredEntities(self, database)
        self.saving = Saving(self)
        self._later: deque[Callable[[], object]] = deque()
        component.handle("base.later", lambda sender: self._later.popleft()())
        #: The arguments of each `destroy` that waits for a cell to come and go.
        self.doomed: dict[int, tuple[bool, bool | None]] = {}

    def later(self, work: Callable[[], object]) -> None:
        """Run `work` after the caller has returned, in order with the messages sent so far."""
        self._later.append(work)
        self.component.send("baseapp", "base.later")

    @property
    def settled(self) -> bool:
        """No entity lives, and none is on its way in or to the disk."""
        return not (self.entities or self._later or self.stored.unanswered)

    def create(self, script_type: ScriptType, params: Mapping[str, Any] | None) -> Any:
        entity = self.prepare(script_type, params)
        self.start(entity)
        return entity

    def prepare(self, script_type: ScriptType, params: Mapping[str, Any] | None) -> Any:
        """A listed entity with `params` applied. `start` then runs its scripts."""
        entity_id = self.next_id()
        entity = self.entities[entity_id] = self.build(script_type, entity_id)
        if "cell" in script_type.definition.sides:
            data = entity.__dict__["cellData"] = self.cells.new_data(script_type)
            params = params and self._take_cell_data(script_type, params, data)
        if params:
            self.apply(entity, params)
        return entity

    def _take_cell_data(
        self, script_type: ScriptType, params: Mapping[str, Any], data: dict[str, Any]
    ) -> dict[str, Any]:
        """Move the cell's share of `params` into `data`, and return the rest."""
        rest = {}
        if isinstance(whole := params.get("cellData"), dict):
            # Keys that no property has stay there too, for the script to read.
            data.update({name: value for name, value in whole.items() if name not in script_type.parts})
            self._take_cell_data(script_type, {n: whole[n] for n in script_type.parts if n in whole}, data)
        for name, value in params.items():
            if name == "cellData" and isinstance(value, dict):
                continue
            if name in script_type.parts and isinstance(value, dict):
                rest[name] = self._take_cell_data(script_type.parts[name], value, data.get(name, {}))
            elif name in data and name not in script_type.own_properties:
                # The engine merges a dict into a default that is one, so the caller's dict is not shared.
                merges = type(data[name]) is dict and isinstance(value, dict)
                data[name] = {**data[name], **value} if merges else value
            else:
                rest[name] = value
        return rest

    def request_destroy(self, entity: Any, delete: bool, write: bool | None) -> None:
        if entity.isDestroyed:
            raise self.reports.failure(f"destroy: {entity!r} is already being destroyed")
        if entity.id in self.cells.awaited:
            self.reports.warning(f"destroy: {entity!r} is getting a cell, and goes once that has come")
            self.doomed[entity.id] = delete, write
        elif entity._eh_cell is not None:
            raise self.reports.failure(f"destroy: {entity!r} has a cell; call destroyCellEntity() first")
        elif self.saving.awaits_id(entity) and (delete or write or write is None):
            raise self.reports.failure(
                f"destroy: the first save of {entity!r} is under way; wait for its callback"
            )
        else:
            self.destroy(entity, delete, write)

    def destroy_if_doomed(self, entity: Any) -> None:
        if entity.id in self.doomed and not self.cells.has_or_awaits(entity):
            self.destroy(entity, *self.doomed[entity.id])

    def destroy(self, entity: Any, delete: bool = False, write: bool | None = None) -> None:
        self.doomed.pop(entity.id, None)
        self.begin_destroy(entity)
        self.saving.destroyed(entity, delete, write)
        entity._eh_destroyed()
        self.end_destroy(entity)
