"""The functions that only the cellapp's `KBEngine` module has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine_host.cells.arguments import angles, anything, flag, integer, point, takes, text
from engine_host.cells.events import SPACE_DATA
from engine_host.cells.space import Space
from engine_host.cells.world import CellWorld
from engine_host.entities.reports import Mismatch

MAPPING = "_mapping"  # The space data that holds the geometry's path.


class CellFunctions:
    """Each public method is one of them. `notify` calls the entry script."""

    def __init__(
        self, world: CellWorld, notify: Callable[..., Any], shutting_down: Callable[[], bool]
    ) -> None:
        self._world = world
        self._eh_reports = world.reports
        self._notify = notify
        self._shutting_down = shutting_down
        world.component.handle("cell.geometry_loaded", self._on_geometry_loaded)

    def _space(self, space_id: int, caller: str) -> Space:
        if space_id not in self._world.spaces:
            raise self._eh_reports.failure(f"{caller}: there is no space {space_id}")
        return self._world.spaces[space_id]

    @takes(anything, integer, anything, anything, anything, fails=True)
    def createEntity(
        self, entityType: str, spaceID: int, position: Any, direction: Any, params: Any = None
    ) -> Any:
        world = self._world
        space = self._space(spaceID, "createEntity")
        if not space.is_open or self._shutting_down():
            cause = "the cellapp is shutting down" if space.is_open else f"space {spaceID} is destroyed"
            raise world.reports.failure(f"createEntity: {cause}")
        script_type = world.script_type(entityType, "createEntity")
        if params is not None and not isinstance(params, dict):
            world.reports.error("createEntity: params must be a dict, so they are ignored")
            params = None
        position, direction = (
            self._lenient("position", point, position),
            self._lenient("direction", angles, direction),
        )
        body = world.prepare(script_type, world.next_id(), space, params)
        body.put(position, direction, 0.0)
        entity = body.entity
        world.start(entity)
        if not entity.isDestroyed:
            world.notices.tell(entity, "onEnterSpace")
            world.place(body)
        return entity

    def _lenient(self, name: str, convert: Callable[[Any], Any], value: Any) -> Any:
        """The engine makes the entity all the same."""
        try:
            return convert(value)
        except Mismatch as error:
            self._eh_reports.error(f"createEntity: the {name} is ignored: {error}")
            return None

    def _change(self, space: Space, key: str, value: str | None) -> None:
        if space.data.get(key) == value:
            return
        if value is None:
            del space.data[key]
        else:
            space.data[key] = value
        # Clients first, so that a change made inside the callback reaches them last.
        for witness in space.witnesses:
            witness.send((SPACE_DATA, space.id, key, value))
        self._notify("onSpaceData", space.id, key, value)

    def _writable(self, key: str, caller: str) -> str:
        if key.lower() in ("", MAPPING):
            raise self._eh_reports.failure(f"{caller}: the key {key!r} is not allowed")
        return key

    def _holding(self, space_id: int, key: str, caller: str) -> Space:
        space = self._space(space_id, caller)
        if key not in space.data:
            raise self._eh_reports.failure(f"{caller}: space {space_id} has no {key!r}")
        return space

    @takes(integer, text, text, fails=True)
    def setSpaceData(self, spaceID: int, key: str, value: str) -> None:
        self._change(self._space(spaceID, "setSpaceData"), self._writable(key, "setSpaceData"), value)

    @takes(integer, text, fails=True)
    def getSpaceData(self, spaceID: int, key: str) -> str:
        return self._holding(spaceID, key, "getSpaceData").data[key]

    @takes(integer, text, fails=True)
    def delSpaceData(self, spaceID: int, key: str) -> None:
        self._change(self._holding(spaceID, key, "delSpaceData"), self._writable(key, "delSpaceData"), None)

    @takes(integer, anything, text, flag, anything, fails=True)
    def addSpaceGeometryMapping(
        self, spaceID: int, mapper: Any, path: str, shouldLoadOnServer: bool = True, params: Any = None
    ) -> None:
        space = self._space(spaceID, "addSpaceGeometryMapping")
        if not path:
            raise self._eh_reports.failure("addSpaceGeometryMapping: the path is empty")
        if space.data.get(MAPPING) == path:
            self._eh_reports.warning(f"addSpaceGeometryMapping: space {spaceID} already has {path}")
            return
        self._change(space, MAPPING, path)
        if shouldLoadOnServer:
            self._world.mention_navmesh()
            self._world.component.send("cellapp", "cell.geometry_loaded", spaceID)

    def _on_geometry_loaded(self, sender: str, space_id: int) -> None:
        space = self._world.spaces.get(space_id)
        if space is not None and space.is_open:
            self._notify("onSpaceGeometryLoaded", space_id, space.data[MAPPING])
            self._notify("onAllSpaceGeometryLoaded", space_id, 1, space.data[MAPPING])

    @takes(integer, fails=True)
    def getSpaceGeometryMapping(self, spaceID: int) -> str:
        return self._space(spaceID, "getSpaceGeometryMapping").data.get(MAPPING, "")

    def raycast(self, *args: Any) -> None:
        self._raycast(*(args if len(args) != 3 else (args[0], 0, *args[1:])))

    @takes(integer, integer, point, point, fails=True)
    def _raycast(self, spaceID: int, layer: int, start: Any, end: Any) -> None:
        self._world.mention_navmesh()

    @takes(fails=True)
    def spaces(self) -> dict[int, Any]:
        entities = self._world.entities
        founded = [space for space in self._world.spaces.values() if space.founder in entities]
        return {s.id: entities[s.founder] for s in founded if entities[s.founder].spaceID == s.id}

    @takes(integer, fails=True)
    def entitiesForSpace(self, spaceID: int) -> dict[int, Any]:
        members = self._space(spaceID, "entitiesForSpace").members.values()
        return {entity.id: entity for entity in members if not entity.isDestroyed}
