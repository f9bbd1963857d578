"""What a script can ask about the process that it runs in."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from typing import NoReturn

from engine_host.components.scripted import ScriptedApp

APP_FLAGS = {"APP_FLAGS_NONE": 0, "APP_FLAGS_NOT_PARTCIPATING_LOAD_BALANCING": 1}  # The engine's spelling.

# 127.0.0.1 as the engine gives an address: the bytes in network order, read as a little-endian number.
_LOOPBACK = int.from_bytes(bytes([127, 0, 0, 1]), "little")


class _Uuids:
    """The second in the top half, as in the engine; below it a count from a random start."""

    def __init__(self) -> None:
        self._start = int.from_bytes(os.urandom(4)) >> 1
        self._last = 0
        self._lock = threading.Lock()

    def next(self) -> int:
        with self._lock:
            self._last = max(self._last + 1, int(time.time()) << 32 | self._start)
            return self._last


# One for the process: no two components, nor two hosts on one store in turn, may give the same number.
_UUIDS = _Uuids()


class Process:
    def __init__(self, app: ScriptedApp) -> None:
        self._component = app.component
        self._reports = app.reports
        self._flags = 0

    def genUUID64(self) -> int:
        return _UUIDS.next()

    def address(self) -> tuple[int, int]:
        return _LOOPBACK, 0

    def getAppFlags(self) -> int:
        return self._flags

    def setAppFlags(self, flags: int, /) -> None:
        if not isinstance(flags, int):
            raise self._reports.failure("KBEngine.setAppFlags takes the KBEngine.APP_FLAGS_* constants")
        self._flags = flags & 0xFFFFFFFF

    def quantumPassedPercent(self) -> int:
        dispatcher = self._component.dispatcher
        passed = dispatcher.clock.now() - dispatcher.time_of(dispatcher.tick)
        return round(max(0.0, passed) * dispatcher.hertz * 100)

    def kbassert(self, *args: object) -> NoReturn:
        self._reports.error("KBEngine.kbassert was called; the engine would abort the process here")
        raise AssertionError("KBEngine.kbassert")

    def debugTracing(self) -> None:
        counts = Counter(entity.className for entity in self._component.entities.values())
        listing = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
        self._component.log.info(f"live entities: {listing or 'none'}")
