"""Writes a session's file, on a thread of its own."""

from __future__ import annotations

import asyncio
import contextlib
import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from engine_host import HostError

from ..samples import Json
from .layout import FORMAT_VERSION, SCHEMA, Block, lock_path


class StorageError(HostError):
    """The session could not be written. What was written before is intact."""


class SessionWriter:
    """The thread only calls SQLite, which lets go of the interpreter, so it does not delay the tick."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(1, "capture-store")
        self._lock: sqlite3.Connection | None = None
        self._db: sqlite3.Connection | None = None

    async def create(self, document: Json) -> None:
        try:
            await self._on_thread(self._create, json.dumps(document))
        except StorageError:
            await self._on_thread(self._discard)
            self._thread.shutdown(wait=False)
            raise

    async def save(self, document: Json, scenes: Mapping[str, Json], blocks: Sequence[Block]) -> None:
        """Store all of this or none of it, so that the summary always matches the samples."""
        scene_rows = [(name, json.dumps(scene)) for name, scene in scenes.items()]
        await self._on_thread(self._save, json.dumps(document), scene_rows, blocks)

    async def close(self, unsaved_error: str | None = None) -> None:
        """Let go of the file. Give the error if it was the last save that failed."""
        try:
            await self._on_thread(self._close, unsaved_error)
        finally:
            self._thread.shutdown(wait=False)

    async def _on_thread(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except (sqlite3.Error, OSError) as error:
            # A quota or a limit on file size shows only as an I/O error.
            hint = ". The disk may be full" if "I/O" in str(error) else ""
            raise StorageError(f"cannot store the session: {error}{hint}", self.path) from error

    def _create(self, document: str) -> None:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        self._lock = sqlite3.connect(lock_path(self.path), isolation_level=None)
        self._lock.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE failure (error TEXT);"
        )
        self._db = db = sqlite3.connect(self.path)
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + SCHEMA)
        db.execute("INSERT INTO session VALUES (?)", (document,))
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        db.commit()

    def _save(self, document: str, scenes: list[tuple[str, str]], blocks: Sequence[Block]) -> None:
        assert self._db is not None
        with self._db as db:
            db.executemany("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?)", blocks)
            db.executemany(
                "INSERT INTO scenes VALUES (?, ?)"
                " ON CONFLICT (name) DO UPDATE SET document = excluded.document",
                scenes,
            )
            db.execute("UPDATE session SET document = ?", (document,))

    def _close(self, unsaved_error: str | None) -> None:
        assert self._db is not None and self._lock is not None
        # Failing here loses nothing: the log then stays beside the file, and is read with it.
        with contextlib.suppress(sqlite3.Error), contextlib.closing(self._lock), contextlib.closing(self._db):
            if unsaved_error is None:
                self._db.executescript("PRAGMA busy_timeout = 100; PRAGMA journal_mode = DELETE")
            else:
                # This fits in a page that the lock already has, so it works on a full disk.
                self._lock.execute("INSERT INTO failure VALUES (?)", (unsaved_error[:800],))
        if unsaved_error is None:
            with contextlib.suppress(OSError):  # Windows refuses while a reader has it open.
                lock_path(self.path).unlink()

    def _discard(self) -> None:
        for connection in (self._db, self._lock):
            if connection is not None:
                connection.close()
        with contextlib.suppress(OSError):
            for path in list(self.path.parent.glob(f"{self.path.stem}.*")):
                path.unlink()
