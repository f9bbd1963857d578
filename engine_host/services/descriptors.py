"""Callbacks on a script's own sockets: Classic's on readiness, and Nex's on completion."""

from __future__ import annotations

import contextlib
import errno
import os
import socket
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from selectors import EVENT_READ, EVENT_WRITE

from engine_host.components.scripted import ScriptedApp

Callback = Callable[..., object]

_CHUNK = 2**16
#: Bytes that may wait for one slow peer. Past it, a write completes with ENOBUFS.
WRITE_LIMIT = 64 * 2**20


@contextlib.contextmanager
def _borrow(fd: int) -> Iterator[socket.socket]:
    borrowed = socket.socket(fileno=fd)
    try:
        borrowed.setblocking(False)
        yield borrowed
    finally:
        borrowed.detach()


@dataclass
class _Outbox:
    """Writes through its own copy of the socket. A script may close its descriptor with writes pending and
    be given the same number for another connection, which must not get them."""

    fd: int
    copy: socket.socket
    writes: deque[tuple[bytes, Callback]] = field(default_factory=deque)
    sent: int = 0  # Of the first write.
    size: int = 0


class Descriptors:
    def __init__(self, app: ScriptedApp) -> None:
        self._invoke = app.component.invoke
        self._dispatcher = app.component.dispatcher
        self._reports = app.reports
        self._watched: set[tuple[int, int]] = set()
        self._outboxes: dict[object, _Outbox] = {}
        app.listeners["close"].append(self._close)

    def _check(self, caller: str, fd: object, callback: object = print) -> None:
        if not (isinstance(fd, int) and 0 < fd < 2**31):
            raise self._reports.failure(f"KBEngine.{caller} takes a descriptor above 0, as from fileno()")
        if not callable(callback):
            raise self._reports.failure(f"KBEngine.{caller}: the callback is not callable")

    def _watch(self, caller: str, fd: int, event: int, callback: Callback, handle: Callback) -> None:
        self._check(caller, fd, callback)
        try:
            self._dispatcher.watch(fd, event, lambda: handle(fd, callback))
        except OSError as error:
            self._reports.error(f"KBEngine.{caller}: cannot watch descriptor {fd}: {error.strerror}")
        else:
            self._watched.add((fd, event))

    def _unwatch(self, fd: int, event: int) -> None:
        if (fd, event) in self._watched:
            self._watched.remove((fd, event))
            with contextlib.suppress(OSError):  # The script has closed it already.
                self._dispatcher.unwatch(fd, event)

    def _deregister(self, caller: str, fd: int, event: int) -> None:
        self._check(caller, fd)
        self._unwatch(fd, event)

    def registerReadFileDescriptor(self, fd: int, callback: Callback, /) -> None:
        self._watch("registerReadFileDescriptor", fd, EVENT_READ, callback, self._ready)

    def registerWriteFileDescriptor(self, fd: int, callback: Callback, /) -> None:
        self._watch("registerWriteFileDescriptor", fd, EVENT_WRITE, callback, self._ready)

    def registerAcceptFileDescriptor(self, fd: int, callback: Callback, /) -> None:
        self._watch("registerAcceptFileDescriptor", fd, EVENT_READ, callback, self._accept)

    def registerReadDataFileDescriptor(self, fd: int, callback: Callback, /) -> None:
        self._watch("registerReadDataFileDescriptor", fd, EVENT_READ, callback, self._receive)

    def deregisterReadFileDescriptor(self, fd: int, /) -> None:
        self._deregister("deregisterReadFileDescriptor", fd, EVENT_READ)

    def deregisterWriteFileDescriptor(self, fd: int, /) -> None:
        self._deregister("deregisterWriteFileDescriptor", fd, EVENT_WRITE)

    def deregisterAcceptFileDescriptor(self, fd: int, /) -> None:
        self._deregister("deregisterAcceptFileDescriptor", fd, EVENT_READ)

    def deregisterReadDataFileDescriptor(self, fd: int, /) -> None:
        self._deregister("deregisterReadDataFileDescriptor", fd, EVENT_READ)

    def _ready(self, fd: int, callback: Callback) -> None:
        self._invoke(callback, fd)

    def _accept(self, fd: int, callback: Callback) -> None:
        try:
            with _borrow(fd) as listener:
                client, code = listener.accept()[0].detach(), 0
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError as error:
            client, code = -1, error.errno or errno.EIO
        self._invoke(callback, fd, client, code)

    def _receive(self, fd: int, callback: Callback) -> None:
        try:
            with _borrow(fd) as connection:
                data, code = connection.recv(_CHUNK), 0
        except BlockingIOError:
            return
        except OSError as error:
            data, code = b"", error.errno or errno.EIO
        if not data:
            self._unwatch(fd, EVENT_READ)  # The end is told once.
        self._invoke(callback, fd, data, code)

    def writeFileDescriptor(self, fd: int, data: bytes, callback: Callback, /) -> None:
        self._check("writeFileDescriptor", fd, callback)
        if not isinstance(data, bytes):
            raise self._reports.failure("KBEngine.writeFileDescriptor: the data must be bytes")
        if not data:
            return self._invoke(callback, fd, 0, 0)
        try:
            outbox = self._outbox(fd)
            if outbox.writes and outbox.size + len(data) > WRITE_LIMIT:
                raise OSError(errno.ENOBUFS, "")
        except OSError as error:
            return self._invoke(callback, fd, 0, error.errno)
        outbox.writes.append((data, callback))
        outbox.size += len(data)

    def _outbox(self, fd: int) -> _Outbox:
        with _borrow(fd) as connection:
            # Windows gives a socket no inode.
            key = fd, connection.getpeername(), os.name == "posix" and os.fstat(fd).st_ino
            if key not in self._outboxes:
                self._outboxes[key] = _Outbox(fd, copy := connection.dup())
                self._dispatcher.watch(copy.fileno(), EVENT_WRITE, lambda: self._send(key))
        return self._outboxes[key]

    def _send(self, key: object) -> None:
        outbox, done = self._outboxes[key], []
        try:
            while outbox.writes:
                data, callback = outbox.writes[0]
                outbox.sent += outbox.copy.send(memoryview(data)[outbox.sent :])
                if outbox.sent == len(data):
                    outbox.writes.popleft()
                    outbox.sent, outbox.size = 0, outbox.size - len(data)
                    done.append((callback, len(data), 0))
        except BlockingIOError:
            pass
        except OSError as error:
            done += [(callback, 0, error.errno or errno.EIO) for _, callback in outbox.writes]
            outbox.writes.clear()
        if not outbox.writes:
            self._drop(key)
        for callback, count, code in done:
            self._invoke(callback, outbox.fd, count, code)

    def _drop(self, key: object) -> None:
        with self._outboxes.pop(key).copy as copy:
            self._dispatcher.unwatch(copy.fileno(), EVENT_WRITE)

    def _close(self) -> None:
        for fd, event in tuple(self._watched):
            self._unwatch(fd, event)
        for key in tuple(self._outboxes):
            self._drop(key)
