"""A running capture: its tasks, from the first contact with the device to the close-out."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from engine_host import Host, HostError

from ..sessions.errors import WrongState
from ..sessions.session import Session
from ..sessions.states import RECONNECTING, RUNNING
from . import checks, protocol
from .diagnostics import Ledger
from .feed import Feed
from .link import START_LIMIT, Crashed, Link
from .metrics.summary import with_every_figure
from .pipeline import Pipeline
from .recording import Recording
from .request import Request
from .samples import Json, Sample
from .server_side import ServerSide
from .sources import PluginSources
from .store.layout import session_path
from .store.saver import Saver
from .store.writer import SessionWriter, StorageError

CLOSEOUT_BUDGET = 8.0
DRAIN_LIMIT = 0.5
# Of the budget, this much is kept for the drain, the children's exits and the last save.
CLOSEOUT_RESERVE = 3.0
# With this many samples unsaved the consumer waits for the disk.
MAX_UNSAVED = 2048
# How many calls of `capture_samples` a plugin may fall behind: about a minute's.
PLUGIN_BACKLOG = 256
# A collector reports every second. One that is silent through a whole period has hung.
SILENCE_LIMIT = 30.0


class CaptureSession(Session):
    def __init__(self, host: Host, request: Request, totals: Mapping[bool, Counter[str]]) -> None:
        super().__init__(host)
        self.request = request
        self.simulated = request.scenario is not None
        self.device: Json = {"id": request.device}
        self.app = request.job.app
        self.recording = Recording()
        self.server_side = ServerSide(self.recording)
        self.feed = Feed()
        self.link = Link(request.job, request.scenario and request.scenario.document)
        self.pipeline = Pipeline(self._accept, self._fold_and_pace)
        #: Set once the session's file exists, or has failed to.
        self.created = asyncio.Event()
        self.stored = False
        self._totals = totals
        self._writer = SessionWriter(session_path(host.data_root, self.id))
        assert host.service.loop is not None
        self._saver = Saver(self._save, host.service.loop)
        self._unsaved = 0
        self._has_run = False
        self._heard = 0
        self._ended_at: float | None = None
        self._scenes: dict[str, Json] = {}
        self._ledger = Ledger()
        self._handlers: dict[type, Callable[[Any], None]] = {
            **self.recording.handlers,
            protocol.Connected: self._on_connected,
            protocol.Reconnecting: self._on_reconnecting,
            Crashed: self._on_crash,
            protocol.SourceState: self._on_source_state,
            protocol.Diagnostics: self._on_diagnostics,
            protocol.Ended: self._on_ended,
        }
        self._document = self._compose()
        self.observers.append(self._saver.hurry)

    # For plugins.

    def describe(self) -> Json:
        """The session as JSON, as of the last quarter second."""
        now = {"state": self.state, "error": self.error, "scenes": list(self._scenes.values())}
        return {**self._document, **self._identity(), **now}

    @property
    def summary(self) -> SimpleNamespace:
        return SimpleNamespace(**with_every_figure(self._document["summary"]))

    @property
    def latest(self) -> SimpleNamespace:
        """The figures of the latest whole second."""
        return SimpleNamespace(**with_every_figure(self._document["latest"] or {}))

    def mark(self, label: str) -> Json:
        self.require_open()
        return self.server_side.mark(checks.text("label", label), time.perf_counter())

    @contextlib.contextmanager
    def scene(self, name: str) -> Iterator[None]:
        self.require_open()
        key = object()
        self.server_side.begin_scene(key, checks.text("a scene's name", name), time.perf_counter())
        try:
            yield
        finally:
            self.server_side.end_scene(key, time.perf_counter())

    def require_open(self) -> None:
        if self.stop_requested.is_set():
            raise WrongState(f"session {self.id} is {self.state}")

    async def saved(self) -> None:
        """Wait until all that has happened so far is in the file."""
        if not await self._saver.saved():
            raise HostError(self.error or f"session {self.id} ended before that could be stored")

    # Its life.

    async def run(self) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(self.host.dispatcher.hold(paced=True))
            stack.callback(self.created.set)
            try:
                await self._writer.create(self._document)
            except StorageError as error:
                return self.stop(str(error))
            self.stored = True
            self.created.set()
            if not self.request.job.replay:  # What this host does now is no part of an old recording.
                stack.callback(self.host.monitor.subscribe(self.server_side.observe))
            saving = asyncio.create_task(self._guarded(self._saver.run()))
            try:
                await self._record()
            finally:
                self._ended_at = time.time()
                self._saver.close()
                await self._writer.close(None if await saving else self.error)
                self._document = self._compose()

    async def _record(self) -> None:
        extras = PluginSources(self.recording, self.pipeline)
        answers = await self.host.hooks.call("capture_sources", session=self)
        self.link.job = self.link.job._replace(extra_sources=extras.adopt(answers, self.host.service.log))
        self.after(START_LIMIT, self._give_up_starting)
        self.after(SILENCE_LIMIT, self._check_silence, repeat=True)
        pump = asyncio.create_task(self._guarded(self.pipeline.pump(self.link.messages())))
        consumer = asyncio.create_task(self._guarded(self.pipeline.consume()))
        if not self.request.job.replay:
            extras.start(self)
        await self.stop_requested.wait()

        began = time.perf_counter()
        status = "clean"
        extras.stop()
        self.link.stop()
        if not await _ends_within(pump, CLOSEOUT_BUDGET - CLOSEOUT_RESERVE):
            status = "graceful_stop_timeout"
        self.pipeline.close()
        if not await _ends_within(consumer, DRAIN_LIMIT) and status == "clean":
            status = "drain_timeout"
        await self.link.close()
        self.recording.close_gap(None if self.request.job.replay else began)
        if self.recording.missed_app:
            self.stop(
                f"the app {self.app} was never in the foreground, so nothing counted."
                " Check its bundle id, and open it on the phone"
            )
        self._ledger.own |= {
            "ingressUndrained": self.pipeline.undrained,
            "overallCloseoutStatus": status,
            "stopDurationMs": round((time.perf_counter() - began) * 1e3, 1),
        }

    async def _guarded(self, work: Awaitable[None]) -> bool:
        """Run one of the session's tasks. If it fails, so does the session."""
        try:
            await work
        except (HostError, OSError) as error:
            self.stop(str(error))
        except Exception as error:
            self.host.service.log.exception(f"session {self.id} failed", error)
            self.stop(f"internal error: {error!r}")
        else:
            return True
        return False

    def _give_up_starting(self) -> None:
        if not self._has_run:
            self.stop(f"the device did not begin to record within {START_LIMIT:g} s. Plug it in again")

    def _check_silence(self) -> None:
        heard, self._heard = self._heard, self.pipeline.consumed
        if heard == self._heard and self._has_run and not self.pipeline.undrained:
            self.link.replace_collector()

    # The consumer's side.

    def _accept(self, message: Any) -> None:
        self._handlers[type(message)](message)

    def _on_connected(self, device: protocol.Connected) -> None:
        self.simulated, self.app = device.simulated, device.app or self.app
        facts = {"name": device.name, "model": device.model, "osVersion": device.ios, "route": device.route}
        self.device = {"id": self.request.device or device.udid} | {k: v for k, v in facts.items() if v}
        self.recording.regain_contact()
        if self._has_run:
            self.move_to(RUNNING)

    def _on_source_state(self, change: protocol.SourceState) -> None:
        self.recording.handlers[protocol.SourceState](change)
        if change.state == "failed":
            self.host.service.log.warning(f"session {self.id}: {change.source} failed: {change.cause}")
        # A script that awaits the start then names a scene, so the frames must be on by then.
        if change.source == "frames" and not self._has_run:
            self._has_run = True
            if self.move_to(RUNNING) and self.request.duration:
                self.after(self.request.duration, self.stop)

    def _on_reconnecting(self, message: protocol.Reconnecting) -> None:
        self.recording.lose_contact()
        if self.move_to(RECONNECTING):
            self.host.service.log.warning(f"session {self.id} is reconnecting: {message.cause}")

    def _on_crash(self, message: Crashed) -> None:
        self._ledger.collector_crashed()
        self._on_reconnecting(message)

    def _on_diagnostics(self, message: protocol.Diagnostics) -> None:
        self._totals[self.simulated]["dropped"] += self._ledger.collector_reported(message.values)

    def _on_ended(self, message: protocol.Ended) -> None:
        self.stop((message.message or message.problem) if message.reason == "failed" else None)

    async def _fold_and_pace(self) -> None:
        self._fold()
        if self._unsaved >= MAX_UNSAVED and not await self._saver.saved():
            self.recording.take_blocks()  # The store has failed, and with it the session.

    def _fold(self) -> None:
        stats = self.recording.summary.frames
        janks, big_janks = stats.janks, stats.big_janks
        frames, readings, seconds = self.recording.fold(last=self._ended_at is not None)
        self.pipeline.mark_ingested()
        self.feed.seconds.extend(seconds)
        samples = (*map(Sample.of_frame, frames), *map(Sample.of_reading, readings))
        if not samples:
            return
        self._unsaved += len(samples)
        self.feed.samples.extend(samples)
        arguments = {"session": self, "samples": samples}
        dropped = len(samples) * self.host.hooks.offer("capture_samples", arguments, PLUGIN_BACKLOG)
        self._ledger.own["pluginDropCount"] += dropped
        self._totals[self.simulated].update(
            frames=len(frames),
            samples=len(samples),
            janks=stats.janks - janks,
            bigJanks=stats.big_janks - big_janks,
            dropped=dropped,
        )

    async def _save(self) -> None:
        self._fold()
        self.server_side.flush()
        scenes = self.recording.scenes.take_changed(self.recording.catalog, self.recording.frame_source)
        self._scenes |= scenes
        self._document = self._compose()
        self._unsaved = 0
        await self._writer.save(self._document, scenes, self.recording.take_blocks())

    def _identity(self) -> Json:
        recording = self.recording
        return {"simulated": self.simulated, "device": self.device, "frameSource": recording.frame_source}

    def _compose(self) -> Json:
        recording, request = self.recording, self.request
        return {
            "id": self.id,
            "name": request.name,
            "state": self.state if self._ended_at is None else self.outcome,
            **self._identity(),
            "app": self.app,
            "scenario": request.scenario and request.scenario.name,
            "startedAt": self.started_at,
            "endedAt": self._ended_at,
            "error": self.error,
            **recording.describe(live=not request.job.replay),
            "diagnostics": self._ledger.describe(self.pipeline, recording, failed=bool(self.error)),
        }


async def _ends_within(task: asyncio.Task[Any], seconds: float) -> bool:
    """Wait for a task, and cancel it at the limit.

    The wait is in slices, so that a script which blocks the host uses up one slice and not the limit.
    """
    for _ in range(10):
        if (await asyncio.wait([task], timeout=seconds / 10))[0]:
            return True
    task.cancel()
    await asyncio.wait([task])
    return False
