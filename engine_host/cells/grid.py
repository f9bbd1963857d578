"""Where a space's entities are: squares on X and Z, of which only the occupied ones exist."""

from __future__ import annotations

from math import floor
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine_host.cells.body import Body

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
        self._columns: dict[int, dict[int, dict[Body, Any]]] = {}

    def add(self, body: Body) -> None:
        body.column = floor(body.x * _SCALE)
        body.row = floor(body.z * _SCALE)
        self._columns.setdefault(body.column, {}).setdefault(body.row, {})[body] = body.entity

    def remove(self, body: Body) -> None:
        column = self._columns[body.column]
        square = column[body.row]
        del square[body]
        if not square:
            del column[body.row]
            if not column:
                del self._columns[body.column]

    def moved(self, body: Body) -> None:
        if floor(body.x * _SCALE) != body.column or floor(body.z * _SCALE) != body.row:
            self.remove(body)
            self.add(body)

    def within(self, west: float, east: float, south: float, north: float) -> list[Any]:
        """The entities in a rectangle, its edges included."""
        first, last = floor(west * _SCALE), floor(east * _SCALE)
        near, far = floor(south * _SCALE), floor(north * _SCALE)
        columns, rows = self._columns, range(near, far + 1)
        found: list[Any] = []
        on_edge: list[Body] = []
        for index in range(first, last + 1) if last - first < _WIDE else _held(columns, first, last):
            column = columns.get(index)
            if column is None:
                continue
            inner = first < index < last
            for row in rows if far - near < _WIDE else _held(column, near, far):
                if row in column:
                    if inner and near < row < far:
                        found += column[row].values()
                    else:
                        on_edge += column[row]
        if on_edge:
            found += [b.entity for b in on_edge if west <= b.x <= east and south <= b.z <= north]
        return found
