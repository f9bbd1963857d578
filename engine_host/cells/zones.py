"""Squares that follow an entity and know who is inside: its traps, and its client's view.

Nothing here runs a script. Callbacks are posted, and run once the change is complete.
"""

from __future__ import annotations

import math
from array import array
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from engine_host.cells.body import Body
    from engine_host.cells.space import Space

Box: TypeAlias = tuple[float, float, float, float]  # West, east, south, north.

_FINEST = 16.0


def _uncovered(box: Box, cover: Box) -> list[Box]:
    """Strips that hold whatever of `box` is outside `cover`. After a short step they are thin."""
    west, east, south, north = box
    left, right, bottom, top = cover
    if left > east or right < west or bottom > north or top < south:
        return [box]
    strips = []
    if west < left:
        strips.append((west, left, south, north))
    if east > right:
        strips.append((right, east, south, north))
    if south < bottom:
        strips.append((west, east, south, bottom))
    if north > top:
        strips.append((west, east, top, north))
    return strips


class Zone:
    """An entity enters within `reach` of the owner, and leaves beyond `reach + margin`."""

    __slots__ = (
        *("east", "north", "south", "west", "inner", "outer"),
        *("height", "inside", "keys", "margin", "owner", "reach", "side", "space"),
    )

    def __init__(self, owner: Body, reach: float, height: float, margin: float = 0.0) -> None:
        self.owner = owner
        self.inside: dict[Body, None] = {}
        self.space: Space | None = None  # Where it is installed.
        self.side = 0.0
        self.keys: tuple[range, range] = range(0), range(0)
        self.size(reach, height, margin)

    def size(self, reach: float, height: float, margin: float) -> None:
        self.reach, self.margin = reach, margin
        self.height = height if self.owner.world.uses_y else math.inf

    def index_in(self, space: Space) -> ZoneIndex:
        raise NotImplementedError

    def admits(self, body: Body) -> bool:
        return body is not self.owner

    def entered(self, body: Body) -> None:
        raise NotImplementedError

    def left(self, body: Body) -> None:
        raise NotImplementedError

    def _fit(self, space: Space) -> None:
        x, z, near = self.owner.x, self.owner.z, self.reach
        far = near + self.margin
        # The engine's edges are 32-bit floats, like the positions that they are compared with.
        edges = array("f", (x - near, x + near, z - near, z + near, x - far, x + far, z - far, z + far))
        self.west, self.east, self.south, self.north, west, east, south, north = edges
        self.inner: Box = self.west, self.east, self.south, self.north
        self.outer: Box = west, east, south, north
        self.index_in(space).file(self)

    def install(self, space: Space) -> None:
        self.space = space
        self._fit(space)
        self._check_all(space, [self.inner])

    def uninstall(self) -> list[Body]:
        """Stop watching, and return who was inside."""
        if self.space is not None:
            self.index_in(self.space).unfile(self)
            self.space = None
        inside, self.inside = list(self.inside), {}
        for body in inside:
            del body.zones[self]
        return inside

    def follow(self, everywhere: bool) -> None:
        """The owner moved or the size changed. Only the edges are searched, unless `everywhere`."""
        space = self.space
        if space is not None:
            inner, outer = self.inner, self.outer
            self._fit(space)
            if everywhere:
                self._check_all(space, [outer, self.inner])
            else:
                self._check_all(space, _uncovered(outer, self.outer) + _uncovered(self.inner, inner))

    def _check_all(self, space: Space, boxes: list[Box]) -> None:
        for box in boxes:
            for entity in space.grid.within(*box):
                self.check(entity._eh_body)

    def check(self, body: Body) -> None:
        rise = abs(body.y - self.owner.y)
        if body in self.inside:
            west, east, south, north = self.outer
            if not (west <= body.x <= east and south <= body.z <= north) or rise > self.height + self.margin:
                self.release(body)
        elif (
            self.west <= body.x <= self.east
            and self.south <= body.z <= self.north
            and rise <= self.height
            and self.admits(body)
        ):
            self.inside[body] = None
            body.zones[self] = None
            self.entered(body)

    def release(self, body: Body) -> None:
        del self.inside[body], body.zones[self]
        self.left(body)


class ZoneIndex:
    """Finds the zones at a point. Each is filed on a grid about as coarse as it is large, so that a zone
    of any size takes a few entries."""

    __slots__ = ("levels",)

    def __init__(self) -> None:
        self.levels: dict[float, dict[tuple[float, float], dict[Zone, None]]] = {}

    def file(self, zone: Zone) -> None:
        side = max(_FINEST, 2.0 ** math.frexp(zone.reach)[1])
        keys = (
            range(int(zone.west // side), int(zone.east // side) + 1),
            range(int(zone.south // side), int(zone.north // side) + 1),
        )
        if keys != zone.keys or side != zone.side:
            self.unfile(zone)
            zone.side, zone.keys = side, keys
            level = self.levels.setdefault(side, {})
            for key in product(*keys):
                level.setdefault(key, {})[zone] = None

    def unfile(self, zone: Zone) -> None:
        if not zone.side:
            return
        level = self.levels[zone.side]
        for key in product(*zone.keys):
            del level[key][zone]
            if not level[key]:
                del level[key]
        if not level:
            del self.levels[zone.side]
        zone.side = 0.0

    def admit(self, body: Body) -> None:
        """Offer `body` to each zone that covers it and does not hold it yet."""
        x, z, held = body.x, body.z, body.zones
        for side, level in self.levels.items():
            for zone in level.get((x // side, z // side), ()):
                if zone not in held and zone.west <= x <= zone.east and zone.south <= z <= zone.north:
                    zone.check(body)


class Trap(Zone):
    __slots__ = ("_details",)

    def __init__(self, owner: Body, reach: float, height: float, trap_id: int, argument: int) -> None:
        super().__init__(owner, reach, abs(height))
        self._details = reach, abs(height), trap_id, argument

    def index_in(self, space: Space) -> ZoneIndex:
        return space.traps

    def entered(self, body: Body) -> None:
        body.world.notices.post(self.owner.entity, "onEnterTrap", body.entity, *self._details)

    def left(self, body: Body) -> None:
        body.world.notices.post(self.owner.entity, "onLeaveTrap", body.entity, *self._details)
