"""How a script hears that it misused the API. Like the engine, most calls log and carry on."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine_host.runtime.component import Component

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_HOST_FRAMES = 12  # Further up than this is whoever runs the host, not a caller.


class Mismatch(Exception):
    """A value is not of its declared type."""


def brief(value: object) -> str:
    """Name a value in a message. Text may be a secret or huge, so only numbers are shown."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 100):
        return repr(value)
    return f"a value of type {type(value).__name__}"


def _with_caller(text: str) -> str:
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_HOST_FRAMES):
        if frame is None or frame.f_globals.get("__package__") == "engine_host.runtime":
            break
        if not frame.f_code.co_filename.startswith(_PACKAGE):
            return f"{frame.f_code.co_filename}:{frame.f_lineno}: {text}"
        frame = frame.f_back
    return text


class Reports:
    def __init__(self, component: Component) -> None:
        self.component = component
        self._log = component.log
        self.thread = threading.get_ident()

    def error(self, text: str) -> None:
        """Log, with the script line that made the call."""
        self._log.error(_with_caller(text))

    def warning(self, text: str) -> None:
        self._log.warning(_with_caller(text))

    def failure(self, text: str) -> SystemError:
        """Log, and return the error to raise where the engine's call fails."""
        self.error(text)
        return SystemError(text)

    def check_thread(self, what: str) -> None:
        if threading.get_ident() != self.thread:
            raise RuntimeError(
                f"{what} was used from the thread {threading.current_thread().name!r}. Entities and the"
                " KBEngine API belong to the host's thread: give the thread plain data, and apply its"
                " result after the await"
            )
