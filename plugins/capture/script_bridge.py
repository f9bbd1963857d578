"""The service component's end of `perf_capture`, which scripts in any component import."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine_host import Host, HostError

from ..sessions.states import ENDED, FAILED
from . import checks
from .metrics.summary import with_every_figure
from .request import Request
from .samples import Json
from .server_side import MAX_SCENES
from .session import CaptureSession
from .simulator.scenario import scenario_names

MESSAGE = "perf_capture"


class ScriptBridge:
    """A script names its recordings and scenes by keys of its own. The key None means every session."""

    def __init__(
        self,
        host: Host,
        open_session: Callable[[Request], CaptureSession],
        live: Callable[[], list[CaptureSession]],
    ) -> None:
        self._host = host
        self._open = open_session
        self._live = live
        self._sessions: dict[tuple[str, int | None], CaptureSession] = {}
        self._shared_scenes: dict[tuple[str, int], tuple[str, float]] = {}
        self._operations: dict[str, Callable[..., None]] = {
            "record": self._record,
            "stop": self._stop,
            "mark": self._mark,
            "begin": self._begin_scene,
            "end": self._end_scene,
        }

    def connect(self) -> None:
        self._host.service.handle(MESSAGE, self._receive)
        for component in self._host.components.values():
            vars(component.scripts.import_module("EngineHost"))["capture_enabled"] = True

    def join_open_scenes(self, session: CaptureSession) -> None:
        for scene, (name, when) in self._shared_scenes.items():
            session.server_side.begin_scene(scene, name, when)

    def _receive(self, sender: str, operation: str, key: int | None, *values: Any) -> None:
        try:
            self._operations[operation](sender, key, *values)
        except HostError as error:
            self._host.components[sender].log.error(f"perf_capture: {error}")

    def _targets(self, sender: str, key: int | None) -> list[CaptureSession]:
        if key is None:
            return [session for session in self._live() if not session.request.job.replay]
        session = self._sessions.get((sender, key))
        return [session] if session else []

    def _record(self, sender: str, key: int, options: Json) -> None:
        def send(document: Json) -> None:
            filled = {name: with_every_figure(document.get(name) or {}) for name in ("summary", "latest")}
            self._host.service.send(sender, MESSAGE, key, document, filled)

        scenario = options["scenario"]
        if (
            isinstance(scenario, str)
            and scenario not in scenario_names()
            and scenario.lower().endswith(".json")
        ):
            options["scenario"] = self._host.project.root / scenario
        try:
            session = self._open(Request.checked(**options))
        except HostError as error:
            return send({"state": FAILED, "error": str(error)})

        def report() -> None:
            send(session.describe())
            if session.state in ENDED:
                del self._sessions[sender, key]

        self._sessions[sender, key] = session
        session.observers.append(report)
        session.after(1, report, repeat=True)
        report()

    def _stop(self, sender: str, key: int) -> None:
        for session in self._targets(sender, key):
            session.stop()

    def _mark(self, sender: str, key: int | None, label: str, when: float) -> None:
        for session in self._targets(sender, key):
            if not session.stop_requested.is_set():
                session.server_side.mark(checks.text("a mark's label", label), when)

    def _begin_scene(self, sender: str, key: int | None, scene: int, name: str, when: float) -> None:
        checks.text("a scene's name", name)
        if key is None and len(self._shared_scenes) < MAX_SCENES:
            self._shared_scenes[sender, scene] = (name, when)
        for session in self._targets(sender, key):
            if not session.stop_requested.is_set():
                session.server_side.begin_scene((sender, scene), name, when)

    def _end_scene(self, sender: str, key: int | None, scene: int, when: float) -> None:
        self._shared_scenes.pop((sender, scene), None)
        for session in self._targets(sender, key):
            session.server_side.end_scene((sender, scene), when)
