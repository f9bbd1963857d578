"""A component's end of its requests to dbmgr."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any, TypeAlias

from engine_host.runtime.component import Component

STORE_FILE = "entities.sqlite3"

#: Gets the result and None, or None and the cause.
Answer: TypeAlias = Callable[[Any, "str | None"], None]


class Database:
    """Every request is answered exactly once, in the order of asking."""

    def __init__(self, component: Component) -> None:
        self._component = component
        self._ids = count(1)
        self._waiting: dict[int, Answer] = {}
        component.handle("db.answer", self._on_answer)

    def request(self, kind: str, answer: Answer, *values: Any) -> None:
        component, request = self._component, next(self._ids)
        if component.reaches("dbmgr"):
            component.send("dbmgr", kind, request, *values)
        else:
            component.send(component.name, "db.answer", request, None, "no dbmgr is running")
        self._waiting[request] = answer

    def _on_answer(self, sender: str, request: int, result: Any, error: str | None) -> None:
        self._waiting.pop(request)(result, error)
