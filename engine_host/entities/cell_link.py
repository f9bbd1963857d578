"""The base's half of the messages that give an entity a cell, and take it away."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host.entities.reports import Mismatch
from engine_host.entities.script_type import ScriptType, Select

if TYPE_CHECKING:
    from engine_host.entities.base_world import BaseWorld

PLACEMENT = ("position", "direction")


class CellLink:
    def __init__(self, world: BaseWorld) -> None:
        self.world = world
        self.awaited: set[int] = set()
        self._vector = world.types.scalar("VECTOR3")
        handle = world.component.handle
        handle("base.got_cell", self._on_got_cell)
        handle("base.cell_failed", self._on_failed)
        handle("base.lost_cell", self._on_lost_cell)
        handle("entity.call_cell", self._on_call_cell)

    def new_data(self, script_type: ScriptType) -> dict[str, Any]:
        return {**script_type.default_state("cell"), **dict.fromkeys(PLACEMENT, (0.0, 0.0, 0.0))}

    def encode_data(
        self, entity: Any, select: Select | None = None, faults: list[str] | None = None
    ) -> dict[str, Any]:
        data = entity.__dict__.get("cellData", {})
        wire: dict[str, Any] = entity._eh_type.encode_state(data, "cell", select, faults)
        for name in PLACEMENT:
            try:
                wire[name] = self._vector.encode(data.get(name, (0, 0, 0)))
            except Mismatch as error:
                self.world.reports.error(f"{entity.className}.cellData[{name!r}]: {error}")
                wire[name] = (0.0, 0.0, 0.0)
        return wire

    def install_data(self, entity: Any, wire: dict[str, Any], faults: list[str] | None = None) -> None:
        """Set `cellData` from a cell or a stored row. What that lacks has its default."""
        script_type = entity._eh_type
        data = self.new_data(script_type)
        for name, value in script_type.decode_state(wire, "cell", faults).items():
            if name in script_type.parts:
                data.get(name, {}).update(value)
            else:
                data[name] = self._vector.decode(value) if name in PLACEMENT else value
        entity.__dict__["cellData"] = data

    def has_or_awaits(self, entity: Any) -> bool:
        return entity._eh_cell is not None or entity.id in self.awaited

    def create(self, entity: Any, near: int | None) -> None:
        """Ask for a cell in the space of the cell entity `near`, or in a new space."""
        component, reports = self.world.component, self.world.reports
        if entity.isDestroyed:
            raise reports.failure(f"{entity!r} is being destroyed, so it cannot get a cell")
        if self.has_or_awaits(entity):
            raise reports.failure(f"{entity!r} already has a cell, or is getting one")
        self.awaited.add(entity.id)
        has_part = "cell" in entity._eh_type.definition.sides
        if has_part and component.reaches("cellapp"):
            data, has_client = self.encode_data(entity), entity._eh_client is not None
            component.send("cellapp", "cell.create", entity.className, entity.id, near, data, has_client)
        else:
            cause = "no cellapp is running" if has_part else f"there is no cell/{entity.className}.py"
            reports.error(f"{entity!r} cannot get a cell: {cause}")
            component.send("baseapp", "base.cell_failed", entity.id)

    def destroy(self, entity: Any) -> None:
        if entity._eh_cell is None:
            raise self.world.reports.failure(f"destroyCellEntity: {entity!r} has no cell")
        self.world.component.send("cellapp", "cell.destroy", entity.id)

    def _on_got_cell(self, sender: str, entity_id: int) -> None:
        world = self.world
        self.awaited.discard(entity_id)
        entity = world.entities.get(entity_id)
        if entity is None:
            world.component.send("cellapp", "cell.destroy", entity_id)
            return
        entity.__dict__.pop("cellData", None)
        entity._eh_cell = world.calls.make(entity._eh_type, entity_id, "cell")
        entity._eh_got_cell()
        world.notify(entity, "onGetCell")
        if entity_id in world.doomed:
            self.destroy(entity)

    def _on_failed(self, sender: str, entity_id: int) -> None:
        self.awaited.discard(entity_id)
        if (entity := self.world.entities.get(entity_id)) is not None:
            self.world.notify(entity, "onCreateCellFailure")
            self.world.destroy_if_doomed(entity)

    def _on_lost_cell(self, sender: str, entity_id: int, wire: dict[str, Any]) -> None:
        self.awaited.discard(entity_id)
        if (entity := self.world.entities.get(entity_id)) is not None:
            self.install_data(entity, wire)
            entity._eh_cell = None
            self.world.notify(entity, "onLoseCell")
            self.world.saving.cell_lost(entity)
            self.world.destroy_if_doomed(entity)

    def _on_call_cell(self, sender: str, entity_id: int, part: str, name: str, wire: list[Any]) -> None:
        entity = self.world.entities.get(entity_id)
        if entity is None or entity._eh_cell is None:
            self.world.reports.error(f"the call of {name} is dropped: entity {entity_id} has no cell")
        else:
            self.world.component.send("cellapp", "entity.call", entity_id, part, name, wire)
