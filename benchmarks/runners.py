"""The two things that the pump benchmarks compare, behind one face: this host, and KBEngine-Nex's pump."""

from __future__ import annotations

import asyncio
import contextlib
import io
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from benchmarks.harness import temporary_project
from engine_host import Host

OFFSET = 0.01


class Nex:
    """Nex's dispatcher, rebuilt in Python: two fixed-rate timers, and a pump that sweeps its task list."""

    def __init__(self, hertz: int) -> None:
        self.lateness: list[float] = []
        self.loop = asyncio.new_event_loop()
        self._tasks: list[asyncio.Task[Any]] = []
        self._period = 1 / hertz
        self.begin()

    def begin(self) -> None:
        """Start the measurement, owing no tick or pump for the time that the set-up took."""
        self.lateness.clear()
        self._next_tick = time.perf_counter() + self._period
        self._next_pump = time.perf_counter() + OFFSET

    def next_tick(self) -> float:
        return self._next_tick

    def submit(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._tasks.append(self.loop.create_task(coroutine))
        return self._tasks[-1]

    def run_until(self, done: Callable[[], object]) -> None:
        while not done():
            time.sleep(max(0.0, min(self._next_tick, self._next_pump) - time.perf_counter()))
            if self._next_tick <= self._next_pump:
                self.lateness.append(time.perf_counter() - self._next_tick)
                self._next_tick += self._period
            else:
                self._pump()
                self._next_pump += OFFSET

    def _pump(self) -> None:
        loop: Any = self.loop
        began = time.perf_counter()
        for rounds in range(1, 65):
            loop.call_soon(loop.stop)
            loop.run_forever()
            self._sweep()
            if rounds >= 8 and (not loop._ready or time.perf_counter() - began >= 0.002):
                break
        self._sweep()

    def _sweep(self) -> None:
        self._tasks = [task for task in self._tasks if not task.done()]

    def close(self) -> None:
        if tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(tasks))
        self.loop.close()


class Ours:
    def __init__(self, host: Host) -> None:
        self.lateness: list[float] = []
        base = host.components["baseapp"]
        self.loop, self.submit, self.run_until = base.loop, base.spawn, host.run_until
        self.next_tick = lambda: host.dispatcher.time_of(host.dispatcher.tick + 1)
        host.monitor.subscribe(self._note)

    def begin(self) -> None:
        self.lateness.clear()
        self.run_until(lambda: self.lateness and self.lateness[-1] < 0.005)
        self.lateness.clear()

    def _note(self, event: Any) -> None:
        if event.kind == "tick":
            self.lateness.append(event.details["lateness"])


Runner = Nex | Ours


@contextlib.contextmanager
def nex(hertz: int = 50, lent: bool = False) -> Iterator[Runner]:
    """The engine cannot lend idle time, so `lent` changes nothing."""
    with contextlib.closing(Nex(hertz)) as runner:
        yield runner


@contextlib.contextmanager
def ours(hertz: int = 50, lent: bool = False, **more: str) -> Iterator[Runner]:
    settings = {"gameUpdateHertz": hertz, "asyncioRepeatOffset": OFFSET, "asyncioUseIdleTime": lent, **more}
    with (
        temporary_project({"scripts/base/kbemain.py": ""}) as folder,
        Host(folder, data=folder / "data", settings=settings, log_stream=io.StringIO()) as host,
    ):
        yield Ours(host)


def run_for(runner: Runner, seconds: float) -> None:
    end = time.perf_counter() + seconds
    runner.run_until(lambda: time.perf_counter() >= end)
