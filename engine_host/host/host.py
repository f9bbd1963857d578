"""The embeddable host."""

from __future__ import annotations

import asyncio
import math
import os
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TextIO, TypeVar

from engine_host.components.app import App
from engine_host.components.registry import choose_apps
from engine_host.dispatch.clock import EPSILON, Clock, RealClock, VirtualClock
from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.monitor import Monitor
from engine_host.dispatch.tasks import describe_task
from engine_host.errors import HostError
from engine_host.hooks.caller import Hooks
from engine_host.hooks.discovery import bundled
from engine_host.hooks.nex import enable_nex_plugins
from engine_host.hooks.plugins import Plugins
from engine_host.host.notices import connect_notices
from engine_host.host.oversight import Oversight
from engine_host.host.shutdown import Shutdown
from engine_host.host.signals import stop_on_signals
from engine_host.log import Log, Logger
from engine_host.paths import data_root, project_data
from engine_host.project.layout import Project
from engine_host.project.plugin_list import PluginSettings, read_nex_plugins, read_plugin_list
from engine_host.project.settings import MIN_ASYNCIO_OFFSET
from engine_host.runtime.component import Component, Surroundings
from engine_host.runtime.stage import Stage
from engine_host.runtime.transport import LocalTransport

T = TypeVar("T")

_READY_POLLS = (0.001, 0.1)


class Host:
    """Runs one project on the calling thread. `project` is its folder; None is the bundled one."""

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        components: Sequence[str] | None = None,
        data: str | os.PathLike[str] | None = None,
        settings: Mapping[str, str] | None = None,
        prop: str | None = None,
        plugins: Mapping[str, Mapping[str, str]] | None = None,
        clock: Clock | None = None,
        log_stream: TextIO | None = None,
        reload: bool = False,
    ) -> None:
        folder = bundled("res") if project is None else project
        self.project = Project.open(folder, prop=prop, overrides=settings)
        read_nex_plugins(self.project)
        self._listed = read_plugin_list(self.project.res / "plugins.xml")
        for name, values in (plugins or {}).items():
            entry = self._listed.setdefault(name, PluginSettings(name))
            for key, value in values.items():
                entry.set(key, str(value))
        self._app_types = choose_apps(self.project, components)
        self._reload = reload
        self.data_root = data_root(data)
        self.data_dir = project_data(self.data_root, self.project.root) if data is None else self.data_root

        self.log = Logger(Log(log_stream or sys.stdout), "host")
        self.monitor = Monitor()
        self.monitor.on_error = self.log.exception
        self.dispatcher = Dispatcher(
            clock or RealClock(), self.project.settings.game_update_hertz, self.monitor
        )
        self.stage = Stage()
        self.plugins = Plugins()
        self.hooks = Hooks(self.plugins)
        self.components: dict[str, Component] = {}
        self.apps: list[App] = []
        self.state = "new"
        self.ready = False
        self._transport = LocalTransport(self.dispatcher, self.stage)
        self._oversight = Oversight(self.components, self.dispatcher, self.stage, self.plugins, self.log)
        self._shutdown = Shutdown(self, self._oversight)
        self._announcements: list[str] = []
        self._stop_requested = False

    @property
    def service(self) -> Component:
        """The component in which plugins live."""
        if self.hooks.service is None:
            raise RuntimeError("there is no service component, because no plugin is enabled")
        return self.hooks.service

    @property
    def stragglers(self) -> list[str]:
        """The tasks and threads that had not ended when the host stopped."""
        return self._shutdown.stragglers

    def announce(self, text: str) -> None:
        """Add to the line that says the host is up."""
        self._announcements.append(text)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Boot as far as the start-up callbacks. If that fails, all that had started is stopped."""
        if self.state != "new":
            raise RuntimeError("a host starts only once")
        self.state = "starting"
        try:
            self._boot()
        except BaseException:
            self._transport.delivering = False
            self._shutdown.begin(booted=False)
            self.stop()
            raise

    def _boot(self) -> None:
        self.monitor.start()
        self._create_components()
        if self._listed:
            self._start_plugins()
        enable_nex_plugins(self.project, self.plugins, self.apps)
        for app in self.apps:
            app.component.call(app.load)
        self._transport.delivering = True
        if self.hooks.implemented("component_start"):
            for app in self.apps:
                self.complete(self.hooks.call("component_start", component=app.component))
        names = ", ".join(self.components) or "no components"
        self.log.info(f"project {self.project.root} ({names}), data in {self.data_dir}")
        for app in self.apps:
            app.component.call(app.start)
        if self._reload:
            from engine_host.components.watch import watch_scripts

            watch_scripts(self.apps, self.dispatcher, self.log)
        self.state = "running"
        self.log.info(" ".join([f"host is up at {self.dispatcher.hertz} Hz", *self._announcements]))
        self._oversight.start(self.project)
        self.dispatcher.start_ticking()
        self.dispatcher.call_soon(lambda: self._poll_ready(self.apps, _READY_POLLS[0]))

    def add_component(
        self, name: str, script_paths: Sequence[Path], offset: float = 0, lent: bool = False
    ) -> Component:
        """Add a component with no life cycle of its own. It has a loop if `offset` is above 0."""
        around = Surroundings(self.project, self.dispatcher, self.stage, self._transport, self.log.sink)
        paths = [*script_paths, bundled("server_common")]
        self.components[name] = Component(name, around, paths, offset, lent)
        return self.components[name]

    def _create_components(self) -> None:
        project = self.project
        offset, lent = project.settings.asyncio_repeat_offset, project.settings.asyncio_use_idle_time
        for app_type in self._app_types:
            component = self.add_component(app_type.name, project.script_paths(app_type.name), offset, lent)
            self.apps.append(app_type(component, self.data_dir))
        if self._listed:
            paths = [project.res / "plugins"]
            self.hooks.service = self.add_component("service", paths, offset or MIN_ASYNCIO_OFFSET, lent=True)

    def _start_plugins(self) -> None:
        service, folder = self.service, self.project.res / "plugins"
        service.call(self.plugins.load, self, self._listed, folder, service.scripts.import_module)
        connect_notices(self, self.hooks, self.dispatcher, self.components.values())
        for plugin in self.plugins:
            self.complete(self.hooks.call_plugin(plugin, "plugin_start", host=self, settings=plugin.settings))
            plugin.started = True

    def _poll_ready(self, apps: list[App], interval: float) -> None:
        if self.state != "running":
            return
        waiting = []
        for app in apps:
            if app.component.call(app.poll_ready):
                self.hooks.notify("component_ready", component=app.component)
            else:
                waiting.append(app)
        if waiting:
            longer = min(2 * interval, _READY_POLLS[1])
            self.dispatcher.call_later(interval, lambda: self._poll_ready(waiting, longer))
        else:
            self.ready = True
            self.log.info("ready for login")
            for app in self.apps:
                app.component.call(app.open_logins)

    def step(self, timeout: float | None = None) -> bool:
        """Wait for the next work, for at most `timeout` seconds, and do it. False if there was none."""
        now = self.dispatcher.clock.now()
        return self._step(math.inf if timeout is None else now + timeout)

    def _step(self, until: float) -> bool:
        if self.state in ("new", "stopped"):
            raise RuntimeError(f"the host is {'not started' if self.state == 'new' else 'stopped'}")
        if self._stop_requested and self.state == "running":
            self._shutdown.begin(booted=True)
        worked = self.dispatcher.step(min(until, self._shutdown.wake_time))
        return self._shutdown.advance() or worked if self.state == "stopping" else worked

    def run_until(self, done: Callable[[], object], timeout: float | None = None) -> bool:
        """Step until `done()` is true. False if the timeout passed or the host stopped first."""
        now = self.dispatcher.clock.now
        end = math.inf if timeout is None else now() + timeout
        for component in self.components.values():
            if component.pump is not None:
                # The caller may have called a script directly, and uvloop sends a write only when it runs.
                component.pump.touched = True
        while not done():
            if self.state == "stopped":
                return False
            worked = self._step(end)
            # On virtual time, all that is due at the last instant still happens.
            if now() >= end - EPSILON and not (worked and self.dispatcher.virtual and now() <= end + EPSILON):
                return bool(done())
        return True

    def run_for(self, seconds: float) -> None:
        self.run_until(lambda: False, seconds)

    def catch_up(self, seconds: float) -> None:
        """Count `seconds` that went by elsewhere on the virtual clock, and do what is due by then."""
        if isinstance(clock := self.dispatcher.clock, VirtualClock):
            clock.advance(seconds)
        self.run_for(0)

    def complete(
        self,
        coroutine: Coroutine[Any, Any, T],
        component: Component | None = None,
        timeout: float | None = None,
    ) -> T:
        """Step until `coroutine`, run on the loop of `component` or of the service, has its result."""
        component = component or self.service
        if component.loop is None:
            coroutine.close()
            raise HostError(f"asyncio is off in {component.name}: set asyncioRepeatOffset above 0")
        task: asyncio.Task[T] = component.call(component.loop.create_task, coroutine)
        if not self.run_until(task.done, timeout):
            task.cancel()
            raise TimeoutError(f"{describe_task(task)} did not finish")
        return task.result()

    def run(self, duration: float | None = None) -> None:
        """Start if need be, and run until a signal, `request_stop` or the end of `duration`; then stop."""
        with stop_on_signals(
            self.request_stop, lambda: self._stop_requested, lambda: self.state == "starting"
        ):
            if self.state == "new":
                self.start()
            try:
                self.run_until(lambda: self._stop_requested, duration)
            finally:
                self.stop()

    def request_stop(self) -> None:
        """Begin the shutdown at the next step. Safe in any thread and in a signal handler."""
        self._stop_requested = True
        self.dispatcher.wake()

    def stop(self, patience: float = math.inf) -> None:
        """Shut down, and return once that is done. Scripts may put it off for `patience` seconds."""
        self._shutdown.patience = patience
        if self.state == "new":
            self._shutdown.begin(booted=False)
        self._stop_requested = True
        self.run_until(lambda: self.state == "stopped")
