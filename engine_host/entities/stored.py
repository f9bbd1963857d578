"""Stored entities by database id: which are live, and loading, finding and deleting the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from engine_host.entities.script_type import ScriptType

if TYPE_CHECKING:
    from engine_host.entities.base_world import BaseWorld
    from engine_host.storage.client import Answer, Database

_Key = tuple[str, int]


class _Load(NamedTuple):
    done: Callable[[Any, bool], object]
    params: Mapping[str, Any] | None
    prepare: Callable[[Any], object] | None


class StoredEntities:
    """A row has at most one live entity, and that entity starts from the row's latest values."""

    def __init__(self, world: BaseWorld, database: Database) -> None:
        self.world = world
        self.unanswered = 0
        self._database = database
        self._live: dict[_Key, Any] = {}
        self._loading: dict[_Key, list[_Load]] = {}
        self._overtaken: set[_Key] = set()  # Changed since their load was sent.

    def live(self, script_type: ScriptType, dbid: int) -> Any:
        return self._live.get((script_type.name, dbid))

    def remember(self, entity: Any) -> None:
        self._live[entity._eh_type.name, entity._eh_dbid] = entity

    def forget(self, entity: Any) -> None:
        self._live.pop((entity._eh_type.name, entity._eh_dbid), None)

    def _request(self, kind: str, answer: Answer, *values: Any) -> None:
        self._database.request(kind, partial(self._on_answer, answer), *values)
        self.unanswered += 1

    def _on_answer(self, answer: Answer, result: Any, error: str | None) -> None:
        self.unanswered -= 1
        answer(result, error)

    def _ask(self, kind: str, done: Callable[[Any], object], name: str, dbid: int, *values: Any) -> None:
        """A request whose failure is logged, and answered with None."""

        def answer(result: Any, error: str | None) -> None:
            if error is not None:
                self.world.reports.error(f"{kind} of {name} {dbid} failed: {error}")
            done(result)

        self._request(kind, answer, name, dbid, *values)

    def _changing(self, script_type: ScriptType, dbid: int) -> None:
        if (script_type.name, dbid) in self._loading:
            self._overtaken.add((script_type.name, dbid))

    def change(self, kind: str, answer: Answer, script_type: ScriptType, dbid: int, *values: Any) -> None:
        self._changing(script_type, dbid)
        self._request(kind, answer, script_type.name, dbid, *values)

    def erase(self, script_type: ScriptType, dbid: int, done: Callable[[Any], object]) -> None:
        self._changing(script_type, dbid)
        self._ask("db.delete", lambda existed: done(bool(existed)), script_type.name, dbid)

    def delete(self, script_type: ScriptType, dbid: int, done: Callable[[Any], object]) -> None:
        """Later `done(entity)` if it is live and so stays; else whether there was a row to delete."""

        def begin() -> None:
            if (entity := self.live(script_type, dbid)) is None:
                self.erase(script_type, dbid, done)
            else:
                done(entity)

        self.world.later(begin)

    def look_up(self, script_type: ScriptType, dbid: int, done: Callable[[Any], object]) -> None:
        """Later `done(entity)` if it is live; else whether it is stored."""

        def answer(exists: Any) -> None:
            done(self._live.get((script_type.name, dbid), bool(exists)))

        self.world.later(partial(self._ask, "db.exists", answer, script_type.name, dbid))

    def auto_loaded(self, done: Answer) -> None:
        self._request("db.auto_loaded", done)

    def load(
        self,
        script_type: ScriptType,
        dbid: int,
        done: Callable[[Any, bool], object],
        params: Mapping[str, Any] | None = None,
        prepare: Callable[[Any], object] | None = None,
    ) -> None:
        """Later `done(entity or None, was it live already)`. `params` and `prepare` precede `__init__`."""
        self.world.later(partial(self._load, script_type, dbid, _Load(done, params, prepare)))

    def _load(self, script_type: ScriptType, dbid: int, load: _Load) -> None:
        key = script_type.name, dbid
        if key in self._live:
            self.world.component.invoke(load.done, self._live[key], True)
        elif key in self._loading:
            self._loading[key].append(load)
        else:
            self._loading[key] = [load]
            self._ask("db.load", partial(self._on_row, script_type, dbid), *key)

    def _on_row(self, script_type: ScriptType, dbid: int, row: Any) -> None:
        key, invoke = (script_type.name, dbid), self.world.component.invoke
        loads = self._loading.pop(key)
        if key in self._overtaken or key in self._live:
            self._overtaken.discard(key)
        elif row is None:
            while loads:
                invoke(loads.pop(0).done, None, False)
        else:
            first = loads.pop(0)
            entity = self._revive(script_type, dbid, first, *row)
            invoke(first.done, entity, False)
        for load in loads:
            self._load(script_type, dbid, load)

    def _revive(
        self, script_type: ScriptType, dbid: int, load: _Load, state: dict[str, Any], unfit: list[str]
    ) -> Any:
        world, unreadable = self.world, list[str]()
        entity = world.prepare(script_type, None)
        world.apply(entity, script_type.decode_state(state["base"], "base", unreadable))
        if "cell" in script_type.definition.sides:
            world.cells.install_data(entity, state["cell"], unreadable)
        if unreadable:
            self._ask("db.set_aside", lambda _: None, script_type.name, dbid, unreadable)
        if unfit or unreadable:
            world.reports.warning(
                f"{script_type.name} {dbid}: what is stored for {', '.join(unfit + unreadable)} does not fit"
                " the declared type. Defaults fill the gaps; the old values are in the table kbe_set_aside"
            )
        world.apply(entity, load.params or {})
        world.saving.attach(entity, dbid)
        if load.prepare is not None:
            load.prepare(entity)
        world.start(entity)
        return entity
