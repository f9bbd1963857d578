"""One session: an entity with an id, timers and a state machine."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable

from engine_host import Host, ServiceEntity

from .states import ENDED, FAILED, MOVES, STARTING, STOPPED, STOPPING


def new_id(now: float) -> str:
    """Ids sort by age, and differ between processes that share a data folder."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03}{os.urandom(2).hex()}"


class Session(ServiceEntity):
    """A subclass does its work in `run`, and returns from it soon after `stop_requested` is set."""

    def __init__(self, host: Host) -> None:
        self.started_at = time.time()
        super().__init__(host.service, new_id(self.started_at))
        self.host = host
        self.state = STARTING
        self.error: str | None = None
        self.stop_requested = asyncio.Event()
        self.ended = asyncio.Event()
        #: Called with no arguments after each change of state.
        self.observers: list[Callable[[], None]] = []
        self._actions: dict[int, tuple[Callable[[], None], bool]] = {}

    async def run(self) -> None:
        await self.stop_requested.wait()

    def after(self, seconds: float, action: Callable[[], None], repeat: bool = False) -> None:
        """Call `action` on an entity timer, unless the session has ended by then."""
        self._actions[self.addTimer(seconds, seconds if repeat else 0, 0)] = (action, repeat)

    def onTimer(self, timer_id: int, user_arg: int) -> None:
        action, repeat = self._actions[timer_id]
        if not repeat:
            del self._actions[timer_id]
        action()

    def move_to(self, state: str) -> bool:
        """Enter `state` if the present one allows it, so that a late answer changes nothing."""
        if state not in MOVES.get(self.state, ()):
            return False
        previous, self.state = self.state, state
        self.host.hooks.notify("session_state_changed", session=self, previous=previous, state=state)
        for observer in self.observers:
            observer()
        return True

    def stop(self, error: str | None = None) -> None:
        """Begin to stop. With an error the session will end as failed; the first error is kept."""
        if self.state in ENDED:
            return
        self.error = self.error or error
        self.stop_requested.set()
        self.move_to(STOPPING)

    @property
    def outcome(self) -> str:
        return FAILED if self.error else STOPPED

    def finish(self) -> None:
        self.stop()
        self.move_to(self.outcome)
        self.ended.set()
        self.destroy()
