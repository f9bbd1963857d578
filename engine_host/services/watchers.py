"""Watchers: named values that a script computes whenever they are read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine_host.components.scripted import ScriptedApp
from engine_host.runtime.component import FAILED
from engine_host.services.numbers import NUMBERS

_SCRIPTS = ("root", "scripts")
_NUMBERS = {**NUMBERS, "BOOL": NUMBERS["UINT8"]}


def _steps(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))


class Watchers:
    def __init__(self, app: ScriptedApp) -> None:
        self._component = app.component
        self._reports = app.reports
        self._watchers: dict[tuple[str, ...], tuple[str, Callable[[], Any]]] = {}

    def _path(self, caller: str, path: object) -> tuple[str, ...]:
        if not isinstance(path, str):
            raise self._reports.failure(f"KBEngine.{caller} takes a path, as a str")
        return _steps(path)

    def addWatcher(self, path: str, typeName: str, read: Callable[[], Any], /) -> None:
        steps = _SCRIPTS + self._path("addWatcher", path)
        if not (isinstance(typeName, str) and callable(read)) or self._component.ask(read) is FAILED:
            raise self._reports.failure(
                f"KBEngine.addWatcher({path!r}) takes a type's name, and a function that gives the value"
            )
        if typeName != "STRING" and typeName not in _NUMBERS:
            self._reports.error(f"KBEngine.addWatcher({path!r}): a watcher cannot be of type {typeName}")
            return
        if steps in self._watchers:
            self._reports.error(
                f"KBEngine.addWatcher: {path} exists; the engine would abort the process here"
            )
        self._watchers[steps] = typeName, read

    def delWatcher(self, path: str, /) -> bool:
        return self._watchers.pop(_SCRIPTS + self._path("delWatcher", path), None) is not None

    def getWatcher(self, path: str, /) -> Any:
        if (watcher := self._watchers.get(self._path("getWatcher", path))) is None:
            raise self._reports.failure(
                f"KBEngine.getWatcher: there is no watcher {path!r}; engine-host has only those that"
                " scripts add, under root/scripts/"
            )
        type_name, read = watcher
        value = self._component.ask(read)
        try:
            return str.__str__(value) if type_name == "STRING" else _NUMBERS[type_name](value).value
        except (TypeError, OverflowError):
            if value is not FAILED:
                self._reports.error(f"the watcher {path} gave a {type(value).__name__}, not a {type_name}")
            return "" if type_name == "STRING" else _NUMBERS[type_name]().value

    def getWatcherDir(self, path: str, /) -> tuple[str, ...]:
        folder = self._path("getWatcherDir", path)
        depth = len(folder)
        below = [steps for steps in self._watchers if steps[:depth] == folder and len(steps) > depth]
        return tuple(sorted({steps[depth] for steps in below}))
