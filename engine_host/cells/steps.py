"""One tick's worth of walking or turning, by the engine's arithmetic."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from typing import TypeAlias

Triple: TypeAlias = tuple[float, float, float]

_TURN_OVER = 0.0001


def step_towards(
    position: Sequence[float], goal: Sequence[float], stride: float, distance: float, vertical: bool
) -> tuple[Triple, Triple, bool]:
    """Walk `stride` towards `goal`, stopping `distance` short. Returns (position, heading, arrived)."""
    x, y, z = position
    goal_x, goal_y, goal_z = goal
    if not vertical:
        goal_y = y
    heading = dx, dy, dz = goal_x - x, goal_y - y, goal_z - z
    # In 32 bits, since that decides which tick is the last.
    length, reach = array("f", (math.hypot(dx, dy, dz), stride + distance))
    if length >= reach:
        share = stride / length if length else 0.0
    elif distance <= 0:
        return (goal_x, goal_y, goal_z), heading, True
    else:
        share = 1 - distance / length if length > distance else 0.0
    return (x + dx * share, y + dy * share, z + dz * share), heading, length < reach


def facing(direction: Sequence[float], heading: Triple) -> Triple:
    """`direction` (roll, pitch, yaw), turned to look along `heading`."""
    roll, pitch, yaw = direction
    dx, dy, dz = heading
    if dx or dz:
        yaw = math.atan2(dx, dz)
    if dy:
        pitch = -math.atan2(dy, math.hypot(dx, dz))
    return roll, pitch, yaw


def _wrapped(angle: float) -> float:
    return angle if abs(angle) <= math.pi else math.remainder(angle, math.tau)


def turn_towards(yaw: float, goal: float, stride: float) -> tuple[float, bool]:
    """Turn by `stride` the shorter way. Returns (yaw, finished)."""
    left = _wrapped(goal - yaw)
    if abs(left) < stride:
        return _wrapped(goal), True
    return _wrapped(yaw + math.copysign(stride, left)), stride < _TURN_OVER
