"""Movement that clients make themselves, and its report to the cellapp at each tick."""

from __future__ import annotations

import math
from array import array
from itertools import count
from typing import Any, NamedTuple

from engine_host.cells.steps import facing, step_towards
from engine_host.entities.world import World


class Walk(NamedTuple):
    id: int
    goal: Any
    stride: float
    distance: float
    user_data: Any
    face: bool
    vertical: bool


class Walks:
    def __init__(self, world: World) -> None:
        self._world = world
        self._ids = count(1)
        self._walks: dict[Any, Walk] = {}
        #: The entities whose new place the server has yet to hear of, in order.
        self.unreported: dict[Any, None] = {}

    @property
    def due(self) -> float:
        return 0 if self._walks or self.unreported else math.inf

    def start(self, entity: Any, goal: Any, velocity: float, *manner: Any) -> int:
        stride = velocity / self._world.component.dispatcher.hertz
        walk = self._walks[entity] = Walk(next(self._ids), goal, stride, *manner)
        return walk.id

    def stop(self, entity: Any, only: int | None = None) -> None:
        if entity in self._walks and only in (None, self._walks[entity].id):
            del self._walks[entity]

    def run(self, tick: int) -> None:
        for entity, walk in list(self._walks.items()):
            if self._walks.get(entity) is walk:
                self._step(entity, walk)
        self.report()

    def _step(self, entity: Any, walk: Walk) -> None:
        entity._eh_view.settle(entity)
        position, direction = entity._eh_placement
        here, heading, arrived = step_towards(position, walk.goal, walk.stride, walk.distance, walk.vertical)
        position[:] = array("f", here)
        if walk.face:
            direction[:] = array("f", facing(direction, heading))
        entity._eh_on_ground = False
        entity._eh_view.moved(entity)
        self._world.notify(entity, "onMove", walk.id, walk.user_data)
        if arrived and self._walks.get(entity) is walk:
            del self._walks[entity]
            self._world.notify(entity, "onMoveOver", walk.id, walk.user_data)

    def report(self) -> None:
        moves = []
        for entity in self.unreported:
            view, (position, direction) = entity._eh_view, entity._eh_placement
            whose = view.key, view.player.id, entity.id, view.space_id
            moves.append((*whose, tuple(position), tuple(direction), entity._eh_on_ground))
        self.unreported.clear()
        if moves:
            self._world.component.send("cellapp", "cell.client_moves", moves)
