"""kbengine.xml: the keys that the host reads, and the engine's defaults for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, overload

from engine_host.errors import HostError
from engine_host.project.xml import Element, leading_integer, leading_number, line_of, read_xml, text_of

T = TypeVar("T")

MIN_ASYNCIO_OFFSET = 0.01
COMPONENT_NAMES = ("baseapp", "cellapp", "loginapp", "interfaces", "dbmgr", "logger", "bots")


def _integer(low: int = 0, high: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        value = leading_integer(text)
        if value is None or not low <= value <= high:
            raise ValueError(f"a whole number from {low} to {high}")
        return value

    return parse


def _number(text: str) -> float:
    value = leading_number(text)
    # C would read "0,01" as 0, which switches the feature off without a word.
    if value is None or not math.isfinite(value) or "," in text:
        raise ValueError("a number")
    return value


def _at_least(low: float) -> Callable[[str], float]:
    return lambda text: max(low, _number(text))


def _pump_offset(text: str) -> float:
    value = _number(text)
    return max(value, MIN_ASYNCIO_OFFSET) if value > 0 else 0.0


def parse_flag(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "1")


class Key(Generic[T]):
    """One setting. Read from a Settings object, it is the default unless the project overrides it."""

    def __init__(self, path: str, default: T, parse: Callable[[str], T]) -> None:
        self.path = path
        self.default = default
        self.parse = parse

    @overload
    def __get__(self, settings: None, owner: type) -> Key[T]: ...
    @overload
    def __get__(self, settings: Settings, owner: type) -> T: ...
    def __get__(self, settings: Settings | None, owner: type) -> Key[T] | T:
        return self if settings is None else cast(T, settings.values.get(self.path, self.default))


_ACCOUNTS = "dbmgr/account_system"


class Settings:
    """The project's kbengine.xml over the engine's defaults, and `--set` values over both."""

    game_update_hertz = Key("gameUpdateHertz", 10, _integer(1, 1000))
    asyncio_repeat_offset = Key("asyncioRepeatOffset", 0.0, _pump_offset)
    asyncio_use_idle_time = Key("asyncioUseIdleTime", False, parse_flag)
    stall_budget = Key("stallBudget", 0.1, _at_least(0))
    publish_state = Key("publish/state", 0, _integer(-128, 127))
    shutdown_waittick = Key("shutdown_waittick", 1.0, _at_least(0))
    callback_timeout = Key("callback_timeout", 300.0, _at_least(5))
    archive_period = Key("baseapp/archivePeriod", 300.0, _at_least(0))
    base_destroy_batch = Key("baseapp/shutdown/perSecsDestroyEntitySize", 100, _integer(1))
    cell_destroy_batch = Key("cellapp/shutdown/perSecsDestroyEntitySize", 100, _integer(1))
    view_radius = Key("cellapp/defaultViewRadius/radius", 80.0, _at_least(0))
    view_hysteresis = Key("cellapp/defaultViewRadius/hysteresisArea", 5.0, _at_least(0))
    witness_timeout = Key("cellapp/witness/timeout", 15, _integer(0, 65535))
    position_packing = Key("cellapp/coordinate_system/entity_posdir_updates/type", 2, _integer())
    coordinate_system = Key("cellapp/coordinate_system/enable", True, parse_flag)
    ranges_use_y = Key("cellapp/coordinate_system/rangemgr_y", False, parse_flag)
    account_entity_type = Key(f"{_ACCOUNTS}/accountEntityScriptType", "Account", str)
    account_registration = Key(f"{_ACCOUNTS}/account_registration/enable", False, parse_flag)
    login_auto_create = Key(f"{_ACCOUNTS}/account_registration/loginAutoCreate", False, parse_flag)
    account_type = Key("loginapp/account_type", 3, _integer(1, 3))
    orders_timeout = Key("interfaces/orders_timeout", 3600.0, _at_least(0))
    bots_total = Key("bots/defaultAddBots/totalCount", 10, _integer())
    bots_tick_time = Key("bots/defaultAddBots/tickTime", 0.1, _at_least(0))
    bots_tick_count = Key("bots/defaultAddBots/tickCount", 5, _integer())
    bots_name_prefix = Key("bots/account_infos/account_name_prefix", "bot_", str)
    bots_name_suffix = Key("bots/account_infos/account_name_suffix_inc", 0, _integer())
    bots_password = Key("bots/account_infos/account_password", "pwd123456", str)
    urlopen_timeout = Key("urlopen/timeout", 10.0, _at_least(0))
    urlopen_low_speed_time = Key("urlopen/lowSpeedTime", 5.0, _at_least(0))
    urlopen_connect_timeout = Key("urlopen/connectTimeout", 10.0, _at_least(0))

    def __init__(self, path: Path | None = None, overrides: Mapping[str, str] | None = None) -> None:
        self.path = path
        self.root: Element | None = read_xml(path) if path else None
        self.values: dict[str, Any] = {}
        self._lines: dict[str, int | None] = {}
        texts = {}
        for name in KEYS:
            element = self.element(name)
            if element is not None and text_of(element):
                texts[name] = text_of(element)
                self._lines[name] = line_of(element)
        for name, text in (overrides or {}).items():
            name = _known(name)
            texts[name] = str(text).strip()
            self._lines.pop(name, None)
        for name, text in texts.items():
            try:
                self.values[name] = KEYS[name].parse(text)
            except ValueError as wanted:
                raise self.error(name, f"must be {wanted}, not {text!r}") from None

    def element(self, key: str) -> Element | None:
        """The file's element for a key. Of a repeated tag the first counts, as in the engine."""
        element = self.root
        for tag in key.split("/"):
            element = None if element is None else element.find(tag)
        return element

    def error(self, key: str, message: str) -> HostError:
        """An error about a key's value, placed where the value came from."""
        if key in self._lines:
            return HostError(f"{key} {message}", self.path, self._lines[key])
        return HostError(f"the setting {key} {message}")

    def entry_script(self, component: str) -> str:
        return str(self.values.get(f"{component}/entryScriptFile", "kbemain"))

    def missing_entry_error(self, component: str) -> HostError | None:
        """For a component whose entry script was not found. Only the default one may be absent."""
        name = self.entry_script(component)
        if name == "kbemain":
            return None
        return self.error(
            f"{component}/entryScriptFile", f"names {name}, but there is no {name}.py for {component}"
        )


KEYS: dict[str, Key[Any]] = {
    key.path: key
    for key in (
        *vars(Settings).values(),
        *(Key(f"{name}/entryScriptFile", "kbemain", str) for name in COMPONENT_NAMES),
    )
    if isinstance(key, Key)
}


def _known(name: str) -> str:
    path = name.strip().replace(".", "/")
    if path in KEYS:
        return path
    import difflib

    endings = [key for key in KEYS if key.lower().endswith("/" + path.lower())]
    nearest = (endings or difflib.get_close_matches(path, KEYS, n=1, cutoff=0))[0]
    raise HostError(f"unknown setting {name!r}; the nearest is {nearest}")
