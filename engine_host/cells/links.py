"""The messages that a cell gets from its base, and from clients."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from engine_host.cells.arguments import point
from engine_host.cells.body import Body
from engine_host.cells.world import CellWorld
from engine_host.entities.reports import Mismatch

_LEAST_LIMIT = 0.01  # A lower top speed, in distance a tick, is no limit.


class BaseLink:
    def __init__(self, world: CellWorld, shutting_down: Callable[[], bool]) -> None:
        self._world = world
        self._shutting_down = shutting_down
        handle = world.component.handle
        handle("cell.create", self._on_create)
        handle("entity.call_base", self._on_call_base)
        handle("entity.call_client", self._on_call_client)
        handle("cell.destroy", self._if_live(world.destroy))
        handle("cell.fetch", self._if_live(lambda entity: world.save(entity, "base.cell_data")))
        handle("cell.get_witness", self._if_live(self._get_witness))
        handle("cell.lose_witness", self._if_live(self._lose_witness))

    def _if_live(self, handler: Callable[..., None]) -> Callable[..., None]:
        """A message may cross the news that its cell is gone."""

        def on_message(sender: str, entity_id: int, *values: Any) -> None:
            if (entity := self._world.entities.get(entity_id)) is not None:
                handler(entity, *values)

        return on_message

    def _refusal(self, near_id: int | None) -> str:
        if self._shutting_down():
            return "the cellapp is shutting down"
        if near_id is not None and near_id not in self._world.entities:
            return f"entity {near_id}, whose space it was to join, has no cell"
        return ""

    def _on_create(
        self, sender: str, name: str, entity_id: int, near_id: int | None, wire: Any, has_client: bool
    ) -> None:
        world = self._world
        refusal = self._refusal(near_id)
        try:
            position, direction = point(wire.pop("position")), point(wire.pop("direction"))
        except Mismatch as error:
            refusal = f"its position or direction is unusable: {error}"
        if refusal:
            world.reports.error(f"{name} {entity_id} cannot get a cell: {refusal}")
            world.component.send(sender, "base.cell_failed", entity_id)
            return
        space = world.new_space(entity_id) if near_id is None else world.entities[near_id]._eh_body.space
        world.unannounced.add(entity_id)
        # The engine tells the base before the scripts run, except of a new space.
        if near_id is not None:
            world.announce(entity_id)
        script_type = world.script_types[name]
        body = world.prepare(script_type, entity_id, space, script_type.decode_state(wire, "cell"))
        entity = body.entity
        entity.__dict__["base"] = world.calls.make(script_type, entity_id, "base")
        body.put(position, direction, 0.0)
        if has_client:
            world.add_witness(body)
        world.notices.tell(entity, "onEnterSpace")
        if not entity.isDestroyed:
            world.start(entity)
            world.place(body)
            world.greet_witness(body)
        world.announce(entity_id)

    def _get_witness(self, entity: Any, target: str, key: Any) -> None:
        world, body = self._world, entity._eh_body
        witness = body.witness
        greeted = witness is not None and witness.address is None  # When its cell was made.
        if witness is None:
            witness = world.add_witness(body)
        elif not greeted:
            witness.start_again()
        witness.address = target, key
        witness.flush()
        world.feed.wake({witness: False})
        if not greeted:
            world.greet_witness(body)

    def _lose_witness(self, entity: Any) -> None:
        if entity._eh_body.witness is not None:
            self._world.drop_witness(entity._eh_body)
            self._world.notices.tell(entity, "onLoseWitness")

    def _on_call_base(self, sender: str, *call: Any) -> None:
        self._world.calls.route("base")(*call)

    def _on_call_client(self, sender: str, entity_id: int, *call: Any) -> None:
        entity = self._world.entities.get(entity_id)
        if entity is None:
            self._world.reports.error(f"the call of {call[1]} is dropped: entity {entity_id} has no cell")
        else:
            entity._eh_body.call_client(entity_id, *call)


class ClientLink:
    def __init__(self, world: CellWorld) -> None:
        self._world = world
        world.component.handle("cell.client_call", self._on_call)
        world.component.handle("cell.client_moves", self._on_moves)

    def _player(self, sender: str, key: Any, player_id: int) -> Body | None:
        """The player's body, if this is its present client and not one that has been replaced."""
        player = self._world.entities.get(player_id)
        witness = None if player is None else player._eh_body.witness
        return witness.owner if witness is not None and witness.address == (sender, key) else None

    def _on_call(
        self, sender: str, key: Any, player_id: int, entity_id: int, part: str, name: str, wire: list[Any]
    ) -> None:
        if self._player(sender, key, player_id) is None:
            return
        entity = self._world.entities.get(entity_id)
        if entity is None:
            self._world.reports.warning(f"a client's call of {name} is dropped: {entity_id} has no cell")
        else:
            self._world.call_method(entity, part, name, wire, client=player_id)

    def _on_moves(self, sender: str, moves: list[Any]) -> None:
        world = self._world
        tick = world.component.dispatcher.tick
        for key, player_id, entity_id, space_id, position, direction, on_ground in moves:
            player, entity = self._player(sender, key, player_id), world.entities.get(entity_id)
            if player is None or entity is None or entity.spaceID != space_id:
                continue
            body = entity._eh_body
            # A move made in the tick of a teleport was made before the client heard of it.
            if body.controller is not player or body.put_at == tick:
                continue
            try:
                position, direction = point(position), point(direction)
            except Mismatch as error:
                world.reports.error(f"a client's move of {entity!r} is refused: {error}")
                continue
            body.on_ground = bool(on_ground)
            body.turn(direction)
            if self._too_fast(body, *position):
                body.overrule(moved=True, turned=False)
            else:
                body.move(position)
                world.notices.settle()

    def _too_fast(self, body: Body, x: float, y: float, z: float) -> bool:
        hertz = self._world.component.dispatcher.hertz
        flat, upward = body.entity.topSpeed / hertz, body.entity.topSpeedY / hertz
        return bool(
            _LEAST_LIMIT < flat < math.hypot(x - body.x, z - body.z) or _LEAST_LIMIT < upward < y - body.y
        )
