"""What a session is asked to record."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from engine_host import HostError

from ..sessions.errors import BadRequest
from . import checks, protocol
from .link import SIM
from .simulator.scenario import Scenario, load_scenario

REPLAY = "replay"
MAX_DURATION = 30 * 86400


@dataclass(frozen=True)
class Request:
    device: str | None  # "sim", a UDID, or None for the only phone that is plugged in
    name: str | None
    duration: float | None
    scenario: Scenario | None
    job: protocol.Record

    @property
    def needs_phone(self) -> bool:
        return self.scenario is None and not self.job.replay

    @classmethod
    def checked(
        cls,
        device: Any = SIM,
        app: Any = None,
        scenario: Any = None,
        duration: Any = None,
        name: Any = None,
        raw: Path | None = None,
        replay: Path | None = None,
    ) -> Self:
        """A scenario given as text is a name. Only a `Path` is read as a file."""
        device, app = _pasted("device", device), _pasted("app", app)
        if duration is not None:
            duration = checks.number("duration", duration, 0.001, MAX_DURATION)
        job = protocol.Record(app=app, raw=str(raw.absolute()) if raw else None)
        played = None
        if replay is not None:
            device, job = REPLAY, job._replace(replay=str(replay.absolute()))
        elif device is not None and device.lower() == SIM:
            device, played = SIM, _load(scenario)
            job = job._replace(app=app or played.app, limits=played.limits)
        else:
            job = job._replace(udid=device)
        if scenario is not None and played is None:
            raise BadRequest(f"a scenario can only be played by the device {SIM!r}")
        return cls(device, checks.optional_text("name", name), duration, played, job)


def _pasted(name: str, value: object) -> str | None:
    return checks.optional_text(name, value.strip() if isinstance(value, str) else value)


def _load(scenario: object) -> Scenario:
    is_file = isinstance(scenario, Path)
    wanted = str(scenario) if is_file else checks.optional_text("scenario", scenario)
    try:
        return load_scenario(wanted, files=is_file)
    except HostError as error:
        raise BadRequest(error.message, error.path, error.line) from error
