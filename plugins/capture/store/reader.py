"""Reads a session's file, which another process may be writing."""

from __future__ import annotations

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgpack

from engine_host import HostError

from ...sessions.errors import UnknownSession
from ...sessions.states import ENDED
from ..metrics.summary import catalog_with
from ..samples import Json
from .layout import FORMAT_VERSION, lock_path

Columns = list[list[Any]]


def _read_only(path: Path, timeout: float) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=ro"
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None))


def _fate_if_unfinished(path: Path) -> Json:
    """What to make of a session whose file does not say that it ended."""
    try:
        with _read_only(lock_path(path), timeout=0) as lock:
            failure = lock.execute("SELECT error FROM failure").fetchone()
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return {}
        failure = None
    if failure:
        return {"state": "failed", "error": failure[0]}
    return {"state": "interrupted", "error": "the host ended before the session did"}


class StoredSession:
    """One consistent view of a session."""

    def __init__(self, db: sqlite3.Connection, fate: Json) -> None:
        self._db = db
        self.document: Json = json.loads(db.execute("SELECT document FROM session").fetchone()[0])
        scenes = db.execute("SELECT document FROM scenes ORDER BY rowid")
        self.document["scenes"] = [json.loads(scene) for (scene,) in scenes]
        self.catalog = catalog_with(self.document["addedMetrics"])
        if fate and self.document["state"] not in ENDED:
            self.document |= fate
            self.document["diagnostics"] |= {
                "dataCompleteness": "partial",
                "overallCloseoutStatus": fate["state"],
            }

    def blocks(
        self, track: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[tuple[str, Columns]]:
        """The server and the columns of each block that reaches into the range."""
        found = self._db.execute(
            "SELECT server, columns FROM blocks WHERE track = ? AND last >= ? AND first <= ?"
            " ORDER BY last, first, id",
            (track, start, end),
        )
        for server, columns in found:
            yield server, msgpack.unpackb(columns)

    def rows(self, track: str, start: float = -math.inf, end: float = math.inf) -> Iterator[Any]:
        """The rows after `start` and up to `end`, for a track that has no servers."""
        for _, row in self.server_rows(track, start, end):
            yield row

    def server_rows(
        self, track: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[tuple[str, Any]]:
        for server, columns in self.blocks(track, start, end):
            for row in zip(*columns, strict=True):
                if start < row[0] <= end:
                    yield server, row

    def in_saved_order(
        self, tracks: Sequence[str], first_id: int = 0
    ) -> Iterator[tuple[int, str, str, Columns]]:
        """Blocks in an order that later saves only add to."""
        marks = ", ".join("?" * len(tracks))
        found = self._db.execute(
            "SELECT id, track, server, columns FROM blocks"
            f" WHERE id >= ? AND +track IN ({marks}) ORDER BY id",
            (first_id, *tracks),
        )
        for block_id, track, server, columns in found:
            yield block_id, track, server, msgpack.unpackb(columns)


@contextlib.contextmanager
def open_session(path: Path) -> Iterator[StoredSession]:
    # Asked first: a writer that ends between the two reads has by then said so in the file.
    fate = _fate_if_unfinished(path)
    try:
        with _read_only(path, timeout=5) as db:
            db.execute("BEGIN")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version == 0:  # Its writer has not finished creating it, or died doing so.
                raise UnknownSession(f"there is no session {path.stem!r}")
            if version != FORMAT_VERSION:
                raise HostError(
                    f"this session is in format {version}, which is newer than this engine-host's format "
                    f"{FORMAT_VERSION}. Upgrade engine-host to read it",
                    path,
                )
            yield StoredSession(db, fate)
    except (sqlite3.Error, json.JSONDecodeError, msgpack.UnpackException) as error:
        raise HostError(f"cannot read the session: {error}", path) from error
