"""The SQLite file, and the one thread that reads and writes it."""

from __future__ import annotations

import queue
import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from engine_host.dispatch.holds import Answer
from engine_host.errors import HostError
from engine_host.runtime.component import Component
from engine_host.storage.client import STORE_FILE
from engine_host.storage.mysql import add_functions

FORMAT_VERSION = 1
_BATCH = 500  # Jobs to a commit. Their callbacks run in one turn, which must stay short.

Job: TypeAlias = Callable[[sqlite3.Connection], Any]
Done: TypeAlias = Callable[[Any, Exception | None], object]
Outcome: TypeAlias = tuple[Any, Exception | None]


class Store:
    """Jobs run in order. Those that arrive together share a commit, and so one wait for the disk."""

    def __init__(self, component: Component, folder: Path) -> None:
        self.path = folder / STORE_FILE
        #: SQL statements or jobs, run in one transaction whenever the file is opened.
        self.schema: list[str | Job] = []
        self._component = component
        self._lock: sqlite3.Connection | None = None
        self._connection: sqlite3.Connection | None = None
        self._gathered: list[tuple[Job, Done]] = []
        self._batches: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def open(self) -> None:
        """Claim the folder, and check a store that exists. A new one is made by its first job."""
        self._claim()
        if self.path.exists():
            self._connect()

    def _claim(self) -> None:
        """A lock on a file of its own leaves the store readable by other tools, and dies with the process."""
        folder = self.path.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = sqlite3.connect(self.path.with_suffix(".lock"), timeout=0, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise HostError(f"cannot use this folder for data: {error}", folder) from None
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            busy = error.sqlite_errorname == "SQLITE_BUSY"
            cause = "another host is using this data folder; stop it, or choose another with --data"
            raise HostError(cause if busy else f"cannot lock this data folder: {error}", folder) from None
        self._lock = lock

    def _connect(self) -> sqlite3.Connection:
        if self._connection is not None:
            return self._connection
        if self._lock is None:
            self._claim()
        try:
            self.path.touch(mode=0o600)  # It holds accounts. SQLite gives its other files the same mode.
            connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise HostError(f"cannot open the store: {error}", self.path) from None
        self._connection = connection
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version not in (0, FORMAT_VERSION):
            raise HostError(f"the store has format {version}; this host reads {FORMAT_VERSION}", self.path)
        add_functions(connection)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("BEGIN IMMEDIATE")
        for step in self.schema:
            if isinstance(step, str):
                connection.execute(step)
            else:
                step(connection)
        if version == 0:
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        connection.execute("COMMIT")

    def submit(self, job: Job, done: Done) -> None:
        """Run `job` atomically on the store's thread; once that is on disk, `done(result, error)` here.

        A job is run again if a neighbour's failure rolls it back, so it must change only the database.
        """
        if not self._gathered:
            self._component.dispatcher.call_soon(self._hand_over)
        self._gathered.append((job, done))

    def _hand_over(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered and self._thread is None:
            self._thread = threading.Thread(target=self._work, name="engine-host store", daemon=True)
            self._thread.start()
        for start in range(0, len(gathered), _BATCH):
            answer = self._component.dispatcher.expect()
            self._batches.put(partial(self._run_batch, gathered[start : start + _BATCH], answer))

    def _work(self) -> None:
        while (batch := self._batches.get()) is not None:
            batch()

    def _run_batch(self, batch: list[tuple[Job, Done]], answer: Callable[[Answer], None]) -> None:
        outcomes: list[Outcome] = []
        end = len(batch)
        failure: Exception | None = None
        # A failure rolls back the jobs before it. They run again without it, and then the rest follow.
        while (start := len(outcomes)) < len(batch):
            if start == end:
                outcomes.append((None, failure))
                end = len(batch)
                continue
            results: list[Outcome] = []
            try:
                self._transact(batch[start:end], results)
                outcomes += results
            except Exception as error:
                if start + len(results) == end:  # The commit itself failed.
                    outcomes += [(None, error)] * len(results)
                else:
                    end, failure = start + len(results), error
        answer(partial(self._component.call, self._report, batch, outcomes))

    def _transact(self, batch: list[tuple[Job, Done]], results: list[Outcome]) -> None:
        connection = self._connect()
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for job, _ in batch:
                results.append((job(connection), None))

    def _report(self, batch: list[tuple[Job, Done]], outcomes: list[Outcome]) -> None:
        for (_, done), outcome in zip(batch, outcomes, strict=True):
            self._component.invoke(done, *outcome)

    def close(self) -> None:
        """Finish every job that was submitted, and release the folder."""
        self._hand_over()
        if self._thread is not None:
            self._batches.put(None)
            self._thread.join()
        for connection in (self._connection, self._lock):
            if connection is not None:
                connection.close()
