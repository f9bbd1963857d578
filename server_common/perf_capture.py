"""Record an iPhone from a server script, and name the scenes and moments on its timeline.

    async def onBaseAppReady(isBootstrap):
        async with perf_capture.record(device="sim") as session:
            with session.scene("boss fight"):
                await fight()
        print(session.summary.fps)

Nothing here blocks, so all of it also works from synchronous callbacks and with asyncio off.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Generator
from time import perf_counter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import EngineHost

if TYPE_CHECKING:
    import asyncio

_MESSAGE = "perf_capture"
_ENDED = ("stopped", "failed")

# Kept if the scripts are reloaded while a recording runs.
_keys: itertools.count[int] = globals().get("_keys", itertools.count(1))
_recordings: dict[int, Recording] = globals().get("_recordings", {})


class CaptureError(Exception):
    """A recording could not start."""


def record(
    device: str | None = "sim",
    *,
    app: str | None = None,
    scenario: str | os.PathLike[str] | None = None,
    duration: float | None = None,
    name: str | None = None,
    onUpdate: Callable[[Recording], object] | None = None,
    onEnd: Callable[[Recording], object] | None = None,
) -> Recording:
    """Start to record `device`: "sim", a UDID, or None for the only phone that is plugged in.

    `onUpdate` is called each second and at each change of state, and `onEnd` once at the end.
    """
    if not _enabled():
        raise CaptureError(
            "the capture plugin is not enabled. Add <plugin>capture</plugin> to res/plugins.xml"
        )
    recording = Recording(onUpdate, onEnd)
    scenario = None if scenario is None else os.fspath(scenario)
    options = {"device": device, "app": app, "scenario": scenario, "duration": duration, "name": name}
    _send("record", recording._key, options)
    _recordings[recording._key] = recording
    return recording


def scene(name: str) -> Scene:
    """Begin a scene in every session of this host, whoever started it. With none, this does nothing."""
    return Scene(None, name)


def mark(label: str) -> None:
    """Mark this moment in every session of this host. With none, this does nothing."""
    _send("mark", None, str(label), perf_counter())


class Scene:
    """Lasts from its creation until `end`, or until the end of its `with` block."""

    def __init__(self, recording: int | None, name: str) -> None:
        self._keys = (recording, next(_keys))
        _send("begin", *self._keys, str(name), perf_counter())

    def end(self) -> None:
        _send("end", *self._keys, perf_counter())

    def __enter__(self) -> Scene:
        return self

    def __exit__(self, *error: object) -> None:
        self.end()


class Recording:
    """A script's view of a session. Awaiting it, or entering it with `async with`, waits until it runs."""

    def __init__(
        self, on_update: Callable[[Recording], object] | None, on_end: Callable[[Recording], object] | None
    ) -> None:
        self.id: str | None = None
        self.state = "starting"
        self.error: str | None = None
        self.simulated: bool | None = None
        #: The figures so far, and those of the latest second. One that was not measured is None.
        self.summary: Any = _NoFigures()
        self.latest: Any = _NoFigures()
        #: The whole session, as JSON.
        self.document: dict[str, Any] = {}
        self._key = next(_keys)
        self._on_update = on_update
        self._on_end = on_end
        self._has_run = False
        self._waiters: list[asyncio.Future[None]] = []

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    def scene(self, name: str) -> Scene:
        return Scene(self._key, name)

    def mark(self, label: str) -> None:
        _send("mark", self._key, str(label), perf_counter())

    def stop(self) -> _Ending:
        """Begin to stop. The result can be awaited for the final figures."""
        _send("stop", self._key)
        return _Ending(self)

    async def wait(self) -> Recording:
        """Wait until the session has ended, by whatever cause."""
        while not self.ended:
            await self._next_update()
        return self

    def __await__(self) -> Generator[Any, None, Recording]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Recording:
        try:
            while not (self._has_run or self.ended):
                await self._next_update()
        except BaseException:
            self.stop()
            raise
        if self.state == "failed" and not self._has_run:
            raise CaptureError(self.error)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *error: object) -> None:
        ending = self.stop()
        if kind is None or issubclass(kind, Exception):  # A cancelled task must not wait.
            await ending

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _next_update(self) -> asyncio.Future[None]:
        self._waiters.append(EngineHost.component.loop.create_future())
        return self._waiters[-1]

    def _update(self, document: dict[str, Any], figures: dict[str, dict[str, Any]]) -> None:
        component = EngineHost.component
        self.document = document
        self.id, self.simulated = document.get("id"), document.get("simulated")
        self.state, self.error = document["state"], document["error"]
        self.summary, self.latest = (
            SimpleNamespace(**figures["summary"]),
            SimpleNamespace(**figures["latest"]),
        )
        self._has_run |= self.state == "running"
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)
        # A task that waits for the start gets an exception instead.
        if self.state == "failed" and (self._has_run or not waiters):
            component.log.error(f"perf_capture: the recording failed: {self.error}")
        if self._on_update:
            component.invoke(self._on_update, self)
        if self.ended and self._on_end:
            component.invoke(self._on_end, self)


class _NoFigures:
    def __getattr__(self, name: str) -> None:
        return None


class _Ending:
    """Awaitable, but unlike a coroutine it need not be awaited."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __await__(self) -> Generator[Any, None, Recording]:
        return self._recording.wait().__await__()


def _enabled() -> bool:
    return hasattr(EngineHost, "capture_enabled")


def _send(operation: str, key: int | None, *values: object) -> None:
    if _enabled():
        EngineHost.component.send("service", _MESSAGE, operation, key, *values)


def _receive(sender: str, key: int, document: dict[str, Any], figures: dict[str, dict[str, Any]]) -> None:
    recording = _recordings.pop(key) if document["state"] in _ENDED else _recordings[key]
    recording._update(document, figures)


EngineHost.component.handle(_MESSAGE, _receive)
