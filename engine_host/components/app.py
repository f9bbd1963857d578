"""The life cycle that the host takes every engine component through."""

from __future__ import annotations

import enum
from pathlib import Path
from typing import ClassVar

from engine_host.runtime.component import Component


class Progress(enum.Enum):
    DONE = "done"
    BUSY = "ask again at the next tick"
    WAITING = "the script said no: ask again after shutdown_waittick"


class App:
    """Each method runs inside the component, and on every app before the next one is called on any."""

    name: ClassVar[str]

    def __init__(self, component: Component, data_dir: Path) -> None:
        self.component = component
        self.data_dir = data_dir

    def load(self) -> None:
        """Fill the `KBEngine` module and import the scripts. Raises HostError."""

    def start(self) -> None:
        """Call the start-up callbacks."""

    def poll_ready(self) -> bool:
        """Asked until it has once said that logins may begin."""
        return True

    def open_logins(self) -> None:
        """Every app is ready."""

    def changed_files(self) -> dict[str, tuple[int, ...]]:
        """The loaded files that have changed on disk, each with a stamp of its present state."""
        return {}

    def reload(self, full: bool) -> None:
        """Run the scripts again."""

    def begin_shutdown(self) -> None:
        """A stop was requested. Ticks and pumps go on."""

    def check_shutdown(self) -> Progress:
        return Progress.DONE

    def finish_shutdown(self) -> None:
        """Every app is done; this is the last that scripts hear."""

    def close(self) -> None:
        """Flush saves and release files. Also called after a boot that failed."""
