"""Holding a component's tasks, counting them by origin and reporting their failures."""

from __future__ import annotations

import asyncio
import functools
from collections import Counter
from contextvars import Context
from typing import Any
from weakref import WeakSet

from engine_host.log import Logger

#: An origin with this many live tasks is watched; it is reported if the count then keeps growing.
_MANY = 100
_RISES = 4
_FRESH_LIMIT = 256


def callable_name(function: Any) -> str:
    """The name by which a script's author knows a callback."""
    while isinstance(function, functools.partial):
        # `asyncio.to_thread` wraps its function as `partial(context.run, function)`.
        wrapped = isinstance(getattr(function.func, "__self__", None), Context) and function.args
        function = function.args[0] if wrapped else function.func
    return str(getattr(function, "__qualname__", None) or type(function).__qualname__)


def pass_on_interrupt(error: BaseException) -> None:
    """Nothing that a script raises ends the host, but Ctrl-C and pytest's verdicts are not the script's."""
    if isinstance(error, KeyboardInterrupt) or any(
        kind.__module__ == "_pytest.outcomes" for kind in type(error).__mro__
    ):
        raise error


class TaskBook:
    """Every entry leaves by its task's done-callback, so a waiting task costs no time."""

    def __init__(self, log: Logger) -> None:
        self._log = log
        self._origins: dict[asyncio.Task[Any], str] = {}
        self._context = Context()
        self._rises: dict[str, list[int]] = {}
        self._counts: Counter[str] = Counter()
        self._fresh: list[asyncio.Task[Any]] = []
        self._failed: WeakSet[asyncio.Task[Any]] = WeakSet()

    def __len__(self) -> int:
        return self.by_origin.total()

    @property
    def by_origin(self) -> Counter[str]:
        self.enter_fresh()
        return self._counts

    def add(self, task: asyncio.Task[Any]) -> None:
        self._fresh.append(task)
        if len(self._fresh) > _FRESH_LIMIT:
            self.enter_fresh()

    def enter_fresh(self) -> None:
        """Put off until a pump ends, by when most short tasks have too and need no entry."""
        fresh, self._fresh = self._fresh, []
        for task in fresh:
            if not task.done():
                origin = self._origins[task] = getattr(task.get_coro(), "__qualname__", "unnamed")
                self._counts[origin] += 1
                task.add_done_callback(self._remove, context=self._context)
            elif task._log_traceback:
                self._failed.add(task)

    def _remove(self, task: asyncio.Task[Any]) -> None:
        if task._log_traceback:
            self._failed.add(task)
        origin = self._origins.pop(task)
        if self._counts[origin] > 1:
            self._counts[origin] -= 1
        else:
            self._counts.pop(origin)

    def all(self, loop: asyncio.AbstractEventLoop) -> list[asyncio.Task[Any]]:
        """The unfinished tasks, oldest first, and then any that were made without `create_task`."""
        self.enter_fresh()
        known = [task for task in self._origins if not task.done()]
        return known + [task for task in asyncio.all_tasks(loop) if task not in self._origins]

    def supervise(self, task: asyncio.Task[Any]) -> None:
        task.add_done_callback(self._report, context=self._context)

    def _report(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._log.exception(f"{task.get_name()} failed", error)

    def report_uncollected(self) -> None:
        """asyncio reports an exception that nobody read only when its task is freed, which may be never."""
        self.enter_fresh()
        for task in list(self._failed):
            if task._log_traceback and (error := task.exception()):
                self._log.exception(
                    f"Task exception was never retrieved: {callable_name(task.get_coro())}", error
                )

    def check_growth(self) -> None:
        """Call at intervals. Warns of an origin that had more tasks at each of the last few calls."""
        rising = {}
        for origin, count in self.by_origin.items():
            counts = self._rises.get(origin, [])
            counts = [*counts, count] if counts and count > counts[-1] else [count]
            if len(counts) > _RISES and count >= max(_MANY, 2 * counts[0]):
                self._log.warning(f"tasks of {origin} keep growing: from {counts[0]} to {count}")
                counts = [count]
            rising[origin] = counts[:1] + counts[1:][-_RISES:]
        self._rises = rising


def describe_task(task: asyncio.Task[Any]) -> str:
    """A task's name, its coroutine and the line at which it waits."""
    text = f"{task.get_name()} ({callable_name(task.get_coro())})"
    for frame in task.get_stack(limit=1):
        text += f" at {frame.f_code.co_filename}:{frame.f_lineno}"
    return text
