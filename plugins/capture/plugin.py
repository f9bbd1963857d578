"""The capture plugin's API, which other plugins reach as `host.plugins.get("capture")`."""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from engine_host import Host, HostError, PluginSettings, hookimpl

from ..sessions.errors import WrongState
from ..sessions.registry import Sessions
from .archive.pool import ReaderPool
from .feed import Feed
from .link import list_devices
from .protocol import plain_udid
from .request import Request
from .samples import Json
from .script_bridge import ScriptBridge
from .session import CaptureSession
from .simulator.scenario import scenario_names

TOTALS = ("sessions", "frames", "janks", "bigJanks", "samples", "dropped")


class Capture:
    """Call its methods on the service component's loop."""

    def __init__(self, host: Host, settings: PluginSettings) -> None:
        #: Counts since the host started, by whether the session was simulated.
        self.totals = {simulated: Counter(dict.fromkeys(TOTALS, 0)) for simulated in (False, True)}
        self._host = host
        self._readers = ReaderPool(host)
        self._scripts = ScriptBridge(host, self.open, self.live)
        self._listing: asyncio.Task[list[Json]] | None = None

    @hookimpl
    def plugin_start(self) -> None:
        self._scripts.connect()

    @hookimpl
    async def plugin_stop(self) -> None:
        await self._readers.close()

    @property
    def _sessions(self) -> Sessions:
        sessions: Any = self._host.plugins.get("sessions")
        return sessions  # type: ignore[no-any-return]

    def live(self) -> list[CaptureSession]:
        return [session for session in self._sessions.live.values() if isinstance(session, CaptureSession)]

    def open(self, request: Request) -> CaptureSession:
        for other in self.live():
            if request.needs_phone and other.request.needs_phone:
                ours, theirs = request.device, other.device["id"]
                if ours is None or theirs is None or plain_udid(ours) == plain_udid(theirs):
                    raise WrongState(f"session {other.id} is already recording that device")
        session = self._sessions.open(lambda: CaptureSession(self._host, request, self.totals))
        self.totals[session.simulated]["sessions"] += 1
        self._scripts.join_open_scenes(session)
        return session

    async def start(self, device: str | None = "sim", **options: Any) -> CaptureSession:
        """Start a session, with the options of `Request.checked`. It is `starting` when this returns."""
        session = self.open(Request.checked(device, **options))
        await session.created.wait()
        if not session.stored:
            raise HostError(session.error or "the session could not be stored")
        return session

    async def stop(self, id: str) -> Json:
        session = await self._find_live(id)
        session.stop()
        await session.ended.wait()
        return session.describe()

    async def mark(self, id: str, label: str) -> Json:
        session = await self._find_live(id)
        mark = session.mark(label)
        await session.saved()
        return mark

    async def add_server_events(self, id: str, body: object) -> Json:
        session = await self._find_live(id)
        session.require_open()
        accepted = session.server_side.add_remote(body)
        await session.saved()
        return {"accepted": accepted}

    async def describe(self, id: str) -> Json:
        if session := self._live_or_none(id):
            return session.describe()
        document: Json = json.loads(await self.query("session", id=id))
        return document

    async def follow(self, id: str) -> AsyncIterator[Json]:
        if session := self._live_or_none(id):
            return session.feed.follow(session.describe)
        document = await self.describe(id)

        async def once() -> AsyncIterator[Json]:
            yield await anext(Feed().follow(lambda: document))

        return once()

    async def devices(self) -> list[Json]:
        # Callers share one listing, since each takes a process.
        if self._listing is None or self._listing.done():
            self._listing = asyncio.create_task(list_devices())
            release = self._host.dispatcher.hold(paced=True)
            self._listing.add_done_callback(lambda _: release())
        return await asyncio.shield(self._listing)

    def scenarios(self) -> list[str]:
        return scenario_names()

    async def query(self, name: str, /, **arguments: Any) -> bytes:
        """Call a method of `Archive` in a reader process, and return its result as encoded JSON."""
        return await self._readers.ask(name, arguments)

    async def export(self, id: str, format: str, path: str | Path) -> None:
        await self.query("export", id=id, format=format, path=str(path))

    def _live_or_none(self, id: str) -> CaptureSession | None:
        return next((session for session in self.live() if session.id == id), None)

    async def _find_live(self, id: str) -> CaptureSession:
        if session := self._live_or_none(id):
            return session
        document = await self.describe(id)
        if session := self._live_or_none(document["id"]):
            return session
        where = " in another process" if document["state"] in ("starting", "running", "reconnecting") else ""
        raise WrongState(f"session {document['id']} is {document['state']}{where}")
