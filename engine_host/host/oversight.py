"""Watches the running host: its figures, stalls, plugins that hold the thread, tasks and the heap."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping
from time import perf_counter
from typing import Any

from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.heap import HeapKeeper
from engine_host.dispatch.watchdog import HANG_SECONDS, Place, Watchdog
from engine_host.hooks.plugins import Plugin, Plugins
from engine_host.host.signals import set_handler
from engine_host.log import Logger
from engine_host.project.layout import Project
from engine_host.runtime.component import Component
from engine_host.runtime.stage import Stage

STALLS_ALLOWED = 3
_GROWTH_INTERVAL = 10.0
_ORIGINS_SHOWN = 20


class Oversight:
    def __init__(
        self,
        components: Mapping[str, Component],
        dispatcher: Dispatcher,
        stage: Stage,
        plugins: Plugins,
        log: Logger,
    ) -> None:
        self._components = components
        self._dispatcher = dispatcher
        self._stage = stage
        self._plugins = plugins
        self._log = log
        self._began = dispatcher.clock.now()
        self._root = "\0"
        self._watchdog: Watchdog | None = None
        self._cleanup = contextlib.ExitStack()
        self._interrupt_signal: int | None = None
        self._hung_turn: float | None = None
        self._interrupted_turn: float | None = None
        dispatcher.monitor.sections.append(self._figures)

    def start(self, project: Project) -> None:
        self._root = os.path.join(project.root, "")
        monitor, budget = self._dispatcher.monitor, project.settings.stall_budget
        watchdog = self._watchdog = Watchdog(monitor, budget, self._log, self._is_users_file, self._running)
        watchdog.on_stall, watchdog.on_hang = self._count_stall, self._interrupt_plugin
        if any(plugin.origin != "first-party" for plugin in self._plugins):
            self._interrupt_signal = set_handler(self._cleanup, "SIGURG", self._on_interrupt)
        watchdog.start()
        self._cleanup.callback(watchdog.stop)
        if not self._dispatcher.virtual:
            heap = HeapKeeper()
            heap.start()
            self._cleanup.callback(heap.stop)
        if any(component.loop for component in self._components.values()):
            self._check_growth()

    def stop(self) -> None:
        self._cleanup.close()
        self._dispatcher.monitor.close()

    def _check_growth(self) -> None:
        for component in self._components.values():
            component.tasks.check_growth()
        self._dispatcher.call_later(_GROWTH_INTERVAL, self._check_growth)

    def _plugin_at(self, file: str | None) -> Plugin | None:
        theirs = (plugin for plugin in self._plugins if plugin.origin != "first-party")
        return next((plugin for plugin in theirs if file and plugin.owns(file)), None)

    def _is_users_file(self, file: str) -> bool:
        in_project = file.startswith(self._root) and "site-packages" not in file[len(self._root) :]
        return in_project or self._plugin_at(file) is not None

    def _running(self) -> tuple[str | None, str | None]:
        current = self._stage.current
        task = current and current.loop and asyncio.current_task(current.loop)
        return current.log.source if current else None, task.get_name() if task else None

    def _count_stall(self, place: Place) -> None:
        if (plugin := self._plugin_at(place.origin)) and not plugin.suspended:
            plugin.stalls += 1
            plugin.suspended = plugin.stalls >= STALLS_ALLOWED
            fate = "; its hooks are no longer called" if plugin.suspended else ""
            self._log.warning(f"plugin {plugin.name} held the thread in {place.callback}{fate}")

    def _interrupt_plugin(self, place: Place, age: float) -> None:
        """Only a signal ends a `time.sleep` or an endless loop, so on Windows the hang is just reported."""
        monitor = self._dispatcher.monitor
        if (plugin := self._plugin_at(place.origin)) and self._interrupt_signal is not None:
            # A plugin that is stopping may be writing its last data, and no script waits for it.
            limit = max(HANG_SECONDS, plugin.timeout) if plugin.stopped else HANG_SECONDS
            if age < limit or self._interrupted_turn == monitor.busy_since:
                return
            plugin.stalls = STALLS_ALLOWED - 1
            self._hung_turn = self._interrupted_turn = monitor.busy_since
            signal.pthread_kill(monitor.thread, self._interrupt_signal)

    def _on_interrupt(self) -> None:
        turn, self._hung_turn = self._hung_turn, None
        if turn is not None and turn == self._dispatcher.monitor.busy_since:
            raise TimeoutError(f"interrupted: the plugin held the thread for {perf_counter() - turn:.0f} s")

    def _figures(self) -> dict[str, Any]:
        import psutil

        dispatcher, monitor = self._dispatcher, self._dispatcher.monitor
        return {
            "uptime": round(dispatcher.clock.now() - self._began, 3),
            "tick": {
                "count": dispatcher.tick,
                "hertz": dispatcher.hertz,
                "durationMs": monitor.tick_seconds.summary(1000),
                "latenessMs": monitor.tick_lateness.summary(1000),
            },
            "components": {name: _component_figures(each) for name, each in self._components.items()},
            "rssBytes": psutil.Process().memory_info().rss,
            "gc": {"count": monitor.gc_count, "pauseMs": monitor.gc_seconds.summary(1000)},
            "stalls": self._watchdog.recent() if self._watchdog else [],
        }


def _component_figures(component: Component) -> dict[str, Any]:
    tasks, stats = component.tasks, component.pump and component.pump.stats
    return {
        "entities": len(component.entities),
        "tasks": {"count": len(tasks), "byOrigin": dict(tasks.by_origin.most_common(_ORIGINS_SHOWN))},
        "pump": stats
        and {
            "count": stats.count,
            "lentCount": stats.lent_count,
            "rounds": stats.rounds.summary(),
            "timeMs": stats.seconds.summary(1000),
            "stopReasons": dict(stats.stop_reasons),
        },
    }
