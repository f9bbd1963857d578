"""What one connection knows of the world: its player, the entities in view, and the space."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from engine_host.cells.events import MOVE, Event
from engine_host.entities.entity import EntityComponent
from engine_host.entities.reports import Mismatch

if TYPE_CHECKING:
    from engine_host.clients.client_world import ClientWorld

_MOVE_BODY = struct.Struct(MOVE.format.replace("i", "", 1))


@lru_cache(maxsize=512)
def _splitter(records: int) -> Callable[[bytes], tuple[Any, ...]]:
    """Cuts that many MOVE records into each one's id and the bytes after it."""
    return struct.Struct("<" + f"i{_MOVE_BODY.size}s" * records).unpack


class View:
    def __init__(self, world: ClientWorld, key: int, owner: Any) -> None:
        self.world = world
        self.key = key
        self.entities: dict[int, Any] = {}
        self.player: Any = None
        self.space_id = 0
        self.space_data: dict[str, str] = {}
        self._owner = owner
        self._controlled: set[int] = set()
        # A crowd's moves far outnumber the reads of a position, so each stays packed until it is read.
        self._moves: dict[int, bytes] = {}

    def apply(self, player: int, events: list[tuple[Any, ...]]) -> None:
        for event in events:
            # A script may disconnect at any callback, and a former player's cell may still be sending.
            if self.player is None or self.player.id != player:
                return
            _HANDLERS[event[0]](self, *event[1:])

    def settle(self, entity: Any) -> None:
        """Bring the entity's placement up to date."""
        if entity.id in self._moves and not entity.isDestroyed:
            *numbers, entity._eh_on_ground = _MOVE_BODY.unpack(self._moves.pop(entity.id))
            entity._eh_placement = array("f", numbers[:3]), array("f", numbers[3:])

    def moved(self, entity: Any) -> None:
        if entity.id in self._controlled and self.space_id and not entity.isDestroyed:
            self.world.walks.unreported[entity] = None

    def set_player(self, entity_id: int, type_name: str, state: dict[str, Any]) -> None:
        former = self.player
        if former is not None:
            if former._eh_in_world:
                self._leave_space()
                self.world.notify(former, "onLeaveWorld")
            self._remove(former)
        if self.key in self.world.connections:
            player = self.player = self._build(entity_id, type_name, state)
            player.__dict__["base"] = self.world.calls.make(
                player._eh_type, entity_id, "base", self._call_base
            )
            self.world.start(player)
            self._announce_values(player, "base")

    def close(self) -> None:
        """The connection has ended. As in the engine, no script is told."""
        for entity in list(self.entities.values()):
            self._remove(entity)
        self.player = None

    def _call_base(self, *call: Any) -> None:
        self.world.component.send("baseapp", "proxy.call", self.key, *call)

    def _call_cell(self, *call: Any) -> None:
        if self.player is not None:
            self.world.component.send("cellapp", "cell.client_call", self.key, self.player.id, *call)

    def _build(self, entity_id: int, type_name: str, state: dict[str, Any]) -> Any:
        script_type = self.world.script_types[type_name]
        entity = self.entities[entity_id] = self.world.build(script_type, entity_id)
        entity._eh_view = self
        entity.__dict__.update(base=None, cell=None, clientapp=self._owner, spaceID=self.space_id)
        self.world.apply(entity, script_type.decode_state(state, "client"))
        return entity

    def _remove(self, entity: Any) -> None:
        if entity.isDestroyed:
            return
        self.settle(entity)
        self._release(entity)
        del self.entities[entity.id]
        entity.__dict__["isDestroyed"] = True
        self.world.end_destroy(entity)

    def _release(self, entity: Any) -> None:
        self._controlled.discard(entity.id)
        self.world.walks.stop(entity)
        self.world.walks.unreported.pop(entity, None)

    def _announce_values(self, entity: Any, side: str) -> None:
        """Call `set_<name>` for one side's properties, with the value that each has now."""
        for name, declared in entity._eh_type.own_properties.items():
            if declared.definition.side == side and not entity.isDestroyed:
                self._announce(entity, name, entity.__dict__[name])

    def _announce(self, holder: Any, name: str, old: Any) -> None:
        if (callback := getattr(holder, "set_" + name, None)) is not None:
            self.world.component.invoke(callback, old)

    def _enter_world(
        self, entity_id: int, type_name: str, state: Any, position: Any, direction: Any, on_ground: bool
    ) -> None:
        world, is_player = self.world, entity_id == self.player.id
        if is_player:
            entity = self.player
            if entity._eh_in_world:
                self._leave_world(entity_id)
            world.apply(entity, entity._eh_type.decode_state(state, "client"))
            self._controlled.add(entity_id)
        else:
            entity = self._build(entity_id, type_name, state)
        entity.__dict__["cell"] = world.calls.make(entity._eh_type, entity_id, "cell", self._call_cell)
        entity._eh_placement = array("f", position), array("f", direction)
        entity._eh_on_ground = on_ground
        if is_player:
            entity.__class__ = world.player_class(entity._eh_type)
            world.notify(entity, "onBecomePlayer")
        else:
            world.start(entity)
        entity._eh_in_world = True
        world.notify(entity, "onEnterWorld")
        self._announce_values(entity, "cell")

    def _leave_world(self, entity_id: int) -> None:
        entity = self.entities.get(entity_id)
        if entity is None or not entity._eh_in_world:
            return
        if entity is self.player:
            self.world.notify(entity, "onBecomeNonPlayer")
            entity.__class__ = entity._eh_type.cls
        entity._eh_in_world = False
        self.world.notify(entity, "onLeaveWorld")
        if entity is self.player:
            self._leave_space()
            self._release(entity)
            entity.__dict__["cell"] = None
        else:
            self._remove(entity)

    def _enter_space(self, player: int, space_id: int, space_data: dict[str, str]) -> None:
        self.space_id = self.player.__dict__["spaceID"] = space_id
        self.space_data = dict(space_data)
        self.world.notify(self.player, "onEnterSpace")

    def _on_leave_space(self, player: int) -> None:
        self.world.walks.stop(self.player)
        self.world.notify(self.player, "onLeaveSpace")
        self._leave_space()

    def _leave_space(self) -> None:
        for entity in list(self.entities.values()):
            if entity is not self.player and not entity.isDestroyed:
                self.world.notify(entity, "onLeaveWorld")
                for part in entity._eh_parts:
                    self.world.tell(part, "onDetached", entity)
                self._remove(entity)
        self.space_id, self.space_data = 0, {}
        if self.player is not None:
            self.player.__dict__["spaceID"] = 0

    def _holder(self, entity_id: int, part: str) -> Any:
        """The entity or its component. None if this client does not have it."""
        entity = self.entities.get(entity_id)
        if entity is None or not part:
            return entity
        holder = entity.__dict__.get(part)
        return holder if isinstance(holder, EntityComponent) else None

    def _on_property(self, entity_id: int, part: str, name: str, wire: Any) -> None:
        if (holder := self._holder(entity_id, part)) is None:
            return
        values, kind = holder.__dict__, holder._eh_type.own_properties[name].type
        try:
            old, values[name] = values[name], wire if kind.plain else kind.decode(wire)
        except Mismatch as error:
            self.world.reports.error(f"{holder.className}.{name} keeps its old value: {error}")
        else:
            self._announce(holder, name, old)

    def _on_call(self, entity_id: int, part: str, name: str, wire: list[Any]) -> None:
        if self._holder(entity_id, part) is not None:
            self.world.call_method(self.entities[entity_id], part, name, wire)

    def _on_moves(self, moves: bytes) -> None:
        fields = iter(_splitter(len(moves) // MOVE.size)(moves))
        self._moves.update(zip(fields, fields, strict=False))

    def _on_place(self, entity_id: int, *placement: Any) -> None:
        if (entity := self.entities.get(entity_id)) is not None:
            self.settle(entity)
            for values, new in zip(entity._eh_placement, placement, strict=True):
                if new is not None:
                    values[:] = array("f", new)

    def _on_space_data(self, space_id: int, key: str, value: str | None) -> None:
        if value is None:
            self.space_data.pop(key, None)
        else:
            self.space_data[key] = value

    def _on_control(self, entity_id: int, controlled: bool) -> None:
        if (entity := self.entities.get(entity_id)) is None:
            return
        if controlled:
            self._controlled.add(entity_id)
        else:
            self._release(entity)
        # For the player the engine's flag means the opposite: that someone else moves it.
        self.world.notify(entity, "onControlled", controlled != (entity is self.player))


_HANDLERS: dict[int, Callable[..., None]] = {
    Event.ENTER_WORLD: View._enter_world,
    Event.LEAVE_WORLD: View._leave_world,
    Event.ENTER_SPACE: View._enter_space,
    Event.LEAVE_SPACE: View._on_leave_space,
    Event.PROPERTY: View._on_property,
    Event.CALL: View._on_call,
    Event.MOVES: View._on_moves,
    Event.PLACE: View._on_place,
    Event.SPACE_DATA: View._on_space_data,
    Event.CONTROL: View._on_control,
}
