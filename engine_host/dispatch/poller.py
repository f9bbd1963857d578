"""Waiting on descriptors, with a way for other threads to end the wait."""

from __future__ import annotations

import contextlib
import select
import selectors
import socket
from collections.abc import Callable

Watcher = Callable[[], object]

_SELECT_LIMIT = 1024
_LONGEST_WAIT = 60.0


class Poller:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._watchers: dict[int, dict[int, Watcher]] = {}
        self._bell, self._bell_pull = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_pull.setblocking(False)
        self.watch(self._bell.fileno(), selectors.EVENT_READ, lambda: self._bell.recv(4096))
        own = selector_descriptor(self._selector)
        self._precise = [own] if own is not None and own < _SELECT_LIMIT else []

    def watch(self, fd: int, event: int, watcher: Watcher) -> None:
        self._set(fd, {**self._watchers.get(fd, {}), event: watcher})

    def unwatch(self, fd: int, event: int) -> None:
        self._set(fd, {kind: each for kind, each in self._watchers.get(fd, {}).items() if kind != event})

    def _set(self, fd: int, watchers: dict[int, Watcher]) -> None:
        # Registered anew each time: a script may have closed the descriptor and been given its number again.
        if self._watchers.pop(fd, None):
            self._selector.unregister(fd)
        if watchers:
            self._selector.register(fd, sum(watchers))
            self._watchers[fd] = watchers

    def wake(self) -> None:
        """End the present or next wait. Safe in any thread and in a signal handler."""
        with contextlib.suppress(OSError):
            self._bell_pull.send(b"\0")

    def wait(self, timeout: float) -> list[tuple[selectors.SelectorKey, int]]:
        timeout = min(timeout, _LONGEST_WAIT)
        if timeout > 0 and self._precise:
            # epoll rounds a timeout up to a millisecond, which would all be tick lateness; select does not.
            if not select.select(self._precise, [], [], timeout)[0]:
                return []
            timeout = 0
        return self._selector.select(timeout)

    def dispatch(self, ready: list[tuple[selectors.SelectorKey, int]]) -> None:
        for key, events in ready:
            for event in (selectors.EVENT_READ, selectors.EVENT_WRITE):
                # Looked up late, because an earlier watcher may have removed this one.
                if events & event and (watcher := self._watchers.get(key.fd, {}).get(event)):
                    watcher()

    def close(self) -> None:
        self._selector.close()
        self._bell.close()
        self._bell_pull.close()


def selector_descriptor(selector: object) -> int | None:
    """The descriptor that turns readable when the selector has events. Windows has none."""
    fileno: Callable[[], int] | None = getattr(selector, "fileno", None)
    return fileno() if fileno else None
