"""Ctrl-C and its kin."""

from __future__ import annotations

import _thread
import contextlib
import functools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

from engine_host.dispatch.signals import Listener, listen

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
#: `timeout` and other wrappers pass on a signal that the whole group has already had.
_ECHO_SECONDS = 0.02
_WRITE_PATIENCE = 0.2


def set_handler(stack: contextlib.ExitStack, name: str, listener: Listener) -> int | None:
    """Handle a signal until `stack` closes. Returns its number, or None where that cannot be done."""
    number: int | None = getattr(signal, name, None)
    if number is None or threading.current_thread() is not threading.main_thread():
        return None
    if name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN:
        return None  # Under nohup.
    stack.callback(listen(number, listener))
    return number


def _say(text: str) -> None:
    """Not through the log, which the signal may have cut into, and not for long: the pipe may be full."""
    written = threading.Lock()

    def write() -> None:
        with contextlib.suppress(OSError):
            os.write(2, f"engine-host: {text}\n".encode())
        written.release()

    written.acquire()
    _thread.start_new_thread(write, ())  # A `Thread` needs locks that the interrupted code may hold.
    written.acquire(timeout=_WRITE_PATIENCE)


@contextlib.contextmanager
def stop_on_signals(
    request_stop: Callable[[], None], stopping: Callable[[], bool], booting: Callable[[], bool]
) -> Iterator[None]:
    last = 0.0

    def handle(name: str) -> None:
        nonlocal last
        if not stopping():
            last = time.monotonic()
            request_stop()
            if booting():
                _say("stopping once the boot has finished; Ctrl-C again exits at once")
        elif name == "SIGINT" and time.monotonic() - last > _ECHO_SECONDS:
            _say("exiting at once; the shutdown did not finish")
            os._exit(128 + signal.SIGINT)

    with contextlib.ExitStack() as stack:
        for name in _STOP_SIGNALS:
            set_handler(stack, name, functools.partial(handle, name))
        yield
