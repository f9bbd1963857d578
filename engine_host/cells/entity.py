"""The cell part of an entity, as scripts see it."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any

from engine_host.cells import attributes
from engine_host.cells.arguments import anything, flag, integer, number, point, takes, text
from engine_host.cells.body import Body
from engine_host.cells.motion import Turn, Walk
from engine_host.cells.witness import VIEW_KEY, Witness
from engine_host.cells.zones import Trap
from engine_host.entities.calls import EntityCall
from engine_host.entities.entity import Entity
from engine_host.entities.properties import ReadOnly
from engine_host.entities.reports import Mismatch, Reports

_NO_LIMIT = -0.1  # The engine's top speed, in distance a tick, until a script sets one.


def _of_body(name: str, read: Callable[[Body], Any]) -> Any:
    guard = ReadOnly(name)
    return property(lambda entity: read(entity._eh_body), guard.__set__, guard.__delete__)


def _clients(body: Body, route: Callable[..., None]) -> Any:
    return body.world.calls.make(body.entity._eh_type, body.id, "client", route)


class CellEntity(Entity):
    __slots__ = ("_eh_body",)
    _eh_body: Body

    base: Any = ReadOnly("base")
    client: Any = ReadOnly("client")
    spaceID: Any = ReadOnly("spaceID")
    allClients = _of_body("allClients", lambda body: _clients(body, body.call_all_clients))
    otherClients = _of_body("otherClients", lambda body: _clients(body, body.call_other_clients))
    hasWitness = _of_body("hasWitness", lambda body: body.witness is not None)
    isWitnessed = _of_body("isWitnessed", lambda body: bool(body.watchers))
    isOnGround = _of_body("isOnGround", lambda body: body.on_ground)
    position = attributes.POSITION
    direction = attributes.DIRECTION
    layer = attributes.LAYER
    topSpeed = attributes.TOP_SPEED
    topSpeedY = attributes.TOP_SPEED_Y
    controlledBy = attributes.CONTROLLED_BY
    volatileInfo = attributes.VOLATILE_INFO

    def _eh_setup(self) -> None:
        world: Any = self._eh_type.world
        body = self._eh_body = Body(self, world)
        values = self.__dict__
        values["position"], values["direction"] = body.live(body.position), body.live(body.direction)
        values["base"] = values["client"] = None
        values["spaceID"] = values["layer"] = 0
        values["topSpeed"] = values["topSpeedY"] = _NO_LIMIT * world.component.dispatcher.hertz

    @property
    def _eh_reports(self) -> Reports:
        return self._eh_type.reports

    def _eh_active(self, member: str) -> Body:
        """For the calls that fail from the start of the entity's destruction, `onDestroy` included."""
        if self.isDestroyed:
            raise self._eh_reports.failure(f"{self.className}.{member}: the entity is destroyed")
        return self._eh_body

    def _eh_stride(self, speed: float) -> float:
        return number(speed / self._eh_type.world.component.dispatcher.hertz)

    def isReal(self) -> bool:
        return True

    @takes(fails=True)
    def destroy(self) -> None:
        self._eh_active("destroy").world.destroy(self)

    @takes()
    def destroySpace(self) -> None:
        self._eh_require_live("destroySpace")
        body = self._eh_body
        if body.space is None:
            self._eh_reports.error(f"destroySpace: {self!r} is in no space")
        else:
            body.world.destroy_space(body.space)

    @takes(integer, text)
    def writeToDB(self, shouldAutoLoad: int = -1, dbInterfaceName: str = "default") -> None:
        if self.base is None:
            self._eh_reports.error(f"writeToDB: {self!r} has no base, so it cannot be saved")
        elif self._eh_is_live("writeToDB"):
            self._eh_body.world.save(self, "base.save", shouldAutoLoad)

    @takes(anything, point, point)
    def teleport(self, nearbyMBRef: Any, position: Sequence[float], direction: Sequence[float]) -> None:
        body = self._eh_active("teleport")
        world = body.world
        if body.space is None or not body.space.is_open:
            raise world.reports.failure(f"teleport: the space of {self!r} is gone")
        known = isinstance(nearbyMBRef, CellEntity | EntityCall)
        near = world.entities.get(nearbyMBRef.id) if known else None
        space = None if near is None else near._eh_body.space
        if nearbyMBRef is None or (space is not None and space.is_open):
            world.teleport(body, near, position, direction)
        else:
            cause = (
                f"{nearbyMBRef!r} is in no space" if known else "it takes an entity, an EntityCall or None"
            )
            world.reports.error(f"teleport of {self!r} failed: {cause}")
            world.notices.tell(self, "onTeleportFailure")

    def entitiesInRange(
        self, radius: Any = None, entityType: Any = None, position: Any = None, /
    ) -> list[Any]:
        if self._eh_thread != get_ident():
            self._eh_require_live("entitiesInRange")
        body = self._eh_body
        try:
            reach = number(radius)
            x, y, z = (body.x, body.y, body.z) if position is None else point(position)
            name = None if entityType is None else text(entityType)
        except (Mismatch, TypeError, OverflowError) as error:
            raise self._eh_reports.failure(
                f"entitiesInRange(radius[, entityType[, position]]): {error}"
            ) from None
        if body.placed is None:  # In `__init__` the engine finds no other entity.
            found = [self] if max(abs(body.x - x), abs(body.z - z)) <= reach else []
        else:
            found = body.placed.grid.within(*array("f", (x - reach, x + reach, z - reach, z + reach)))
        if body.world.uses_y:
            found = [each for each in found if abs(each._eh_body.y - y) <= reach]
        if name is not None:
            wanted = body.world.script_types.get(name)
            found = [each for each in found if each._eh_type is wanted]
        return found

    @takes(number, number, integer)
    def addProximity(self, rangeXZ: float, rangeY: float, userArg: int) -> int:
        body = self._eh_active("addProximity")
        world = body.world
        if rangeXZ <= 0 or (world.uses_y and rangeY <= 0):
            cause = "its range must be above 0"
        elif not world.component.settings.coordinate_system:
            cause = "cellapp/coordinate_system/enable is false"
        elif body.placed is None:
            cause = "it is not in its space until `__init__` has returned; add the trap from a timer"
        else:
            trap_id = body.next_controller_id()
            trap = body.own_zones[trap_id] = Trap(body, rangeXZ, rangeY, trap_id, userArg)
            body.install(trap)
            world.notices.settle()
            return trap_id
        world.reports.error(f"addProximity of {self!r} failed: {cause}")
        return 0

    @takes(anything, fails=True)
    def cancelController(self, controllerID: Any) -> None:
        body = self._eh_body
        if controllerID != "Movement" and not isinstance(controllerID, int):
            raise self._eh_reports.failure('cancelController takes a controller\'s id or "Movement"')
        if body.motion is not None and controllerID in ("Movement", body.motion.id):
            body.world.motions.stop(body)
        elif controllerID != VIEW_KEY and controllerID in body.own_zones:
            body.own_zones.pop(controllerID).uninstall()

    @takes(point, number, number, anything, flag, flag)
    def moveToPoint(
        self, destination: Any, velocity: float, distance: float, userData: Any, face: bool, vertical: bool
    ) -> int:
        body, stride = self._eh_active("moveToPoint"), self._eh_stride(velocity)
        return body.world.motions.start(Walk(body, stride, userData, destination, distance, face, vertical))

    @takes(
        integer, number, number, anything, flag, flag, lambda at: at if at is None else point(at), fails=True
    )
    def moveToEntity(
        self,
        destEntityID: int,
        velocity: float,
        distance: float,
        userData: Any,
        face: bool,
        vertical: bool,
        offsetPos: Sequence[float] | None = None,
    ) -> int:
        body, offset = self._eh_active("moveToEntity"), offsetPos or (0.0, 0.0, 0.0)
        walk = Walk(body, self._eh_stride(velocity), userData, offset, distance, face, vertical, destEntityID)
        return body.world.motions.start(walk)

    @takes(number, number, anything)
    def addYawRotator(self, targetYaw: float, velocity: float, userData: Any) -> int:
        body = self._eh_active("addYawRotator")
        return body.world.motions.start(Turn(body, self._eh_stride(velocity), userData, targetYaw))

    @takes(text, number)
    def accelerate(self, accelerateType: str, acceleration: float) -> float:
        motion = self._eh_active("accelerate").motion
        if accelerateType not in (Walk.kind, Turn.kind):
            self._eh_reports.error(f'accelerate takes "{Walk.kind}" or "{Turn.kind}"')
        if motion is None or motion.kind != accelerateType:
            return 0.0
        motion.stride = number(motion.stride + self._eh_stride(acceleration))
        return number(motion.stride * self._eh_type.world.component.dispatcher.hertz)

    @takes()
    def canNavigate(self) -> bool:
        self._eh_body.world.mention_navmesh()
        return False

    @takes(point, number, number, number, number, flag, integer, anything)
    def navigate(
        self,
        destination: Any,
        velocity: float,
        distance: float,
        maxMoveDistance: float,
        maxSearchDistance: float,
        face: bool,
        layer: int,
        userData: Any,
    ) -> int:
        self._eh_active("navigate").world.mention_navmesh()
        return 0

    @takes(point, number, integer)
    def navigatePathPoints(self, destination: Any, maxSearchDistance: float, layer: int) -> list[Any]:
        self._eh_body.world.mention_navmesh()
        return []

    @takes(point, number, integer, integer)
    def getRandomPoints(self, centerPos: Any, maxRadius: float, maxPoints: int, layer: int) -> list[Any]:
        self._eh_body.world.mention_navmesh()
        return []

    def _eh_witness(self, member: str) -> Witness:
        witness = self._eh_active(member).witness
        if witness is None:
            raise self._eh_reports.failure(f"{member}: {self!r} has no client")
        return witness

    @takes(number, number)
    def setViewRadius(self, radius: float, hyst: float) -> int:
        body = self._eh_body
        if body.witness is None:
            self._eh_reports.error(f"setViewRadius: {self!r} has no client")
            return -1
        body.witness.resize(radius, max(hyst, 0.0))
        body.world.notices.settle()
        return 1

    def getViewRadius(self) -> float:
        witness = self._eh_body.witness
        return 0.0 if witness is None else witness.reach

    def getViewHystArea(self) -> float:
        witness = self._eh_body.witness
        return 0.0 if witness is None else witness.margin

    @takes(flag, fails=True)
    def entitiesInView(self, pending: bool = False) -> list[Any]:
        # Classic lists the entities that the client has yet to hear of, whatever `pending` says.
        return [body.entity for body in self._eh_witness("entitiesInView").inside]

    @takes()
    def getWitnesses(self) -> tuple[Any, ...]:
        return tuple(witness.owner.entity for witness, told in self._eh_body.watchers.items() if told)

    @takes(integer)
    def clientEntity(self, destID: int) -> Any:
        body = self._eh_active("clientEntity")
        other = body.world.entities.get(destID)
        if other is None or other is self:
            raise self._eh_reports.failure(f"clientEntity takes the id of another cell entity, not {destID}")
        return body.world.calls.make(other._eh_type, destID, "client", body.call_seen_entity)

    @takes()
    def debugView(self) -> None:
        body = self._eh_body
        say, witness = body.world.component.log.info, body.witness
        if witness is None:
            say(f"{self!r} has no client, and so no view")
            return
        say(f"{self!r} sees {len(witness.inside)} within {witness.reach:g} + {witness.margin:g}")
        for other in witness.inside:
            distance = math.dist(body.position, other.position)
            state = "seen" if other.watchers[witness] else "pending"
            say(f"  {other.entity!r} at {tuple(other.position)}, {distance:.1f} away, {state}")


class SpaceEntity(CellEntity):
    """`KBEngine.Space`, which on the cell adds nothing."""

    __slots__ = ()
