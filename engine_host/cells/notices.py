"""Callbacks that wait until the change that caused them is complete.

A script may then move, destroy or teleport anything from inside one. What that causes joins the end of
the queue, as in the engine, so each trap's enters and leaves stay in order.
"""

from __future__ import annotations

import math
from collections import deque
from typing import Any

from engine_host.entities.world import World

MAX_ROUNDS = 1000


class Notices:
    def __init__(self, world: World) -> None:
        self.due = math.inf
        self.waiting: deque[tuple[Any, str, tuple[Any, ...]]] = deque()
        self._world = world
        self._running = False

    def post(self, entity: Any, name: str, *args: Any) -> None:
        if entity._eh_parts or hasattr(entity, name):
            self.waiting.append((entity, name, args))

    def tell(self, entity: Any, name: str, *args: Any) -> None:
        self.post(entity, name, *args)
        self.settle()

    def settle(self) -> None:
        """Run what is waiting, unless a caller further up is already doing so."""
        waiting = self.waiting
        if self._running or not waiting:
            return
        self._running = True
        try:
            for _ in range(MAX_ROUNDS):
                for _ in range(len(waiting)):
                    entity, name, args = waiting.popleft()
                    if entity._eh_thread:
                        self._world.notify(entity, name, *args)
                if not waiting:
                    return
            self.due = 0
            self._world.reports.error(
                f"callbacks have set each other off {MAX_ROUNDS} times in a row, last {name} of {entity!r};"
                " the rest are put off"
            )
        finally:
            self._running = False

    def run(self, tick: int) -> None:
        self.due = math.inf
        self.settle()
