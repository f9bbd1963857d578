"""Background tasks that are held, whose failures are logged, and that can end with an entity.

    background_tasks.spawn(self.refreshPrices(), entity=self)

This file uses only the public `KBEngine` API, so it can be copied to a project on KBEngine-Nex.
"""

from __future__ import annotations

import asyncio
import sys
import traceback
from collections.abc import Coroutine
from typing import Any, TypeVar

import KBEngine

T = TypeVar("T")

# Kept if the scripts are reloaded while tasks run.
_tasks: set[asyncio.Task[Any]] = globals().get("_tasks", set())
_by_entity: dict[int, set[asyncio.Task[Any]]] = globals().get("_by_entity", {})


def spawn(
    coroutine: Coroutine[Any, Any, T], *, entity: Any = None, name: str | None = None
) -> asyncio.Task[T]:
    """Start a task, from a coroutine or a plain callback. Destroying `entity` cancels it."""
    name = name or getattr(coroutine, "__qualname__", None)
    # No loop is running in a plain callback, so `asyncio.create_task` would fail there. With asyncio off,
    # `get_event_loop` would make a loop that nothing ever runs.
    loop: asyncio.AbstractEventLoop | None = vars(asyncio.get_event_loop_policy())["_local"]._loop
    if loop is None:
        coroutine.close()
        raise RuntimeError(
            f"{name} was not run: it needs the component's thread, and asyncioRepeatOffset above 0"
        )
    task = loop.create_task(coroutine, name=name)
    _tasks.add(task)
    task.add_done_callback(_finished)
    if entity is not None:
        _tie(task, _whole(entity))
    return task


def running(entity: Any = None) -> list[asyncio.Task[Any]]:
    """The unfinished tasks, or those of one entity."""
    tasks = _tasks if entity is None else _by_entity.get(id(_whole(entity)), ())
    return [task for task in tasks if not task.done()]


def cancel(entity: Any = None) -> None:
    """Cancel every task, or those of one entity."""
    for task in running(entity):
        task.cancel()


async def shutdown(timeout: float = 3.0) -> None:
    """Cancel every task but the caller's, and wait for their `finally` blocks."""
    tasks = [task for task in running() if task is not asyncio.current_task()]
    for task in tasks:
        task.cancel()
    for task in (await asyncio.wait(tasks, timeout=timeout))[1] if tasks else ():
        sys.stderr.write(f"the background task {task.get_name()} did not end within {timeout:g} s\n")


def _whole(entity: Any) -> Any:
    return entity.owner if isinstance(entity, KBEngine.EntityComponent) else entity


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        trace = "".join(traceback.format_exception(error))
        # Standard error is logged as an error, and leaves the level of later prints alone.
        sys.stderr.write(f"the background task {task.get_name()} failed\n{trace}")


def _tie(task: asyncio.Task[Any], entity: Any) -> None:
    """The engine tells only the entity of its end, so while it has tasks its `onDestroy` is wrapped."""
    if entity.isDestroyed:
        task.cancel()
        return
    key = id(entity)
    if key not in _by_entity:
        _by_entity[key] = set()
        entity.onDestroy = _OnDestroy(entity)
    _by_entity[key].add(task)

    def untie(task: asyncio.Task[Any]) -> None:
        _by_entity[key].remove(task)
        if not _by_entity[key]:
            del _by_entity[key]
            # The wrapper refers to the entity, which the engine would then never free.
            getattr(vars(entity).get("onDestroy"), "remove", lambda: None)()

    task.add_done_callback(untie)


class _OnDestroy:
    def __init__(self, entity: Any) -> None:
        self.entity = entity
        self.covered = vars(entity).get("onDestroy")
        self.__qualname__ = f"{entity.className}.onDestroy"

    def remove(self) -> None:
        del vars(self.entity)["onDestroy"]
        if self.covered is not None:
            self.entity.onDestroy = self.covered

    def __call__(self) -> Any:
        cancel(self.entity)
        self.remove()
        callback = getattr(self.entity, "onDestroy", None)
        return callback() if callback else None
