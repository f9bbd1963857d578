"""A process has one handler for each signal, which hosts and their loops must share."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any

Listener = Callable[[], object]

#: For each signal that is listened to: the handler from before, and the listeners.
_handled: dict[int, tuple[Any, list[Listener]]] = {}


def listen(number: int, listener: Listener) -> Callable[[], None]:
    """Call `listener` from the signal's handler until the result is called. For the main thread only."""
    before = signal.signal(number, _handle)
    before, listeners = _handled.setdefault(number, (before or signal.SIG_DFL, []))
    listeners.append(listener)

    def forget() -> None:
        listeners.remove(listener)
        if not listeners:
            signal.signal(number, before)
            del _handled[number]

    return forget


def _handle(number: int, frame: object) -> None:
    for listener in tuple(_handled[number][1] if number in _handled else ()):
        listener()
