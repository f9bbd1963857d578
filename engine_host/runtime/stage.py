"""The interpreter-wide state that belongs to whichever component is running."""

from __future__ import annotations

import asyncio
import sys
from asyncio import _get_running_loop, _set_running_loop
from typing import Any, Protocol

from engine_host.dispatch.loop import HostLoop
from engine_host.log import Logger
from engine_host.project.importer import ScriptImporter


class Actor(Protocol):
    log: Logger
    loop: HostLoop | None
    #: Where asyncio is off, the loop that a script made current, if any.
    own_loop: asyncio.AbstractEventLoop | None
    scripts: ScriptImporter


class Stage:
    """Switches the modules, the current loop and the standard streams from one component to another."""

    def __init__(self) -> None:
        self.current: Actor | None = None
        self._resting: Actor | None = None
        self.outside: tuple[Any, ...] = ()
        self._loop_slot: Any = None
        self._own_loop: object = None

    def enter(self, actor: Actor) -> tuple[Actor | None, asyncio.AbstractEventLoop | None]:
        """Make `actor` current, with no loop running. Give the result to `leave`."""
        before = self.current, _get_running_loop()
        _set_running_loop(None)
        self.switch(actor)
        return before

    def leave(self, before: tuple[Actor | None, asyncio.AbstractEventLoop | None]) -> None:
        self.switch(before[0])
        _set_running_loop(before[1])

    def switch(self, actor: Actor | None) -> None:
        previous, self.current = self.current, actor
        slot = self._loop_slot
        if previous is None:
            slot = self._loop_slot = _current_loop_slot()
            self.outside = sys.stdout, sys.stderr, slot._loop, slot._set_called
        elif previous.loop is None:
            previous.own_loop = slot._loop
        shown, wanted = previous or self._resting, actor or self._resting
        if shown is not wanted:
            if shown is not None:
                shown.scripts.hide()
            if wanted is not None:
                wanted.scripts.show()
        if actor is None:
            sys.stdout, sys.stderr, slot._loop, slot._set_called = self.outside
        else:
            sys.stdout, sys.stderr, slot._loop = (
                actor.log.stdout,
                actor.log.stderr,
                actor.loop or actor.own_loop,
            )
            slot._set_called = False  # As in a new process, `get_event_loop` makes one if there is none.

    def rest_on(self, actor: Actor | None) -> None:
        """Keep the actor's modules and current loop in place between entries, for a test's direct calls."""
        if self.current is None and actor is not self._resting:
            slot = _current_loop_slot()
            if self._resting is None:
                self._own_loop = slot._loop
            else:
                self._resting.scripts.hide()
            if actor is not None:
                actor.scripts.show()
            # An async test's loop stays current, and one that has gone meanwhile is not brought back.
            if _get_running_loop() is None and slot._loop is self._loop_of(self._resting):
                slot._loop = self._loop_of(actor)
            self._resting = actor

    def _loop_of(self, actor: Actor | None) -> object:
        return self._own_loop if actor is None else actor.loop or actor.own_loop


def _current_loop_slot() -> Any:
    """asyncio has no public way to read the current loop without creating one."""
    return vars(asyncio.get_event_loop_policy())["_local"]
