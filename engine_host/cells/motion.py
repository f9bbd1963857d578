"""Movement and turn controllers. An entity has at most one, and only those that run cost anything."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from engine_host.cells.body import Body
from engine_host.cells.steps import facing, step_towards, turn_towards

MAX_ROUNDS = 100


@dataclass(eq=False, slots=True)
class Motion:
    kind: ClassVar[str]  # Its name in `accelerate`.
    body: Body
    stride: float  # A tick's worth.
    user_data: Any
    id: int = field(init=False, default=0)

    def step(self) -> None:
        raise NotImplementedError

    def finish(self, callback: str) -> None:
        """Does nothing if a callback has since cancelled or replaced it, or destroyed the entity."""
        body = self.body
        if body.motion is self:
            body.world.motions.stop(body)
            body.world.notices.tell(body.entity, callback, self.id, self.user_data)


@dataclass(eq=False, slots=True)
class Walk(Motion):
    kind = "Movement"
    goal: Sequence[float]  # With a target, the offset from it.
    distance: float
    face: bool
    vertical: bool
    target: int | None = None

    def step(self) -> None:
        body, goal = self.body, self.goal
        world = body.world
        if self.target is not None:
            target = world.entities.get(self.target)
            if target is None:
                self.finish("onMoveFailure")
                return
            other = target._eh_body
            goal = other.x + goal[0], other.y + goal[1], other.z + goal[2]
        here = body.x, body.y, body.z
        position, heading, arrived = step_towards(here, goal, self.stride, self.distance, self.vertical)
        # No step is too short to take, or a slow walk would never end.
        body.put(position, facing(body.angles, heading) if self.face else None, math.ulp(0))
        world.notices.settle()
        if body.motion is self:
            world.notices.tell(body.entity, "onMove", self.id, self.user_data)
            if arrived:
                self.finish("onMoveOver")


@dataclass(eq=False, slots=True)
class Turn(Motion):
    kind = "Turn"
    goal: float

    def step(self) -> None:
        roll, pitch, yaw = self.body.angles
        yaw, finished = turn_towards(yaw, self.goal, self.stride)
        self.body.put(None, (roll, pitch, yaw))
        if finished:
            self.finish("onTurn")


class Motions:
    def __init__(self) -> None:
        self.due = math.inf
        self._running: dict[Motion, None] = {}
        self._started: list[Motion] | None = None  # During a tick, those that its callbacks start.

    def start(self, motion: Motion) -> int:
        body = motion.body
        self.stop(body)
        motion.id = body.next_controller_id()
        body.motion = motion
        self._running[motion] = None
        if self._started is not None:
            self._started.append(motion)
        self.due = 0
        return motion.id

    def stop(self, body: Body) -> None:
        if body.motion is not None:
            del self._running[body.motion]
            body.motion = None

    def run(self, tick: int) -> None:
        motions = list(self._running)
        try:
            # One that a callback starts takes its first step in this tick too. The engine has no limit
            # there, and hangs on an `onMoveOver` that always asks for a move that ends at once.
            for _ in range(MAX_ROUNDS):
                started = self._started = []
                for motion in motions:
                    if motion.body.motion is motion:
                        motion.step()
                if not started:
                    break
                motions = started
        finally:
            self._started = None
            self.due = 0 if self._running else math.inf
