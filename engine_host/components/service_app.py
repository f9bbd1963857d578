"""What the components that have no entities share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from engine_host.components.app import Progress
from engine_host.components.scripted import ScriptedApp
from engine_host.dispatch.timers import TickTimers, TimerSet
from engine_host.runtime.component import Component


class _CallTheArgument:
    def __init__(self, component: Component) -> None:
        self._invoke = component.invoke

    def onTimer(self, timer_id: int, callback: Callable[[int], object]) -> None:
        self._invoke(callback, timer_id)


class ServiceApp(ScriptedApp):
    """A component with no entities. Its scripts get module-level timers instead."""

    ready_callback: ClassVar[str]
    shutdown_callback: ClassVar[str]

    def fill_module(self) -> None:
        super().fill_module()
        queue = TickTimers(self.component.dispatcher, self.component)
        self.component.tickers.append(queue)
        self._timers = TimerSet(queue)
        self.export(addTimer=self._add_timer, delTimer=self._timers.cancel)

    def _add_timer(self, *args: Any) -> int | None:
        try:
            first, repeat, callback = args
            if callable(callback):
                return self._timers.add(first, repeat, _CallTheArgument(self.component), callback)
        except (TypeError, ValueError, OverflowError):
            pass
        self.reports.error(
            "KBEngine.addTimer takes three arguments: first and repeat in seconds, and a callable"
        )
        return None

    def start(self) -> None:
        super().start()
        self.notify(self.ready_callback)
        self.emit("ready")

    def begin_shutdown(self) -> None:
        super().begin_shutdown()
        self.notify(self.shutdown_callback)

    def check_shutdown(self) -> Progress:
        return Progress.DONE if self.script_allows_shutdown() else Progress.WAITING
