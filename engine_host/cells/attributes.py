"""The cell attributes that scripts may assign. None has `__get__`, so reading one runs no Python code."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from threading import get_ident
from typing import Any

from engine_host.cells.arguments import angles, number, point
from engine_host.entities.calls import EntityCall
from engine_host.entities.properties import ReadOnly
from engine_host.entities.reports import Mismatch

ALWAYS = 3.4028234663852886e38  # The largest 32-bit float.


@dataclass(slots=True)
class VolatileInfo:
    position: float = ALWAYS
    yaw: float = ALWAYS
    pitch: float = ALWAYS
    roll: float = ALWAYS
    optimized: bool = True


class Assignable(ReadOnly):
    """`assign(entity, value)` raises Mismatch or TypeError to refuse. That logs, or `fails`."""

    def __init__(self, name: str, assign: Callable[[Any, Any], None], fails: bool = False) -> None:
        super().__init__(name)
        self._assign = assign
        self._fails = fails

    def __set__(self, entity: Any, value: Any) -> None:
        try:
            if entity._eh_thread != get_ident() or entity.isDestroyed:
                entity._eh_reports.check_thread(f"{entity.className}.{self.name}")
                raise Mismatch("the entity is destroyed")
            self._assign(entity, value)
        except (Mismatch, TypeError, OverflowError) as error:
            failure = entity._eh_reports.failure(f"cannot set {entity.className}.{self.name}: {error}")
            if self._fails:
                raise failure from None


def _set_position(entity: Any, value: Any) -> None:
    body = entity._eh_body
    body.put(point(value), None)
    body.world.notices.settle()


def _set_direction(entity: Any, value: Any) -> None:
    entity._eh_body.put(None, angles(value))


def _set_controller(entity: Any, value: Any) -> None:
    body, controller = entity._eh_body, None
    if value is not None:
        if not (isinstance(value, EntityCall) and value._kind == "base"):
            raise Mismatch("expected the base EntityCall of a player, or None")
        player = body.world.entities.get(value.id)
        controller = None if player is None else player._eh_body
        if controller is None or controller.witness is None:
            raise Mismatch(f"entity {value.id} has no client here")
        if controller is not body and controller.witness not in body.watchers:
            raise Mismatch(f"entity {value.id} does not have it in view")
        if controller is body.controller:
            raise Mismatch(f"entity {value.id} controls it already")
    if controller is not body.controller:
        body.hand_control(controller)


def _set_volatile(entity: Any, value: Any) -> None:
    if len(value) != 4:
        raise Mismatch("expected four numbers: position, yaw, pitch and roll")
    info = entity.volatileInfo
    info.position, info.yaw, info.pitch, info.roll = map(number, value)


def _stored(name: str, convert: Callable[[Any], Any]) -> Any:
    return Assignable(name, lambda entity, value: entity.__dict__.__setitem__(name, convert(value)))


def _computed(name: str, read: Callable[[Any], Any], assign: Callable[[Any, Any], None]) -> Any:
    guard = Assignable(name, assign)
    return property(read, guard.__set__, guard.__delete__)


def _controller(entity: Any) -> Any:
    controller = entity._eh_body.controller
    return None if controller is None else controller.entity.base


def _volatile(entity: Any) -> Any:
    return entity.__dict__.setdefault("volatileInfo", VolatileInfo())


POSITION: Any = Assignable("position", _set_position, fails=True)
DIRECTION: Any = Assignable("direction", _set_direction, fails=True)
LAYER = _stored("layer", operator.index)
TOP_SPEED = _stored("topSpeed", number)
TOP_SPEED_Y = _stored("topSpeedY", number)
CONTROLLED_BY = _computed("controlledBy", _controller, _set_controller)
VOLATILE_INFO = _computed("volatileInfo", _volatile, _set_volatile)
