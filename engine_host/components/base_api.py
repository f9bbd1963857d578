"""The baseapp's functions that create, load, find and delete entities."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine_host.entities.base_world import BaseWorld
from engine_host.entities.calls import EntityCall
from engine_host.entities.entity import Entity
from engine_host.entities.reports import Mismatch
from engine_host.entities.script_type import ScriptType

_MAX_DBID = 2**63 - 1


class BaseFunctions:
    """There is one baseapp and one database, so "anywhere" and "remotely" are here, but later."""

    def __init__(self, world: BaseWorld) -> None:
        self._world = world
        self._reports = world.reports
        self._pickled = world.types.scalar("PYTHON")

    def exports(self) -> dict[str, Callable[..., Any]]:
        functions = {name: getattr(self, name) for name in dir(self) if "Entity" in name}
        aliases = {
            "createEntity": "createEntityLocally",
            "createEntityAnywhereFromDBID": "createEntityFromDBID",
        }
        return {**functions, **{alias: functions[name] for alias, name in aliases.items()}}

    def _params(self, params: Any, caller: str) -> dict[str, Any] | None:
        if params is None or isinstance(params, dict):
            return params
        self._reports.error(f"{caller}: params must be a dict, so they are ignored")
        return None

    def _callback(self, callback: Any, caller: str) -> Callable[..., None]:
        if callback is not None and not callable(callback):
            raise self._reports.failure(f"{caller}: the callback is not callable")
        return lambda *args: None if callback is None else self._world.component.invoke(callback, *args)

    def _stored_type(self, name: Any, dbid: Any, caller: str) -> ScriptType:
        if not (isinstance(dbid, int) and 0 < dbid <= _MAX_DBID):
            raise self._reports.failure(f"{caller}: the database id must be a positive int")
        return self._world.script_type(name, caller)

    def _check_base(self, base: Any, caller: str) -> None:
        if not isinstance(base, Entity | EntityCall):
            raise self._reports.failure(f"{caller} needs a base entity, or an EntityCall of one")

    def createEntityLocally(self, entityType: str, params: Any = None) -> Any:
        script_type = self._world.script_type(entityType, "createEntityLocally")
        return self._world.create(script_type, self._params(params, "createEntityLocally"))

    def createEntityAnywhere(self, entityType: str, params: Any = None, callback: Any = None) -> None:
        world, caller = self._world, "createEntityAnywhere"
        script_type, done = world.script_type(entityType, caller), self._callback(callback, caller)
        try:
            wire = self._pickled.encode(self._params(params, caller))
        except Mismatch as error:
            raise self._reports.failure(
                f"{caller}: the params of {entityType} are copied, and {error}"
            ) from None
        world.later(lambda: done(world.create(script_type, self._pickled.decode(wire))))

    def createEntityRemotely(
        self, entityType: str, base: Any, params: Any = None, callback: Any = None
    ) -> None:
        self._check_base(base, "createEntityRemotely")
        self.createEntityAnywhere(entityType, params, callback)

    def createEntityFromDBID(
        self, entityType: str, dbid: int, callback: Any = None, dbInterfaceName: str = ""
    ) -> None:
        caller = "createEntityFromDBID"
        script_type, done = self._stored_type(entityType, dbid, caller), self._callback(callback, caller)
        self._world.stored.load(script_type, int(dbid), lambda entity, live: done(entity, dbid, int(live)))

    def createEntityRemotelyFromDBID(
        self, entityType: str, dbid: int, base: Any, callback: Any = None, dbInterfaceName: str = ""
    ) -> None:
        self._check_base(base, "createEntityRemotelyFromDBID")
        self.createEntityFromDBID(entityType, dbid, callback)

    def lookUpEntityByDBID(
        self, entityType: str, dbid: int, callback: Any, dbInterfaceName: str = ""
    ) -> None:
        script_type = self._stored_type(entityType, dbid, "lookUpEntityByDBID")
        self._world.stored.look_up(script_type, int(dbid), self._callback(callback, "lookUpEntityByDBID"))

    def deleteEntityByDBID(
        self, entityType: str, dbid: int, callback: Any, dbInterfaceName: str = ""
    ) -> None:
        script_type = self._stored_type(entityType, dbid, "deleteEntityByDBID")
        self._world.stored.delete(script_type, int(dbid), self._callback(callback, "deleteEntityByDBID"))
