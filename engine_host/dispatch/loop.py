"""A component's event loop. We own its scheduling; the loop beneath only supplies I/O."""

from __future__ import annotations

import asyncio
import functools
import gc
import importlib.util
import inspect
import os
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.handles import Callback, Timer, TimerQueue
from engine_host.dispatch.poller import selector_descriptor
from engine_host.dispatch.signals import listen
from engine_host.dispatch.tasks import TaskBook, callable_name
from engine_host.errors import HostError

LOOP_VARIABLE = "ENGINE_HOST_LOOP"
#: The loop methods through which I/O begins. Until one is called there is nothing to poll for.
_IO_METHODS = """
    add_reader add_writer connect_accepted_socket connect_read_pipe connect_write_pipe
    create_connection create_datagram_endpoint create_server create_unix_connection create_unix_server
    getnameinfo sock_accept sock_connect sock_recv sock_recv_into sock_recvfrom
    sock_recvfrom_into sock_sendall sock_sendfile sock_sendto subprocess_exec subprocess_shell
"""
#: In these, uvloop looks addresses up on threads of its own, which virtual time must not jump over.
_RESOLVING_METHODS = ("create_server", "create_connection", "create_datagram_endpoint", "getnameinfo")
_SERVING_METHODS = ("create_server", "create_unix_server")

if TYPE_CHECKING:
    _Beneath = asyncio.BaseEventLoop
else:
    _Beneath = object


class HostLoop(_Beneath):
    """Mixed in front of uvloop's or the standard loop class by `new_loop`."""

    def __init__(self, dispatcher: Dispatcher, tasks: TaskBook) -> None:
        super().__init__()
        self.backlog, self.descriptor, self.registers_late = _inspect(self)
        self.dispatcher = dispatcher
        self.tasks = tasks
        self.ready: deque[Callback] = deque()
        self.timers = TimerQueue()
        self.uses_io = False
        self.servers: WeakSet[asyncio.AbstractServer] = WeakSet()
        #: Each job's name, and the future through which the loop hears of its result.
        self._thread_jobs: dict[Future[Any], tuple[str, Future[Any]]] = {}
        self._signal_handlers_set: dict[int, Callable[[], None]] = {}
        self.stop_requested = False
        self.block: Callable[[], None] = lambda: None
        self._now = dispatcher.clock.now
        self._executor: Executor | None = None
        self._disposed = False
        beneath: Any = super()
        self._create_task: Callable[..., Any] = beneath.create_task
        self.io_run, self.io_stop, self.io_call_soon = beneath.run_forever, beneath.stop, beneath.call_soon

    def time(self) -> float:
        return self._now()

    def call_soon(  # type: ignore[override]
        self, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Callback:
        handle = Callback()
        handle._callback = callback
        handle._args = args
        handle._context = copy_context() if context is None else context
        handle._cancelled = False
        self.ready.append(handle)
        return handle

    def call_soon_threadsafe(  # type: ignore[override]
        self, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Callback:
        if self._disposed:
            raise RuntimeError("Event loop is closed")
        handle = self.call_soon(callback, *args, context=context)
        self.dispatcher.wake()
        return handle

    def call_later(  # type: ignore[override]
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Timer:
        when = self._now() + delay
        return self.timers.add(when, callback, args, copy_context() if context is None else context)

    def call_at(  # type: ignore[override]
        self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Timer:
        return self.timers.add(when, callback, args, copy_context() if context is None else context)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        task: asyncio.Task[Any] = self._create_task(coro, **options)
        self.tasks.add(task)
        return task

    def set_task_factory(self, factory: Any) -> None:
        # uvloop passes a factory options that asyncio's own eager one does not take in every Python.
        def create(coro: Any, name: str | None = None, **options: Any) -> Any:
            task = factory(self, coro, **{key: value for key, value in options.items() if value is not None})
            if name is not None:
                task.set_name(name)
            return task

        super().set_task_factory(factory)
        self._create_task = super().create_task if factory is None else create

    def set_default_executor(self, executor: Executor) -> None:
        self._executor = executor

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        if executor is None:
            executor = self._executor = self._executor or ThreadPoolExecutor(thread_name_prefix="asyncio")
        job = executor.submit(func, *args)
        relay: Future[Any] = Future()
        relay.add_done_callback(lambda _: job.cancel())
        self._thread_jobs[job] = callable_name(func), relay
        finish = self.dispatcher.expect()
        job.add_done_callback(lambda _: finish(functools.partial(self._collect, job)))
        return asyncio.wrap_future(relay, loop=self)

    def _collect(self, job: Future[Any]) -> None:
        _, relay = self._thread_jobs.pop(job, (None, None))
        if relay is None or relay.cancelled():
            return
        if job.cancelled():
            relay.cancel()
        elif (error := job.exception()) is not None:
            relay.set_exception(error)
        else:
            relay.set_result(job.result())

    def collect_jobs(self) -> None:
        """Take the threads' results while the Dispatcher, which otherwise brings them, is blocked."""
        for job in [job for job in self._thread_jobs if job.done()]:
            self._collect(job)

    def add_signal_handler(  # type: ignore[override]
        self, sig: int, callback: Callable[..., object], *args: Any
    ) -> None:
        # The loops beneath would take the signal from the host and each other, and miss it between pumps.
        if inspect.iscoroutinefunction(callback):
            raise TypeError("coroutines cannot be used with add_signal_handler()")
        if sig == getattr(signal, "SIGCHLD", None):
            raise RuntimeError("SIGCHLD cannot be handled: the event loop needs it for subprocesses")
        call = functools.partial(self.call_soon_threadsafe, callback, *args, context=copy_context())
        try:
            forget = listen(sig, call)
        except (ValueError, OSError) as error:
            raise RuntimeError(f"signal {sig} cannot be handled: {error}") from None
        self.remove_signal_handler(sig)
        self._signal_handlers_set[sig] = forget

    def remove_signal_handler(self, sig: int) -> bool:
        if forget := self._signal_handlers_set.pop(sig, None):
            forget()
        return forget is not None

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        # Not on uvloop's own threads, which virtual time would not wait for.
        return await self.run_in_executor(None, functools.partial(socket.getaddrinfo, host, port, **options))

    def run_forever(self) -> None:
        """Block the host, as `run_until_complete` in a synchronous callback blocks the engine."""
        if self.is_running() or asyncio._get_running_loop() is not None:
            raise RuntimeError("This event loop is already running")
        self.stop_requested = False
        self.block()

    def stop(self) -> None:
        self.stop_requested = True

    def close(self) -> None:
        raise RuntimeError("the component owns this event loop, and closes it at shutdown")

    @property
    def waits_on_real_things(self) -> bool:
        return self.uses_io or bool(self._thread_jobs)

    def running_jobs(self) -> list[str]:
        return [name for job, (name, _) in self._thread_jobs.items() if not job.done()]

    def release_threads(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def close_sockets(self) -> None:
        """What a script left open ends with the host, as it would with the engine's process."""
        for server in list(self.servers):
            server.close()
        # uvloop closes its transports with itself, and the standard loop leaves them open.
        for transport in list(getattr(self, "_transports", {}).values()):
            if not transport.is_closing():
                getattr(transport, "abort", transport.close)()

    def dispose(self) -> None:
        for task in self.tasks.all(self):
            task._log_destroy_pending = False  # type: ignore[attr-defined]  # The shutdown has named it.
        for number in list(self._signal_handlers_set):
            self.remove_signal_handler(number)
        self._disposed = True
        self.release_threads()
        super().close()
        self.ready.clear()
        self.timers.clear()

    def __del__(self) -> None:
        if not self.is_closed():
            super().close()


def _inspect(loop: Any) -> tuple[Sized, int | None, bool]:
    """What neither loop publishes: its own ready queue, its descriptor, and if that lags behind it."""
    if isinstance(loop, asyncio.BaseEventLoop):
        return vars(loop)["_ready"], selector_descriptor(vars(loop).get("_selector")), False
    # uvloop keeps its queue in a C field, which only the garbage collector will show.
    backlog = next(each for each in gc.get_referents(loop) if type(each) is deque)
    return backlog, loop._get_backend_id(), True


def _noting_io(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def noted(loop: HostLoop, *args: Any, **options: Any) -> Any:
        loop.uses_io = True
        return method(loop, *args, **options)

    return noted


def _pacing(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    async def paced(loop: HostLoop, *args: Any, **options: Any) -> Any:
        release = loop.dispatcher.hold(paced=True)
        try:
            return await method(loop, *args, **options)
        finally:
            release()

    return paced


def _noting_server(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    async def noted(loop: HostLoop, *args: Any, **options: Any) -> Any:
        server = await method(loop, *args, **options)
        loop.servers.add(server)
        return server

    return noted


@functools.cache
def _loop_class(kind: str) -> type[HostLoop]:
    beneath: type
    if kind == "uvloop":
        beneath = importlib.import_module("uvloop").Loop
    elif sys.platform == "win32":
        beneath = asyncio.ProactorEventLoop
    else:
        beneath = asyncio.SelectorEventLoop
    methods = {name: _noting_io(getattr(beneath, name)) for name in _IO_METHODS.split()}
    methods |= {name: _noting_server(methods[name]) for name in _SERVING_METHODS}
    if kind == "uvloop":
        methods |= {name: _pacing(methods[name]) for name in _RESOLVING_METHODS}
    return type(f"HostLoop[{kind}]", (HostLoop, beneath), methods)


def new_loop(dispatcher: Dispatcher, tasks: TaskBook) -> HostLoop:
    kinds = ["uvloop", "asyncio"] if importlib.util.find_spec("uvloop") else ["asyncio"]
    kind = os.environ.get(LOOP_VARIABLE) or kinds[0]
    if kind not in kinds:
        raise HostError(f"{LOOP_VARIABLE} is {kind!r}, but here it can only be {' or '.join(kinds)}")
    return _loop_class(kind)(dispatcher, tasks)
