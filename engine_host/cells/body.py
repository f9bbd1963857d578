"""Everything spatial about one cell entity. None of it runs a script: callers settle the notices."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from threading import get_ident
from typing import TYPE_CHECKING, Any

from engine_host.cells.arguments import LIMIT
from engine_host.cells.events import CALL, CONTROL, PLACE
from engine_host.entities import vectors

if TYPE_CHECKING:
    from engine_host.cells.motion import Motion
    from engine_host.cells.space import Space
    from engine_host.cells.witness import Witness
    from engine_host.cells.world import CellWorld
    from engine_host.cells.zones import Zone

_LEAST_STEP = 0.0004  # The engine ignores a shorter move.
_ORIGIN = array("f", (0.0, 0.0, 0.0))


class Vector3(vectors.Vector3):
    """An entity's `position` or `direction`: changing it in place moves or turns the entity."""

    __slots__ = ("_body",)
    _body: Body

    def _changed(self) -> None:
        body, wanted = self._body, self._values[:]
        is_position = self._values is body.position
        # Back to what the rest of the world knows, in case the change is refused.
        self._values[:] = array("f", (body.x, body.y, body.z) if is_position else body.angles)
        reports = body.world.reports
        if get_ident() != reports.thread:
            reports.check_thread("an entity's position or direction")
        if not math.hypot(*wanted) <= LIMIT:
            raise reports.failure(f"{body.entity!r}: {tuple(wanted)} is no position or direction")
        if body.entity.isDestroyed:
            return
        if is_position:
            body.put(wanted, None, least=0.0)
        else:
            body.put(None, wanted)
        body.world.notices.settle()


class Body:
    __slots__ = (
        *("entity", "id", "visible", "world"),
        *("angles", "direction", "on_ground", "position", "x", "y", "z"),
        *("column", "placed", "points", "row", "slot", "space", "zones"),
        *("controller", "put_at", "unseen_timer", "watchers", "witness"),
        *("last_controller_id", "motion", "own_zones"),
    )
    # Its entry in the grid.
    column: int
    row: int
    points: array[float]
    slot: int

    def __init__(self, entity: Any, world: CellWorld) -> None:
        self.entity = entity
        self.id: int = entity.id
        self.world = world
        self.visible = "client" in entity._eh_type.definition.sides
        self.position, self.direction = _ORIGIN[:], _ORIGIN[:]
        self.x = self.y = self.z = 0.0
        self.angles: Sequence[float] = (0.0, 0.0, 0.0)
        self.on_ground = False
        self.space: Space | None = None
        self.placed: Space | None = None  # Its space, once ranges there can find it.
        self.zones: dict[Zone, None] = {}  # Those that it is inside.
        self.own_zones: dict[int, Zone] = {}  # Traps by their controller id; the view is 0.
        self.watchers: dict[Witness, bool] = {}  # Who has it in view, and whether their client knows yet.
        self.witness: Witness | None = None
        self.controller: Body | None = None  # Whose client drives it.
        self.put_at = -1  # The last tick at which that client was overruled.
        self.unseen_timer = 0
        self.motion: Motion | None = None
        self.last_controller_id = 0

    def live(self, values: array[float]) -> Vector3:
        vector = object.__new__(Vector3)
        vector._values, vector._body = values, self
        return vector

    def next_controller_id(self) -> int:
        self.last_controller_id += 1
        return self.last_controller_id

    def place(self) -> None:
        """Join the ranges of its space."""
        space = self.space
        if space is not None and self.placed is None:
            self.placed = space
            space.grid.add(self)
            self._enter_zones(space)
            for zone in self.own_zones.values():
                self.install(zone)

    def install(self, zone: Zone) -> None:
        if self.placed is not None and zone.reach > 0:
            zone.install(self.placed)

    def unplace(self) -> None:
        space, self.placed = self.placed, None
        if space is not None:
            for zone in self.own_zones.values():
                zone.uninstall()
            space.grid.remove(self)
            for zone in list(self.zones):
                zone.release(self)

    def _enter_zones(self, space: Space) -> None:
        if space.traps.levels:
            space.traps.admit(self)
        if self.visible and space.views.levels:
            space.views.admit(self)

    def move(self, position: Sequence[float], least: float = _LEAST_STEP) -> bool:
        """Go to a point that has been checked. False if that is less than `least` away."""
        values = self.position
        if math.dist(position, values) < least:
            return False
        values[0], values[1], values[2] = position
        old_y = self.y
        self.x, self.y, self.z = x, y, z = values.tolist()
        if self.watchers:
            self.world.feed.note_move(self)
        space = self.placed
        if space is not None:
            space.grid.moved(self)
            climbed = self.world.uses_y and y != old_y
            if self.zones:
                for zone in [
                    each
                    for each in self.zones
                    if climbed or not (each.west <= x <= each.east and each.south <= z <= each.north)
                ]:
                    zone.check(self)
            self._enter_zones(space)
            for zone in self.own_zones.values():
                zone.follow(climbed)
        return True

    def turn(self, direction: Sequence[float]) -> bool:
        values = self.direction
        values[0], values[1], values[2] = direction
        before, self.angles = self.angles, tuple(values)
        if self.angles == before:
            return False
        if self.watchers:
            self.world.feed.note_move(self)
        return True

    def put(
        self, position: Sequence[float] | None, direction: Sequence[float] | None, least: float = _LEAST_STEP
    ) -> None:
        """A move or turn that the server decided, which the client that drives the entity must follow."""
        moved = position is not None and self.move(position, least)
        turned = direction is not None and self.turn(direction)
        if position is not None:
            self.on_ground = False
        if self.controller is not None or self.witness is not None:
            self.overrule(moved, turned)

    def overrule(self, moved: bool, turned: bool) -> None:
        if not (moved or turned):
            return
        if moved:
            self.put_at = self.world.component.dispatcher.tick
        event = PLACE, self.id, (self.x, self.y, self.z) if moved else None, self.angles if turned else None
        if self.witness is not None:
            self.witness.send(event)
        if self.controller is not self and (driver := self.driver()) is not None:
            driver.send(event)

    def driver(self) -> Witness | None:
        """The witness whose client drives it, once that client knows the entity."""
        witness = self.controller and self.controller.witness
        return witness if witness and (self.controller is self or self.watchers.get(witness)) else None

    def hand_control(self, controller: Body | None) -> None:
        if (driver := self.driver()) is not None:
            driver.send((CONTROL, self.id, False))
        if self.controller is None:
            self.world.motions.stop(self)
        self.controller = controller
        if (driver := self.driver()) is not None:
            if self in self.world.feed.moved:  # From now on that client is sent none of its moves.
                self.overrule(moved=True, turned=True)
            driver.send((CONTROL, self.id, True))

    def broadcast(self, event: tuple[Any, ...]) -> None:
        """Queue an event for the other clients that see the entity."""
        if self.watchers:
            for witness, told in self.watchers.items():
                if told:
                    witness.events.append(event)
            self.world.feed.wake(self.watchers)

    def call_client(self, *call: Any) -> None:
        if self.witness is not None:
            self.witness.send((CALL, *call))
        else:
            self.world.reports.error(f"the call of {call[2]} is dropped: {self.entity!r} has no client")

    def call_other_clients(self, *call: Any) -> None:
        if not self.entity.isDestroyed:
            self.broadcast((CALL, *call))

    def call_all_clients(self, *call: Any) -> None:
        self.call_other_clients(*call)
        if self.witness is not None and not self.entity.isDestroyed:
            self.call_client(*call)

    def call_seen_entity(self, entity_id: int, part: str, name: str, wire: list[Any]) -> None:
        other = self.world.entities.get(entity_id)
        if other is None or self.witness is None or not other._eh_body.watchers.get(self.witness):
            raise self.world.reports.failure(
                f"clientEntity({entity_id}).{name}: the client of {self.entity!r} does not see that entity"
            )
        self.call_client(entity_id, part, name, wire)
