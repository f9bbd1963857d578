"""Ctrl-C and its kin."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
#: `timeout` and other wrappers pass on a signal that the whole group has already had.
_ECHO_SECONDS = 0.02


def set_handler(stack: contextlib.ExitStack, name: str, handler: Callable[[int, Any], None]) -> int | None:
    """Handle a signal until `stack` closes. Returns its number, or None where that cannot be done."""
    number: int | None = getattr(signal, name, None)
    if number is None or threading.current_thread() is not threading.main_thread():
        return None
    if name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN:
        return None  # Under nohup.
    stack.callback(signal.signal, number, signal.signal(number, handler))
    return number


@contextlib.contextmanager
def stop_on_signals(request_stop: Callable[[], None], stopping: Callable[[], bool]) -> Iterator[None]:
    last = 0.0

    def handle(number: int, frame: object) -> None:
        nonlocal last
        if not stopping():
            last = time.monotonic()
            request_stop()
        elif number == signal.SIGINT and time.monotonic() - last > _ECHO_SECONDS:
            with contextlib.suppress(OSError):
                os.write(2, b"engine-host: exiting at once; the shutdown did not finish\n")
            os._exit(128 + signal.SIGINT)

    with contextlib.ExitStack() as stack:
        for name in _STOP_SIGNALS:
            set_handler(stack, name, handle)
        yield
