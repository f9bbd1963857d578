"""A component's event loop. We own its scheduling; the loop beneath only supplies I/O."""

from __future__ import annotations

import asyncio
import functools
import gc
import importlib.util
import os
import socket
import sys
from collections import deque
from collections.abc import Callable, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any

from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.handles import Callback, Timer, TimerQueue
from engine_host.dispatch.poller import selector_descriptor
from engine_host.dispatch.tasks import TaskBook, callable_name
from engine_host.errors import HostError

LOOP_VARIABLE = "ENGINE_HOST_LOOP"
#: The loop methods through which I/O begins. Until one is called there is nothing to poll for.
_IO_METHODS = """
    add_reader add_writer add_signal_handler connect_accepted_socket connect_read_pipe connect_write_pipe
    create_connection create_datagram_endpoint create_server create_unix_connection create_unix_server
    getnameinfo sock_accept sock_connect sock_recv sock_recv_into sock_recvfrom
    sock_recvfrom_into sock_sendall sock_sendfile sock_sendto subprocess_exec subprocess_shell
"""
#: In these, uvloop looks addresses up on threads of its own, which virtual time must not jump over.
_RESOLVING_METHODS = ("create_server", "create_connection", "create_datagram_endpoint", "getnameinfo")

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
        self._thread_jobs: dict[Future[Any], str] = {}
        self.stop_requested = False
        self.block: Callable[[], None] = lambda: None
        self._now = dispatcher.clock.now
        self._executor: Executor | None = None
        self._disposed = False
        beneath: Any = super()
        self._create_task = beneath.create_task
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

    def set_default_executor(self, executor: Executor) -> None:
        self._executor = executor

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        if executor is None:
            executor = self._executor = self._executor or ThreadPoolExecutor(thread_name_prefix="asyncio")
        job = executor.submit(func, *args)
        result = asyncio.wrap_future(job, loop=self)
        release = self.dispatcher.hold()
        self._thread_jobs[job] = callable_name(func)

        def forget() -> None:
            del self._thread_jobs[job]
            release()

        # Added after `wrap_future`'s callback, so the result is queued before time may jump again.
        job.add_done_callback(lambda _: self.dispatcher.call_soon_threadsafe(forget))
        return result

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

    def running_jobs(self) -> list[str]:
        return [name for job, name in self._thread_jobs.items() if not job.done()]

    def release_threads(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def dispose(self) -> None:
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
    if kind == "uvloop":
        methods |= {name: _pacing(methods[name]) for name in _RESOLVING_METHODS}
    return type(f"HostLoop[{kind}]", (HostLoop, beneath), methods)


def new_loop(dispatcher: Dispatcher, tasks: TaskBook) -> HostLoop:
    kinds = ["uvloop", "asyncio"] if importlib.util.find_spec("uvloop") else ["asyncio"]
    kind = os.environ.get(LOOP_VARIABLE) or kinds[0]
    if kind not in kinds:
        raise HostError(f"{LOOP_VARIABLE} is {kind!r}, but here it can only be {' or '.join(kinds)}")
    return _loop_class(kind)(dispatcher, tasks)
