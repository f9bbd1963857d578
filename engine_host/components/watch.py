"""Noticing that scripts have changed on disk."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from engine_host.components.app import App
    from engine_host.dispatch.dispatcher import Dispatcher
    from engine_host.log import Logger

POLL_SECONDS = 0.25

Stamp: TypeAlias = tuple[int, ...]


def source_of(module: ModuleType) -> Path | None:
    file = vars(module).get("__file__")
    return Path(file) if file and file.endswith(".py") else None


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return (0,)  # Editors save by replacing the file.
    return max(status.st_mtime_ns, status.st_ctime_ns), status.st_mtime_ns, status.st_size


class Changes:
    """Which of a set of files differ from what was last accepted."""

    def __init__(self) -> None:
        self._began = time.time_ns()
        self._accepted: dict[str, Stamp] = {}

    def accept(self, stamps: Mapping[str, Stamp]) -> None:
        self._accepted.update(stamps)

    def watch(self, paths: Iterable[str]) -> None:
        self.accept({path: _stamp(path) for path in paths})

    def among(self, paths: Iterable[str]) -> dict[str, Stamp]:
        changed = {}
        for path in paths:
            stamp = _stamp(path)
            # A module that was imported late was never stamped: it is new if written since the boot.
            if stamp != self._accepted[path] if path in self._accepted else stamp[0] > self._began:
                changed[path] = stamp
        return changed


def watch_scripts(apps: Sequence[App], dispatcher: Dispatcher, log: Logger) -> None:
    """Reload each component once its changed files have been still for one poll."""
    seen: dict[App, object] = {}
    tried: dict[App, object] = {}

    def poll() -> None:
        dispatcher.call_later(POLL_SECONDS, poll)
        for app in apps:
            changed = app.changed_files()
            if changed and seen.get(app) == changed != tried.get(app):
                tried[app] = changed
                app.component.invoke(app.reload, False)
            seen[app] = changed

    log.info("scripts are reloaded when they change")
    dispatcher.call_later(POLL_SECONDS, poll)
