"""Slow work on a thread, so that the tick goes on."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from engine_host.components.scripted import ScriptedApp

T = TypeVar("T")


class Background:
    """One thread, started at the first job. Jobs end in the order in which they were given."""

    def __init__(self, app: ScriptedApp, name: str) -> None:
        self._component = app.component
        self._pool = ThreadPoolExecutor(1, name)
        app.listeners["close"].append(lambda: self._pool.shutdown(cancel_futures=True))

    def run(self, work: Callable[[], T], done: Callable[[Future[T]], None]) -> None:
        """`done` runs later, inside the component. Virtual time waits for it."""
        finish = self._component.dispatcher.expect()

        def report() -> None:
            if not future.cancelled():
                self._component.invoke(done, future)

        future = self._pool.submit(work)
        future.add_done_callback(lambda _: finish(report))
