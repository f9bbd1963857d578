"""A script's own SQL, run on the store's thread."""

from __future__ import annotations

import sqlite3
import time
from typing import Any

from engine_host.storage.mysql import as_result, for_sqlite

MAX_SECONDS = 10.0  # Saves wait behind it.
MAX_ROWS = 1_000_000

# These would end the transaction that a command shares with saves, or reach other files.
_REFUSED = (
    sqlite3.SQLITE_TRANSACTION,
    sqlite3.SQLITE_SAVEPOINT,
    sqlite3.SQLITE_ATTACH,
    sqlite3.SQLITE_DETACH,
)
_READING_PRAGMAS = ("table_info", "table_list", "index_list", "index_info")


def run_raw(connection: sqlite3.Connection, sql: str | bytes) -> tuple[Any, int | None, int | None]:
    """Return (rows, None, None) for a query, and (None, rows affected, id inserted or 0) otherwise."""
    statement = for_sqlite(sql if isinstance(sql, str) else sql.decode())
    actions: set[int] = set()
    refused = False

    def authorize(action: int, subject: str | None, *_: object) -> int:
        nonlocal refused
        actions.add(action)
        if action in _REFUSED or (
            action == sqlite3.SQLITE_PRAGMA and str(subject).lower() not in _READING_PRAGMAS
        ):
            refused = True
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    deadline = time.monotonic() + MAX_SECONDS
    connection.set_authorizer(authorize)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    cursor = connection.cursor()
    try:
        rows = cursor.execute(statement).fetchmany(MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"a query may return {MAX_ROWS:,} rows at most")
        if cursor.description is not None:
            return [[as_result(value) for value in row] for row in rows], None, None
        affected = max(cursor.rowcount, 0)
        return None, affected, cursor.lastrowid if affected and sqlite3.SQLITE_INSERT in actions else 0
    except sqlite3.Error:
        if refused:
            raise ValueError(
                "each command is one transaction: BEGIN, COMMIT, ATTACH and PRAGMA are refused"
            ) from None
        if time.monotonic() > deadline:
            raise TimeoutError(f"a command may run for {MAX_SECONDS:g} s at most") from None
        raise
    finally:
        cursor.close()
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
