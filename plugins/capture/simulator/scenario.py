"""Scenarios: JSON files that say what the simulated device does."""

import difflib
import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine_host import HostError

from ..collector.limits import Limits

BUNDLED = Path(__file__).with_name("scenarios")
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_FRAME_TIMES = 1_000_000
MAX_ENTRIES = 1000
YEAR = 365 * 86400

PROBLEMS = (
    "no-usbmuxd",
    "no-device",
    "not-trusted",
    "locked",
    "developer-mode-off",
    "image-not-mounted",
    "no-tunnel",
)
QUIRKS = (
    "no-signposts",
    "no-kdebug",
    "tracer-busy",
    "trace-never-acknowledges",
    "sysmon-never-acknowledges",
    "energy-empty",
    "rows-out-of-order",
    "rows-repeated",
    "no-prev-frame",
    "changed-processes-only",
    "slow-sysmon",
)
ACTIONS = (
    "unplug",
    "reboot",
    "silence",
    "sleep",
    "freeze",
    "quit",
    "launch",
    "background",
    "foreground",
    "stop-trace",
    "lag-trace",
    "bad-opcode",
    "stop-sysmon",
)


@dataclass(frozen=True)
class JankStretch:
    from_s: float
    to_s: float
    every_s: float
    ms: float


@dataclass(frozen=True)
class Incident:
    at_s: float
    do: str
    for_s: float = YEAR


@dataclass(frozen=True)
class ClockFaults:
    offset_s: float = 3 * 86400
    drift_ppm: float = 0
    slept_s: float = 86400


@dataclass(frozen=True)
class Scenario:
    """The fields are the file's keys in snake case; docs/simulator.md describes them."""

    name: str = ""
    document: Mapping[str, Any] = field(default_factory=dict, repr=False)
    description: str = ""
    ios: str = "16.7"
    app: str = "com.example.game"
    speed: float = 1
    frame_times_ms: Sequence[float] = field(default=(), repr=False)
    repeat: int = 1
    refresh_hz: float | None = None
    duration_s: float | None = None
    missed_refresh_rate: float = 0
    janks: Sequence[JankStretch] = ()
    period_s: float = YEAR
    flush_ms: float | None = None
    noise_per_frame: int = 0
    clock: ClockFaults = ClockFaults()
    problem: str | None = None
    quirks: Collection[str] = ()
    events: Sequence[Incident] = ()
    limits: Mapping[str, float] = field(default_factory=dict)

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, self.ios.split(".")))

    @property
    def needs_tunneld(self) -> bool:
        return (17,) <= self.version < (17, 4)


# A check takes a JSON value and its place in the file, and returns the value to keep.
Check = Callable[[Any, str], Any]


def _refuse(place: str, wanted: str, value: Any) -> HostError:
    containers: dict[type, str] = {list: "a list", dict: "an object"}
    shown = containers.get(type(value)) or json.dumps(value)[:40]
    return HostError(f"{place} must be {wanted}, not {shown}")


def _suggest(name: str, known: Collection[str]) -> str:
    spellings = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name[:100].lower(), spellings, n=1)
    return f"Did you mean {spellings[close[0]]}?" if close else f"Choose from {', '.join(known)}."


def _number(low: float, high: float, *, whole: bool = False) -> Check:
    def check(value: Any, place: str) -> float:
        if type(value) not in (int, float) or not low <= value <= high or (whole and value % 1):
            raise _refuse(place, f"a {'whole ' * whole}number from {low:,} to {high:,}", value)
        return int(value) if whole else float(value)

    return check


def _text(pattern: str, wanted: str) -> Check:
    def check(value: Any, place: str) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII | re.DOTALL):
            raise _refuse(place, wanted, value)
        return value

    return check


def _choice(options: Sequence[str]) -> Check:
    return _text("|".join(options), f"one of {', '.join(options)}")


def _list(item: Check, least: int = 0, most: int = MAX_ENTRIES) -> Check:
    def check(value: Any, place: str) -> list[Any]:
        if not isinstance(value, list):
            raise _refuse(place, "a list", value)
        if not least <= len(value) <= most:
            raise HostError(f"{place} must have {least} to {most:,} entries, not {len(value):,}")
        return [item(each, f"{place}[{index}]") for index, each in enumerate(value)]

    return check


def _object(build: Callable[..., Any], keys: Mapping[str, Check], required: Sequence[str] = ()) -> Check:
    def check(value: Any, place: str) -> Any:
        whole = place or "the scenario"
        if not isinstance(value, dict):
            raise _refuse(whole, "a JSON object", value)
        for key in value:
            if key not in keys:
                raise HostError(f"{whole} has an unknown key {key[:40]!r}. {_suggest(key, keys)}")
        for key in required:
            if key not in value:
                raise HostError(f"{whole} needs the key {key}")
        prefix = f"{place}." if place else ""
        return build(
            **{re.sub("([A-Z])", r"_\1", k).lower(): keys[k](v, prefix + k) for k, v in value.items()}
        )

    return check


_SECONDS = _number(0, YEAR)
_FRAME_MS = _number(0.01, 3_600_000)
_JANK = {"fromS": _SECONDS, "toS": _SECONDS, "everyS": _number(0.01, YEAR), "ms": _FRAME_MS}
_INCIDENT = {"atS": _SECONDS, "do": _choice(ACTIONS), "forS": _SECONDS}
_CLOCK = {"offsetS": _number(86400, YEAR), "driftPpm": _number(-10_000, 10_000), "sleptS": _number(0, 86400)}
_SCENARIO = _object(
    dict,
    {
        "description": _text(r"[^\ud800-\udfff]{0,1000}", "text of up to 1,000 characters"),
        "ios": _text(r"(1[4-9]|[2-9]\d)(\.\d\d?){1,2}", 'a version from "14.0" on, in quotes'),
        "app": _text(r"[\w.-]{1,155}", "a bundle id"),
        "speed": _number(0.01, 100_000),
        "frameTimesMs": _list(_FRAME_MS, 1, MAX_FRAME_TIMES),
        "repeat": _number(0, 1_000_000_000, whole=True),
        "refreshHz": _number(1, 1000),
        "durationS": _number(0.01, YEAR),
        "missedRefreshRate": _number(0, 1),
        "janks": _list(_object(JankStretch, _JANK, list(_JANK))),
        "periodS": _number(0.01, YEAR),
        "flushMs": _number(1, 2000),
        "noisePerFrame": _number(0, 5000, whole=True),
        "clock": _object(ClockFaults, _CLOCK),
        "problem": _choice(PROBLEMS),
        "quirks": _list(_choice(QUIRKS)),
        "events": _list(_object(Incident, _INCIDENT, ["atS", "do"])),
        "limits": _object(dict, dict.fromkeys(Limits._fields, _number(0, 100_000_000))),
    },
)


def parse_scenario(document: Any, name: str = "") -> Scenario:
    fields = _SCENARIO(document, "")
    listed = "frameTimesMs" in document
    for key in ("janks", "periodS", "missedRefreshRate") if listed else ("repeat",):
        if key in document:
            raise HostError(f"{key} has no effect {'with' if listed else 'without'} frameTimesMs")
    scenario = Scenario(name, document, **fields)
    if scenario.problem == "no-tunnel" and not scenario.needs_tunneld:
        raise HostError('the problem no-tunnel needs an ios from "17.0" to "17.3"')
    for index, stretch in enumerate(scenario.janks):
        if stretch.to_s <= stretch.from_s:
            raise HostError(f"janks[{index}].toS must come after its fromS")
    return scenario


def scenario_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.json"))


def load_scenario(name_or_path: str | None = None, *, files: bool = True) -> Scenario:
    """Load a bundled scenario by name or, if `files` allows it, a user's file."""
    name = "default" if name_or_path is None else name_or_path
    names = scenario_names()
    path = BUNDLED / f"{name}.json" if name in names else Path(os.path.expanduser(name)) if files else None
    try:
        if path is None or not path.is_file():
            kind = "scenario or file" if files else "scenario"
            raise HostError(f"there is no {kind} named {name[:200]!r}. {_suggest(name, names)}")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise HostError(f"cannot read the scenario: {error.strerror}", path) from None
    if len(data) > MAX_FILE_BYTES:
        raise HostError(f"a scenario may have up to {MAX_FILE_BYTES >> 20} MiB", path)
    try:
        return parse_scenario(json.loads(data, object_pairs_hook=_unique_keys), path.stem)
    except json.JSONDecodeError as error:
        raise HostError(f"not valid JSON: {error.msg} (column {error.colno})", path, error.lineno) from None
    except UnicodeDecodeError:
        raise HostError("not valid UTF-8; save the scenario as UTF-8", path) from None
    except (ValueError, RecursionError):
        raise HostError("a number is too long, or the nesting too deep", path) from None
    except HostError as error:
        raise HostError(error.message, path) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise HostError(f"the key {key[:40]!r} appears twice")
        result[key] = value
    return result
