"""The host's log, and the text streams that lead a script's `print` into it."""

from __future__ import annotations

import contextlib
import enum
import io
import os
import threading
import time
import traceback
from collections.abc import Callable
from typing import NamedTuple, TextIO

_HOST_CODE = (os.path.dirname(__file__) + os.sep, "<frozen importlib")


class Level(enum.IntEnum):
    DEBUG = 10
    INFO = 20
    WARNING = 30
    ERROR = 40


class Record(NamedTuple):
    time: float
    level: Level
    source: str
    text: str

    def __str__(self) -> str:
        clock = time.strftime("%H:%M:%S", time.localtime(self.time))
        return f"{clock}.{int(self.time % 1 * 1000):03} {self.level.name:7} [{self.source}] {self.text}"


def script_traceback(error: BaseException) -> str:
    """The error's traceback without the host's frames, unless it has no others."""
    summary = traceback.TracebackException.from_exception(error)
    theirs = [frame for frame in summary.stack if not frame.filename.startswith(_HOST_CODE)]
    if theirs or isinstance(error, SyntaxError):
        summary.stack[:] = theirs
    return "".join(summary.format()).rstrip()


class Log:
    """Writes every record to one stream. No level is filtered out."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self.observers: list[Callable[[Record], None]] = []
        #: Decides the line that a record becomes; None keeps it out of the stream.
        self.render: Callable[[Record], str | None] = str
        self._lock = threading.RLock()

    def write(self, level: Level, source: str, text: str) -> None:
        record = Record(time.time(), level, source, text)
        for observer in self.observers:
            observer(record)
        self.emit(self.render(record))

    def emit(self, line: str | None) -> None:
        if line is not None:
            # A reader that went away, as in `engine-host run | head`, must not cost a save.
            with self._lock, contextlib.suppress(OSError, ValueError):
                self.stream.write(
                    line.encode(self._encoding, "backslashreplace").decode(self._encoding) + "\n"
                )
                self.stream.flush()


class Logger:
    """One source's end of the log."""

    def __init__(self, log: Log, source: str) -> None:
        self.sink = log
        self.source = source
        self.print_level = Level.INFO
        self.stdout = _LineStream(lambda text: log.write(self.print_level, source, text))
        self.stderr = _LineStream(self.error)

    def debug(self, text: str) -> None:
        self.sink.write(Level.DEBUG, self.source, text)

    def info(self, text: str) -> None:
        self.sink.write(Level.INFO, self.source, text)

    def warning(self, text: str) -> None:
        self.sink.write(Level.WARNING, self.source, text)

    def error(self, text: str) -> None:
        self.sink.write(Level.ERROR, self.source, text)

    def exception(self, text: str, error: BaseException) -> None:
        self.error(f"{text}\n{script_traceback(error)}")


class _LineStream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._unfinished: list[str] = []

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        lines, newline, rest = text.rpartition("\n")
        if newline:
            start, self._unfinished = self._unfinished, []
            self._emit("".join(start) + lines)
        if rest:
            self._unfinished.append(rest)
        return len(text)

    def flush(self) -> None:
        if self._unfinished:
            self.write("\n")
