"""Awaitable forms of the engine's calls that answer through a callback.

    avatar, wasActive = await awaitables.createEntityFromDBID("Avatar", dbid)
    await awaitables.writeToDB(avatar)

Each makes its call at once and returns a future. The engine does not always call back, so each has a timeout.
A timeout or a cancellation ends only the wait: the engine's work goes on.

This file uses only the public `KBEngine` API, so it can be copied to a project on KBEngine-Nex.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import KBEngine

T = TypeVar("T")

TIMEOUT = 30.0


class EngineError(Exception):
    """The engine answered that the call failed."""


class Loaded(NamedTuple):
    entity: Any
    wasActive: bool


class SqlResult(NamedTuple):
    rows: list[list[bytes | None]] | None
    affected: int | None
    insertID: int | None


def writeToDB(
    entity: Any, shouldAutoLoad: bool | None = None, *, timeout: float = TIMEOUT
) -> asyncio.Future[int]:
    """Gives the entity's databaseID."""
    label = f"writeToDB of {entity.className} {entity.id}"
    extra = () if shouldAutoLoad is None else (shouldAutoLoad,)

    def convert(success: bool, saved: Any) -> int:
        _require(success, f"{label} failed")
        return int(entity.databaseID)

    return _call(label, lambda done: entity.writeToDB(done, *extra), convert, timeout)


def createEntityFromDBID(entityType: str, dbid: int, *, timeout: float = TIMEOUT) -> asyncio.Future[Loaded]:
    label = f"createEntityFromDBID of {entityType} {dbid}"

    def convert(entity: Any, dbid: int, was_active: int) -> Loaded:
        _require(entity is not None, f"{label} failed")
        return Loaded(entity, bool(was_active))

    return _call(label, lambda done: KBEngine.createEntityFromDBID(entityType, dbid, done), convert, timeout)


def createEntityAnywhere(
    entityType: str, params: dict[str, Any] | None = None, *, timeout: float = TIMEOUT
) -> asyncio.Future[Any]:
    """Gives the entity, or its EntityCall if it was made on another baseapp."""
    label = f"createEntityAnywhere of {entityType}"

    def convert(entity: Any) -> Any:
        _require(entity is not None, f"{label} failed")
        return entity

    return _call(
        label, lambda done: KBEngine.createEntityAnywhere(entityType, params or {}, done), convert, timeout
    )


def executeRawDatabaseCommand(sql: str, *, timeout: float = TIMEOUT) -> asyncio.Future[SqlResult]:
    label = "executeRawDatabaseCommand"

    def convert(rows: Any, affected: int | None, insert_id: int | None, error: str | None) -> SqlResult:
        _require(not error, f"{label} failed: {error}")
        return SqlResult(rows, affected, insert_id)

    return _call(label, lambda done: KBEngine.executeRawDatabaseCommand(sql, done), convert, timeout)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise EngineError(message)


def _call(
    label: str, start: Callable[[Callable[..., None]], object], convert: Callable[..., T], timeout: float
) -> asyncio.Future[T]:
    loop = asyncio.get_event_loop()
    future: asyncio.Future[T] = loop.create_future()

    def answered(*answer: Any) -> None:
        if not future.done():
            try:
                future.set_result(convert(*answer))
            except Exception as error:
                future.set_exception(error)

    def expired() -> None:
        if not future.done():
            future.set_exception(TimeoutError(f"{label} had no answer within {timeout:g} s"))

    start(answered)
    timer = loop.call_later(timeout, expired)
    future.add_done_callback(lambda _: timer.cancel())
    return future
