"""The dbmgr component, which answers the other components' requests from the store."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from engine_host.components.service_app import ServiceApp
from engine_host.project.def_reader import load_definitions
from engine_host.runtime.component import Component
from engine_host.storage.raw import run_raw
from engine_host.storage.store import Store
from engine_host.storage.tables import SET_ASIDE_TABLE, Table

_TABLE_REQUESTS = (Table.save, Table.load, Table.exists, Table.delete, Table.set_aside)


class DBMgrApp(ServiceApp):
    name = "dbmgr"
    ready_callback = "onDBMgrReady"
    shutdown_callback = "onDBMgrShutDown"

    def __init__(self, component: Component, data_dir: Path) -> None:
        super().__init__(component, data_dir)
        self.store = Store(component, data_dir)
        self.tables: dict[str, Table] = {}

    def fill_module(self) -> None:
        super().fill_module()
        component = self.component
        self.store.schema.append(SET_ASIDE_TABLE)
        by_case: dict[str, str] = {}
        definitions = load_definitions(component.project)
        for warning in definitions.warnings:
            component.log.warning(str(warning))
        for name, definition in definitions.entities.items():
            if "base" in definition.sides:
                if by_case.setdefault(name.lower(), name) != name:
                    raise definition.place.error(f"{name} and {by_case[name.lower()]} differ only in case")
                self.tables[name] = Table(definition)
                self.store.schema.append(partial(self.tables[name].migrate, warn=component.log.warning))
        for method in _TABLE_REQUESTS:
            self._serve(f"db.{method.__name__}", partial(self._on_table, method))
        self._serve("db.auto_loaded", self._auto_loaded)
        self._serve("db.sync", lambda connection: None)
        self._serve("db.raw", run_raw)

    def load(self) -> None:
        super().load()
        if self.tables:  # A project that stores nothing may run any number of times at once.
            self.store.open()

    def _serve(self, kind: str, work: Callable[..., Any]) -> None:
        def on_request(sender: str, request: int, *values: Any) -> None:
            self.store.submit(
                lambda connection: work(connection, *values), partial(self._answer, sender, request)
            )

        self.component.handle(kind, on_request)

    def _answer(self, sender: str, request: int, result: Any, error: Exception | None) -> None:
        self.component.send(sender, "db.answer", request, result, None if error is None else str(error))

    def _on_table(
        self, method: Callable[..., Any], connection: sqlite3.Connection, name: str, *values: Any
    ) -> Any:
        return method(self.tables[name], connection, *values)

    def _auto_loaded(self, connection: sqlite3.Connection) -> list[tuple[str, int]]:
        return [(name, dbid) for name, table in self.tables.items() for dbid in table.auto_loaded(connection)]

    def close(self) -> None:
        try:
            super().close()
        finally:
            self.store.close()
