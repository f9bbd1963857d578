"""One entity type's table. Its methods run on the store's thread, or while the store opens."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from engine_host.project.definitions import EntityDef, Place, ScalarSpec, TypeSpec
from engine_host.storage.columns import CONVERTIBLE, Reading, column_writer, sql_type

SET_ASIDE_TABLE = """CREATE TABLE IF NOT EXISTS kbe_set_aside (
    entityType TEXT, dbid INTEGER, property TEXT, value, time TEXT DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (entityType, dbid, property, value))"""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Column(NamedTuple):
    key: str  # The property's name, or "component.property".
    side: str
    type: TypeSpec
    index_kind: str
    place: Place

    @property
    def name(self) -> str:
        return f"sm_{self.key}"


def _columns(definition: EntityDef) -> Iterator[Column]:
    if "cell" in definition.sides:
        for name in ("position", "direction"):
            yield Column(name, "cell", ScalarSpec("VECTOR3"), "", definition.place)
    holders = {f"{name}.": part.definition for name, part in definition.parts.items() if part.persistent}
    for prefix, holder in {"": definition, **holders}.items():
        for each in (*holder.properties["base"].values(), *holder.properties["cell"].values()):
            if each.persistent and sql_type(each.type) and each.side in definition.sides:
                yield Column(prefix + each.name, each.side, each.type, each.index_kind, each.place)


class Table:
    """A NULL stands for the property's default, so a new property needs no rewriting of old rows."""

    def __init__(self, definition: EntityDef) -> None:
        self.type_name = definition.name
        self.name = f"tbl_{definition.name}"
        self.columns = list(_columns(definition))
        seen = {"autoload": "autoLoad"}
        for column in self.columns:
            if seen.setdefault(column.key.lower(), column.key) != column.key:
                raise column.place.error(
                    f"the stored properties {seen[column.key.lower()]} and {column.key} differ only in case"
                )
        self._writers = [(c.side, *c.key.rpartition(".")[::2], column_writer(c.type)) for c in self.columns]
        self._table = quoted(self.name)
        names = ["sm_autoLoad", *(quoted(column.name) for column in self.columns)]
        self._insert = f"INSERT INTO {self._table} ({','.join(names)}) VALUES ({','.join('?' * len(names))})"
        changes = ",".join(f"{name} = coalesce(?, {name})" for name in names)
        self._update = f"UPDATE {self._table} SET {changes} WHERE id = ?"
        self._select = f"SELECT {','.join(names)} FROM {self._table} WHERE id = ?"

    def migrate(self, connection: sqlite3.Connection, warn: Callable[[str], None]) -> None:
        """Bring the table up to the definition. No column is ever dropped."""
        run, table = connection.execute, self._table
        run(f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, sm_autoLoad INTEGER)")
        existing = {row[1].lower(): row[2] for row in run(f"PRAGMA table_info({table})")}
        indexes = {
            f"{self.name}:{c.name}:{sql_type(c.type)}:{c.index_kind}": c for c in self.columns if c.index_kind
        }
        for _, name, *_ in run(f"PRAGMA index_list({table})").fetchall():
            if name.startswith(f"{self.name}:") and name not in indexes:
                run(f"DROP INDEX {quoted(name)}")
        for column in self.columns:
            old, new = existing.get(column.name.lower()), sql_type(column.type)
            if old is None:
                run(f"ALTER TABLE {table} ADD COLUMN {quoted(column.name)} {new}")
            elif old != new:
                names = (f"old{number}_{column.name}" for number in count(1))
                kept = next(name for name in names if name.lower() not in existing)
                converted = self._retype(connection, column, kept, old)
                warn(
                    f"{self.type_name}.{column.key} is now {column.type.name}, so stored values"
                    f" {'are converted' if converted else 'give way to the default'};"
                    f" the old ones stay in the column {kept} of {self.name}"
                )
        declared = {column.name.lower() for column in self.columns}
        unused = [
            name for name in existing if name.startswith("sm_") and name not in {*declared, "sm_autoload"}
        ]
        if unused:
            warn(f"{self.name} keeps the values of properties that are no longer stored: {', '.join(unused)}")
        for name, column in indexes.items():
            unique = "UNIQUE" if column.index_kind == "UNIQUE" else ""
            try:
                run(f"CREATE {unique} INDEX IF NOT EXISTS {quoted(name)} ON {table} ({quoted(column.name)})")
            except sqlite3.IntegrityError:
                raise column.place.error(
                    f"{column.key} cannot be UNIQUE: {self.name} holds repeated values"
                ) from None

    def _retype(self, connection: sqlite3.Connection, column: Column, kept: str, old: str) -> bool:
        name, new = quoted(column.name), sql_type(column.type)
        connection.execute(f"ALTER TABLE {self._table} RENAME COLUMN {name} TO {quoted(kept)}")
        connection.execute(f"ALTER TABLE {self._table} ADD COLUMN {name} {new}")
        convertible = any({old, new} <= group for group in CONVERTIBLE)
        if convertible:
            connection.execute(f"UPDATE {self._table} SET {name} = {quoted(kept)}")
        return convertible

    def insert(self, connection: sqlite3.Connection) -> int:
        """Add a row of defaults, and return its id."""
        return self.save(connection, 0, {}, None)

    def save(
        self, connection: sqlite3.Connection, dbid: int, state: dict[str, Any], auto_load: int | None
    ) -> int:
        """Write `state`, which is each side's wire form. What it leaves out keeps its stored value."""
        values: list[Any] = [auto_load if dbid else auto_load or 0]
        for side, part, name, write in self._writers:
            holder = state.get(side, {})
            wire = (holder.get(part, {}) if part else holder).get(name)
            values.append(wire if write is None or wire is None else write(wire))
        if not dbid:
            return connection.execute(self._insert, values).lastrowid or 0
        if not connection.execute(self._update, (*values, dbid)).rowcount:
            raise LookupError(f"{self.name} no longer has a row {dbid}")
        return dbid

    def load(self, connection: sqlite3.Connection, dbid: int) -> tuple[dict[str, Any], list[str]] | None:
        """Each side's wire form, and the properties whose stored values had to be set aside."""
        row = connection.execute(self._select, (dbid,)).fetchone()
        if row is None:
            return None
        state: dict[str, Any] = {"base": {}, "cell": {}}
        unfit = []
        for column, stored in zip(self.columns, row[1:], strict=True):
            if stored is not None:
                reading = Reading(column.type, stored)
                part, _, name = column.key.rpartition(".")
                if reading.wire is not None:
                    (state[column.side].setdefault(part, {}) if part else state[column.side])[name] = (
                        reading.wire
                    )
                if reading.lossy:
                    unfit.append(column.key)
        self.set_aside(connection, dbid, unfit)
        return state, unfit

    def set_aside(self, connection: sqlite3.Connection, dbid: int, keys: list[str]) -> None:
        """Copy values that no longer fit their type, before a save overwrites them."""
        for key in keys:
            connection.execute(
                "INSERT OR IGNORE INTO kbe_set_aside (entityType, dbid, property, value)"
                f" SELECT ?, id, ?, {quoted('sm_' + key)} FROM {self._table} WHERE id = ?",
                (self.type_name, key, dbid),
            )

    def exists(self, connection: sqlite3.Connection, dbid: int) -> bool:
        return connection.execute(f"SELECT 1 FROM {self._table} WHERE id = ?", (dbid,)).fetchone() is not None

    def delete(self, connection: sqlite3.Connection, dbid: int) -> bool:
        return connection.execute(f"DELETE FROM {self._table} WHERE id = ?", (dbid,)).rowcount > 0

    def auto_loaded(self, connection: sqlite3.Connection) -> list[int]:
        return [dbid for (dbid,) in connection.execute(f"SELECT id FROM {self._table} WHERE sm_autoLoad")]
