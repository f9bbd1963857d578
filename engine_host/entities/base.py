"""The base part of an entity, as scripts see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host.entities.calls import EntityCall
from engine_host.entities.entity import Entity
from engine_host.entities.properties import Live
from engine_host.entities.saving import Request

if TYPE_CHECKING:
    from engine_host.entities.base_world import BaseWorld

SPACE_DELAY = 0.1


class BaseEntity(Entity):
    __slots__ = ("_eh_cell", "_eh_client", "_eh_dbid")
    _eh_cell: Any
    _eh_client: Any
    _eh_dbid: int

    cell = Live("cell", "_eh_cell")
    client = Live("client", "_eh_client")
    databaseID = Live("databaseID", "_eh_dbid")
    shouldAutoArchive = 1
    shouldAutoBackup = 1

    def _eh_setup(self) -> None:
        self._eh_cell = self._eh_client = None
        self._eh_dbid = 0

    @property
    def _eh_world(self) -> BaseWorld:
        return self._eh_type.world  # type: ignore[return-value]

    def _eh_got_cell(self) -> None:
        """For Proxy: `cell` is set, and `onGetCell` comes next."""

    def _eh_destroyed(self) -> None:
        """For Proxy: `onDestroy` and the last save are done."""

    @property
    def databaseInterfaceName(self) -> str:
        return "default" if self.databaseID else ""

    def writeToDB(self, callback: Any = None, shouldAutoLoad: Any = -1, dbInterfaceName: str = "") -> None:
        reports = self._eh_type.reports
        reports.check_thread(f"{self.className}.writeToDB")
        if (callback is None or callable(callback)) and isinstance(shouldAutoLoad, int):
            self._eh_world.saving.request(self, Request(callback, shouldAutoLoad))
        else:
            reports.error(f"{self.className}.writeToDB takes a callable or None, then a bool for auto-load")

    def destroy(self, deleteFromDB: bool = False, writeToDB: bool | None = None) -> None:
        self._eh_require_live("destroy")
        self._eh_world.request_destroy(self, deleteFromDB, writeToDB)

    def createCellEntity(self, cellEntityCall: Any) -> None:
        self._eh_require_live("createCellEntity")
        if not (isinstance(cellEntityCall, EntityCall) and cellEntityCall._kind in ("cell", "cell_via_base")):
            raise self._eh_type.reports.failure(
                f"{self.className}.createCellEntity takes the cell EntityCall of an entity in the space"
            )
        self._eh_world.cells.create(self, cellEntityCall.id)

    def createCellEntityInNewSpace(self, cellappIndex: int | None) -> None:
        self._eh_require_live("createCellEntityInNewSpace")
        self._eh_world.cells.create(self, None)

    def destroyCellEntity(self) -> None:
        self._eh_require_live("destroyCellEntity")
        self._eh_world.cells.destroy(self)


class Space(BaseEntity):
    """Makes its cell, in a new space, by itself."""

    __slots__ = ()
    createToCellappIndex = 0

    def _eh_setup(self) -> None:
        super()._eh_setup()
        # In the engine this is one of the entity's own timers too: it takes id 1, and can be deleted.
        self._eh_timer_set().add(SPACE_DELAY, 0, _SpaceMaker(), self)


class _SpaceMaker:
    def onTimer(self, timer_id: int, space: Space) -> None:
        cells = space._eh_world.cells
        if not cells.has_or_awaits(space):
            cells.create(space, None)
