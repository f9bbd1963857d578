"""The order in which a host stops. It is a generator of waits, so that a host can be stepped through it."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Coroutine, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

from engine_host.components.app import App, Progress
from engine_host.dispatch.clock import EPSILON
from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.tasks import describe_task
from engine_host.hooks.caller import Hooks
from engine_host.hooks.plugins import Plugins
from engine_host.host.oversight import Oversight
from engine_host.log import Logger
from engine_host.project.layout import Project
from engine_host.runtime.component import Component
from engine_host.runtime.stage import Stage

#: From the request to the first check, as in the engine after SIGINT.
FIRST_CHECK = 1.0
#: For `finally` blocks, async generators and threads, all together.
GRACE = 3.0
_NOTICE_GRACE = 1.0
_THREAD_POLL = 0.01
_LAST_TURN = 0.1


class Stoppable(Protocol):
    state: str
    project: Project
    apps: list[App]
    components: dict[str, Component]
    dispatcher: Dispatcher
    stage: Stage
    plugins: Plugins
    hooks: Hooks
    log: Logger


class _Wait(NamedTuple):
    until: float
    done: Callable[[], object] = lambda: False


class Shutdown:
    def __init__(self, host: Stoppable, oversight: Oversight) -> None:
        self.stragglers: list[str] = []
        self.patience = math.inf
        self._host = host
        self._oversight = oversight
        self._now = host.dispatcher.clock.now
        self._stages: Iterator[_Wait] = iter(())
        self._wait = _Wait(math.inf)

    @property
    def wake_time(self) -> float:
        return self._wait.until

    def begin(self, booted: bool) -> None:
        self._host.state = "stopping"
        self._stages = self._run(booted)
        self._wait = _Wait(self._now())

    def advance(self) -> bool:
        """Go on to the next thing to wait for. False if the present wait is not over."""
        moved = False
        while self._wait.done() or self._now() >= self._wait.until - EPSILON:
            moved = True
            self._wait = next(self._stages, _Wait(math.inf))
        return moved

    def _run(self, booted: bool) -> Iterator[_Wait]:
        host = self._host
        try:
            if booted:
                host.log.info("shutting down; Ctrl-C again exits at once")
                yield from self._stop_apps()
            yield from self._stop_plugins()
            host.dispatcher.stop_ticking()
            for app in reversed(host.apps):
                app.component.invoke(app.close)
            yield from self._end_tasks()
        finally:
            self._release()
        if booted:
            host.log.info("stopped")

    def _stop_apps(self) -> Iterator[_Wait]:
        host = self._host
        apps, tick = host.apps, 1 / host.dispatcher.hertz
        for app in apps:
            app.component.invoke(app.begin_shutdown)
        if apps:
            yield _Wait(self._now() + FIRST_CHECK)
        told, began = False, self._now()
        while unfinished := {
            app.name: progress
            for app in apps
            if (progress := app.component.ask(app.check_shutdown)) in (Progress.BUSY, Progress.WAITING)
        }:
            if self._now() - began > self.patience:
                host.log.error(f"{', '.join(unfinished)} did not finish shutting down in {self.patience:g} s")
                break
            refusing = [name for name, progress in unfinished.items() if progress is Progress.WAITING]
            if refusing and not told:
                told = True
                host.log.info(f"waiting for onReadyForShutDown in {', '.join(refusing)}")
            yield _Wait(self._now() + max(tick, host.project.settings.shutdown_waittick if refusing else 0))
        yield _Wait(self._now() + (tick if apps else 0))
        for app in apps:
            app.component.invoke(app.finish_shutdown)
            host.hooks.notify("component_stop", component=app.component)
        # One more pump, so that an `async def` shutdown callback runs, and its SQL reaches the store.
        yield _Wait(self._now() + max(2 * host.project.settings.asyncio_repeat_offset, tick if apps else 0))

    def _stop_plugins(self) -> Iterator[_Wait]:
        host, hooks = self._host, self._host.hooks
        started = [plugin for plugin in reversed(list(host.plugins)) if plugin.started]
        for name in ("host_stopping", "plugin_stop"):
            yield _Wait(self._now() + _NOTICE_GRACE, lambda: hooks.idle)
            for plugin in started:
                assert hooks.service is not None
                yield self._for(hooks.service, hooks.call_plugin(plugin, name, host=host), math.inf)

    def _for(self, component: Component, work: Coroutine[Any, Any, object], until: float) -> _Wait:
        # Not `create_task`: the stop must not depend on a script's task factory.
        return _Wait(until, component.call(lambda: asyncio.Task(work, loop=component.loop)).done)

    def _end_tasks(self) -> Iterator[_Wait]:
        components = list(self._host.components.values())
        end = self._now() + GRACE
        for component in components:
            component.accepts_tasks = False
            if component.pump is not None:
                component.pump.lent = True
        yield from self._cancel_tasks(components, end)
        loops = [(each, each.loop) for each in components if each.loop]
        for component, loop in loops:
            yield self._for(component, loop.shutdown_asyncgens(), max(end, self._now() + _LAST_TURN))
            loop.release_threads()
        # A thread may be waiting for a loop, so the loops go on turning.
        release = self._host.dispatcher.hold(paced=True)
        while self._now() < end and any(loop.running_jobs() for _, loop in loops):
            yield _Wait(self._now() + _THREAD_POLL)
        release()
        for component, loop in loops:
            component.invoke(loop.close_sockets)
        yield _Wait(self._now() + _LAST_TURN, lambda: not any(loop.ready for _, loop in loops))
        # A connection that came in meanwhile has a task.
        yield from self._cancel_tasks(components, end)
        self._name("task", (f"{describe_task(task)} in {each.name}" for each, task in _tasks(components)))
        self._name("thread job", (name for _, loop in loops for name in loop.running_jobs()))

    def _cancel_tasks(self, components: list[Component], end: float) -> Iterator[_Wait]:
        # Clean-up may start tasks of its own, which get their turn once the first have ended.
        while self._now() < end - EPSILON and (unfinished := _tasks(components)):
            for component, task in unfinished:
                component.call(task.cancel)
            yield _Wait(end, partial(_all_done, [task for _, task in unfinished]))

    def _name(self, kind: str, names: Iterable[str]) -> None:
        for name in names:
            self.stragglers.append(name)
            self._host.log.error(f"the {kind} {name} did not end within {GRACE:g} s, and is left behind")

    def _release(self) -> None:
        host = self._host
        self._oversight.stop()
        host.stage.rest_on(None)
        for component in host.components.values():
            component.close()
        host.dispatcher.close()
        host.state = "stopped"


def _tasks(components: list[Component]) -> list[tuple[Component, asyncio.Task[Any]]]:
    return [(each, task) for each in components if each.loop for task in each.tasks.all(each.loop)]


def _all_done(tasks: list[asyncio.Task[Any]]) -> bool:
    while tasks and tasks[-1].done():
        tasks.pop()
    return not tasks
