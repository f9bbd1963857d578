"""The logger component, whose script sees the other components' lines before they are written."""

from __future__ import annotations

import os
import time
from collections import deque
from threading import get_ident

from engine_host.components.registry import APPS
from engine_host.components.service_app import ServiceApp
from engine_host.log import Level, Record

_KINDS = {Level.DEBUG: "S_DBG", Level.INFO: "S_INFO", Level.WARNING: "S_WARN", Level.ERROR: "S_ERR"}
# As in the engine, not the logger's own lines, so its callback may print. Nor the host's, which say how to
# reach it and why it stopped.
_COMPONENT_IDS = {name: number for number, name in enumerate(APPS, 1) if name != "logger"}


def _engine_line(record: Record) -> bytes:
    """Laid out as the engine does, because scripts take these lines apart."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.time))
    return (
        f"{_KINDS[record.level]:>8} {record.source:>10}01 {user} {_COMPONENT_IDS[record.source]} "
        f" [{stamp} {int(record.time % 1 * 1000):03}] - {record.text}\n"
    ).encode(errors="replace")


class LoggerApp(ServiceApp):
    name = "logger"
    ready_callback = "onLoggerAppReady"
    shutdown_callback = "onLoggerAppShutDown"
    _listening = False

    def load(self) -> None:
        #: Lines from before `onLoggerAppReady`, and from other threads.
        self._waiting: deque[Record] = deque()
        super().load()
        self.component.log.sink.render = self._render

    def start(self) -> None:
        super().start()
        self._listening = True
        self._catch_up()

    def _render(self, record: Record) -> str | None:
        if record.source not in _COMPONENT_IDS or not self.defines("onLogWrote"):
            return str(record)
        if self._listening and get_ident() == self.reports.thread:
            self._catch_up()
            return self._ask(record)
        self._waiting.append(record)
        if self._listening:
            self.component.dispatcher.call_soon_threadsafe(self._catch_up)
        return None

    def _ask(self, record: Record) -> str | None:
        answer = self.notify("onLogWrote", _engine_line(record))
        if isinstance(answer, str):
            return answer.removesuffix("\n") or None
        return None if answer is False else str(record)

    def _catch_up(self) -> None:
        while self._waiting:
            record = self._waiting.popleft()
            self.component.log.sink.emit(self._ask(record) if self._listening else str(record))

    def close(self) -> None:
        """The script goes on hearing lines, such as those of cancelled tasks. After a boot that failed
        before it was ready, what waited for it is written as it is."""
        super().close()
        if not self._listening:
            self.component.log.sink.render = str
        self._catch_up()
