"""An entity as a client's scripts see it."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, Any

from engine_host.entities import vectors
from engine_host.entities.entity import Entity
from engine_host.entities.properties import ReadOnly
from engine_host.entities.reports import Mismatch

if TYPE_CHECKING:
    from engine_host.clients.view import View

POSITION, DIRECTION = 0, 1


class Vector3(vectors.Vector3):
    """A live view of an entity's position or direction."""

    __slots__ = ("_entity", "_which")
    _entity: ClientEntity
    _which: int

    @property
    def _values(self) -> array[float]:  # type: ignore[override]
        entity = self._entity
        entity._eh_view.settle(entity)
        return entity._eh_placement[self._which]

    def _changed(self) -> None:
        self._entity._eh_view.moved(self._entity)


def _placement(name: str, which: int) -> property:
    def read(entity: ClientEntity) -> Vector3:
        vector = object.__new__(Vector3)
        vector._entity, vector._which = entity, which
        return vector

    def write(entity: ClientEntity, value: Any) -> None:
        if entity._eh_is_live(name):
            try:
                read(entity)._become(entity._eh_view.world.vector.encode(value))
            except Mismatch as error:
                entity._eh_type.reports.error(f"cannot set {entity.className}.{name}: {error}")

    return property(read, write)


class ClientEntity(Entity):
    __slots__ = ("_eh_in_world", "_eh_on_ground", "_eh_placement", "_eh_view")
    _eh_in_world: bool
    _eh_on_ground: bool
    _eh_placement: tuple[array[float], array[float]]
    _eh_view: View

    base: Any = ReadOnly("base")
    cell: Any = ReadOnly("cell")
    clientapp: Any = ReadOnly("clientapp")
    spaceID: Any = ReadOnly("spaceID")
    position = _placement("position", POSITION)
    direction = _placement("direction", DIRECTION)
    velocity = 3.0

    def _eh_setup(self) -> None:
        self._eh_in_world = self._eh_on_ground = False
        self._eh_placement = array("f", (0, 0, 0)), array("f", (0, 0, 0))

    def isPlayer(self) -> bool:
        return self._eh_view.player is self

    def moveToPoint(
        self,
        destination: Any,
        velocity: float,
        distance: float,
        userData: Any,
        faceMovement: bool,
        moveVertically: bool,
        /,
    ) -> int:
        self._eh_require_live("moveToPoint")
        world = self._eh_view.world
        try:
            goal = world.vector.encode(destination)
        except Mismatch as error:
            raise world.reports.failure(f"{self.className}.moveToPoint: {error}") from None
        return world.walks.start(
            self, goal, velocity, float(distance), userData, faceMovement, moveVertically
        )

    def cancelController(self, controllerID: int | str, /) -> None:
        self._eh_require_live("cancelController")
        if controllerID != "Movement" and not isinstance(controllerID, int):
            raise self._eh_type.reports.failure('cancelController takes a controller\'s id or "Movement"')
        self._eh_view.world.walks.stop(self, controllerID if isinstance(controllerID, int) else None)
