"""A space: its entities, where they are, and its data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host.cells.grid import Grid
from engine_host.cells.zones import ZoneIndex

if TYPE_CHECKING:
    from engine_host.cells.body import Body
    from engine_host.cells.witness import Witness


class Space:
    __slots__ = ("data", "founder", "grid", "id", "is_open", "members", "traps", "views", "witnesses")

    def __init__(self, space_id: int, founder: int) -> None:
        self.id = space_id
        self.founder = founder  # The id of the entity that it was made for.
        self.is_open = True  # False from the start of its destruction.
        self.members: dict[Body, Any] = {}
        self.witnesses: dict[Witness, None] = {}
        self.data: dict[str, str] = {}
        self.grid = Grid()
        self.traps = ZoneIndex()
        self.views = ZoneIndex()
