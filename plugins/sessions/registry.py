"""The sessions that have not yet ended."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TypeVar

from engine_host import Host, PluginSettings, hookimpl

from .errors import LimitReached, WrongState
from .session import Session

S = TypeVar("S", bound=Session)

DEFAULT_LIMIT = 8


class Sessions:
    def __init__(self, host: Host, settings: PluginSettings) -> None:
        self.limit = settings.integer("maxSessions", DEFAULT_LIMIT)
        if self.limit < 1:
            raise settings.error("maxSessions", "must be at least 1")
        self.live: dict[str, Session] = {}
        self._host = host
        self._closing = False

    def open(self, create: Callable[[], S]) -> S:
        """Create a session and run it."""
        if self._closing:
            raise WrongState("the host is shutting down, so no session can start")
        if len(self.live) >= self.limit:
            raise LimitReached(
                f"{self.limit} sessions are running, which is the limit. "
                "Stop one, or raise maxSessions for the sessions plugin in plugins.xml"
            )
        session = create()
        self.live[session.id] = session
        self._host.hooks.notify("session_state_changed", session=session, previous=None, state=session.state)
        self._host.service.spawn(self._run(session), "session")
        return session

    async def _run(self, session: Session) -> None:
        try:
            await session.run()
        except BaseException as error:
            session.stop(f"the session broke off: {error!r}")
            raise
        finally:
            del self.live[session.id]
            session.finish()

    @hookimpl
    async def host_stopping(self) -> None:
        self._closing = True
        sessions = list(self.live.values())
        for session in sessions:
            session.stop()
        await asyncio.gather(*(session.ended.wait() for session in sessions))

    @hookimpl
    async def plugin_stop(self) -> None:
        # A boot that fails stops the plugins without the host's stages.
        await self.host_stopping()
