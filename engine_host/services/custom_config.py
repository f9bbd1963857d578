"""Nex's `getCustomCfg`: the project's own values in kbengine.xml."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from engine_host.components.scripted import ScriptedApp
from engine_host.errors import HostError
from engine_host.project.xml import Element, line_of, text_of

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def _literal(kind: type, text: str) -> Any:
    if not isinstance(value := ast.literal_eval(text), kind):
        raise ValueError
    return value


_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": lambda text: _FLAGS[text.lower()],
    "string": str,
    "str": str,
    "dict": partial(_literal, dict),
    "list": partial(_literal, list),
}


class CustomConfig:
    def __init__(self, app: ScriptedApp) -> None:
        self._settings = app.component.settings
        self._reports = app.reports

    @cached_property
    def _params(self) -> dict[str, Element]:
        block = self._settings.element("customCfg")
        params = () if block is None else block.iterchildren("param")
        return {param.get("name", "").strip(): param for param in params}

    def getCustomCfg(self, key: str, default: Any = None, /) -> Any:
        """Converts at each call, so no caller sees another's change to a dict or a list."""
        if not isinstance(key, str):
            self._reports.error("KBEngine.getCustomCfg takes a key, as a str")
            return None
        if (param := self._params.get(key)) is None:
            return default
        kind = param.get("type", "").strip().lower() or "string"
        try:
            return _PARSERS[kind](text_of(param))
        except (KeyError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError, HostError):
            # The value may be a secret, so the message gives only its place.
            fault = f"is not a valid {kind}" if kind in _PARSERS else f"has the unknown type {kind!r}"
            self._reports.error(f"getCustomCfg: {key} {fault} at {self._settings.path}:{line_of(param)}")
            return None
