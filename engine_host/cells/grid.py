"""Where a space's entities are: squares on X and Z, of which only the occupied ones exist."""

from __future__ import annotations

from array import array
from math import floor
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from engine_host.cells.body import Body

#: Its entities, and the x and z of each in turn. A search in a large world spends its time waiting for
#: memory, so what it reads lies side by side rather than in each entity.
Square: TypeAlias = "tuple[list[Any], array[float]]"

# Squares are 16 wide: scripts mostly ask about 5 to 50. A power of two scales without rounding.
_SCALE = 1 / 16
_WIDE = 32


def _held(table: dict[int, Any], first: int, last: int) -> range | list[int]:
    """The keys worth trying in a wide span, so that a huge radius costs no more than what is there."""
    if last - first < len(table):
        return range(first, last + 1)
    return [key for key in table if first <= key <= last]


class Grid:
    __slots__ = ("_columns",)

    def __init__(self) -> None:
        self._columns: dict[int, dict[int, Square]] = {}

    def add(self, body: Body) -> None:
        body.column, body.row = floor(body.x * _SCALE), floor(body.z * _SCALE)
        column = self._columns.setdefault(body.column, {})
        if body.row not in column:
            column[body.row] = [], array("f")
        entities, points = column[body.row]
        body.points, body.slot = points, len(points)
        entities.append(body.entity)
        points.extend((body.x, body.z))

    def remove(self, body: Body) -> None:
        column = self._columns[body.column]
        entities, points = column[body.row]
        last, z, x = entities.pop(), points.pop(), points.pop()
        if last is not body.entity:
            slot = last._eh_body.slot = body.slot
            entities[slot // 2], points[slot], points[slot + 1] = last, x, z
        elif not entities:
            del column[body.row]
            if not column:
                del self._columns[body.column]

    def moved(self, body: Body) -> None:
        x, z = body.x, body.z
        if floor(x * _SCALE) == body.column and floor(z * _SCALE) == body.row:
            body.points[body.slot], body.points[body.slot + 1] = x, z
        else:
            self.remove(body)
            self.add(body)

    def within(self, west: float, east: float, south: float, north: float) -> list[Any]:
        """The entities in a rectangle, its edges included."""
        first, last = floor(west * _SCALE), floor(east * _SCALE)
        near, far = floor(south * _SCALE), floor(north * _SCALE)
        columns, rows = self._columns, range(near, far + 1)
        found: list[Any] = []
        on_edge: list[Any] = []
        edge_points = array("f")
        for index in range(first, last + 1) if last - first < _WIDE else _held(columns, first, last):
            column = columns.get(index)
            if column is None:
                continue
            inner = first < index < last
            for row in rows if far - near < _WIDE else _held(column, near, far):
                if row in column:
                    entities, points = column[row]
                    if inner and near < row < far:
                        found += entities
                    else:
                        on_edge += entities
                        edge_points += points
        if on_edge:
            each = iter(edge_points)
            candidates = zip(on_edge, each, each, strict=False)
            found += [entity for entity, x, z in candidates if west <= x <= east and south <= z <= north]
        return found
