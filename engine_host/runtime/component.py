"""One component's own modules, loop, entities and log, and the way to run code as it."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import marshal
import math
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import get_ident
from types import ModuleType
from typing import Any, Final, TypeVar

from engine_host.dispatch.dispatcher import Dispatcher, Ticker
from engine_host.dispatch.loop import HostLoop, new_loop
from engine_host.dispatch.pump import Pump
from engine_host.dispatch.tasks import TaskBook, callable_name, pass_on_interrupt
from engine_host.log import Log, Logger
from engine_host.project.importer import ScriptImporter
from engine_host.project.layout import Project
from engine_host.runtime.console import drop_log_handlers, script_builtins
from engine_host.runtime.stage import Stage
from engine_host.runtime.transport import Transport

T = TypeVar("T")

#: What `Component.ask` returns when the script gave no answer.
FAILED: Final[Any] = object()


@dataclass(frozen=True)
class Surroundings:
    """What the components of one host have in common."""

    project: Project
    dispatcher: Dispatcher
    stage: Stage
    transport: Transport
    log: Log


class Component:
    def __init__(
        self, name: str, around: Surroundings, script_paths: Sequence[Path], offset: float, lent: bool
    ) -> None:
        self.name = name
        self.project = around.project
        self.settings = around.project.settings
        self.dispatcher = around.dispatcher
        self.stage = around.stage
        self.log = Logger(around.log, name)
        self.entities: dict[int, Any] = {}
        self.entity_observers: list[Callable[[bool, Any], None]] = []
        self.tickers: list[Ticker] = []
        self.tasks = TaskBook(self.log)
        self.accepts_tasks = True
        self.reaches = around.transport.reaches
        self._send = around.transport.send
        self._handlers: dict[str, Callable[..., object]] = {}
        self._context = contextvars.Context()
        self._context_in_use = False

        monitor = self.dispatcher.monitor
        self.scripts = ScriptImporter(
            script_paths, script_builtins(self, self.stage, monitor), self.project.root
        )
        self.KBEngine: Any = ModuleType("KBEngine")
        self.scripts.provide("KBEngine", self.KBEngine)
        extras = ModuleType("EngineHost")
        vars(extras).update(component=self, stats=monitor.snapshot)
        self.scripts.provide("EngineHost", extras)

        self.loop: HostLoop | None = None
        self.own_loop: asyncio.AbstractEventLoop | None = None
        self.pump: Pump | None = None
        if offset > 0:
            self.loop = new_loop(self.dispatcher, self.tasks)
            self.loop.set_exception_handler(self._on_loop_error)
            self.pump = Pump(name, self.loop, offset, lent, self._run_loop)
            self.dispatcher.workers.append(self.pump)
        self.dispatcher.tickers.append(self)
        around.transport.attach(name, self)

    def __repr__(self) -> str:
        return f"<Component {self.name}>"

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Run `function` as this component and return its result."""
        if get_ident() != self.dispatcher.monitor.thread:
            raise RuntimeError(
                f"{self.name} can be entered only on the host's thread, not from another thread"
            )
        if self.stage.current is self:
            return function(*args)
        before = self.stage.enter(self)
        try:
            return self._in_context(function, args)
        finally:
            self.stage.leave(before)

    def _in_context(self, function: Callable[..., T], args: Sequence[Any]) -> T:
        if self.pump is not None:
            self.pump.touched = True
        if self._context_in_use:
            # A calls B, which calls A: a context cannot be entered twice.
            return self._context.copy().run(function, *args)
        self._context_in_use = True
        try:
            return self._context.run(function, *args)
        finally:
            self._context_in_use = False

    def _run_loop(self, run: Callable[[], None]) -> None:
        before = self.stage.enter(self)
        try:
            run()
        finally:
            self.stage.leave(before)

    def invoke(self, callback: Callable[..., object], *args: Any) -> None:
        """Call a script's callback. Its exception is logged, and a coroutine becomes a task."""
        if self.stage.current is not self:
            return self.call(self.invoke, callback, *args)
        try:
            result = callback(*args)
        except BaseException as error:
            self.failed(callback, error)
        else:
            if result is not None:
                self.adopt(callback, result)

    def ask(self, callback: Callable[..., object], *args: Any) -> Any:
        """Call a script's callback for its value, which is FAILED if it raised or is `async def`."""
        try:
            result = self.call(callback, *args)
        except BaseException as error:
            self.failed(callback, error)
            return FAILED
        if inspect.iscoroutine(result):
            result.close()
            name = callable_name(callback)
            self.log.error(f"{name} cannot be `async def`: the engine needs its return value at once")
            return FAILED
        return result

    def failed(self, callback: object, error: BaseException) -> None:
        pass_on_interrupt(error)
        self.log.exception(f"{callable_name(callback)} failed", error)

    def adopt(self, callback: object, result: object) -> None:
        if inspect.iscoroutine(result):
            self.spawn(result, callable_name(callback))
        elif inspect.isawaitable(result):
            kind = type(result).__name__
            self.log.error(f"TypeError: {callable_name(callback)} returned a {kind}, not a coroutine")

    def spawn(self, coroutine: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T] | None:
        """Run `coroutine` on this component's loop, as a task that is held and whose failure is logged."""
        name = name or callable_name(coroutine)
        if self.loop is None or not self.accepts_tasks:
            coroutine.close()
            if self.loop is None:
                self.log.error(
                    f"{name} was not run: asyncio is off. Set asyncioRepeatOffset above 0 in kbengine.xml"
                )
            return None
        context = contextvars.copy_context() if self.stage.current is self else self._context.copy()
        task = self.loop.create_task(coroutine, name=name, context=context)
        self.tasks.supervise(task)
        return task

    def _on_loop_error(self, loop: object, details: dict[str, Any]) -> None:
        if not self.accepts_tasks and isinstance(details.get("exception"), asyncio.CancelledError):
            return  # The shutdown's own doing, which `start_server` takes for its handler's failure.
        text = details["message"]
        task = details.get("task") or details.get("future")
        if isinstance(task, asyncio.Task):
            text += f": {callable_name(task.get_coro())}"
        if "exception" in details:
            self.log.exception(text, details["exception"])
        else:
            self.log.error(text)

    @property
    def due(self) -> float:
        return min([ticker.due for ticker in self.tickers], default=math.inf)

    def run(self, tick: int) -> None:
        self.call(self._run_tickers, tick)

    def _run_tickers(self, tick: int) -> None:
        for ticker in self.tickers:
            if ticker.due <= tick:
                try:
                    ticker.run(tick)
                except Exception as error:
                    self.failed(ticker.run, error)

    def handle(self, kind: str, handler: Callable[..., object]) -> None:
        """Call `handler(sender, *values)` for each message of this kind."""
        self._handlers[kind] = handler

    def send(self, target: str, kind: str, *values: Any) -> None:
        """Send plain values (None, numbers, text, bytes and their containers) to a component."""
        self._send(target, marshal.dumps((kind, self.name, *values)))

    def receive(self, message: bytes) -> None:
        kind, *values = marshal.loads(message)
        handler = self._handlers.get(kind)
        if handler is None:
            self.log.error(f"nothing here handles the message {kind!r} from {values[0]}")
            return
        try:
            self._in_context(handler, values)
        except BaseException as error:
            self.failed(handler, error)

    def close(self) -> None:
        self.tasks.report_uncollected()
        self.log.stdout.flush()
        self.log.stderr.flush()
        drop_log_handlers(self)
        self.scripts.claim_paths()
        if self.own_loop is not None and not self.own_loop.is_running():
            self.own_loop.close()
        if self.pump is not None:
            self.pump.close()
