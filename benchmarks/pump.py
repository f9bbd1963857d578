"""Tasks and timers beside the tick, against KBEngine-Nex's pump."""

from __future__ import annotations

import asyncio
import gc
import time
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any

from benchmarks.harness import Row
from benchmarks.runners import Runner, nex, ours, run_for

WORK = 50e-6
TRIALS = 3


def work() -> None:
    end = time.perf_counter() + WORK
    while time.perf_counter() < end:
        pass


def storm(runner: Runner, count: int, by_timer: bool) -> tuple[float, float]:
    """Wake `count` tasks together. Returns the worst tick lateness and the time to drain them."""
    event, finished = asyncio.Event(), []
    began = time.perf_counter() + 0.5 + count * 4e-5

    async def task() -> None:
        await (asyncio.sleep(began - time.perf_counter()) if by_timer else event.wait())
        work()
        finished.append(time.perf_counter())

    def wake() -> None:
        # At the worst moment: setting the event is one long callback, which no tick can cut into.
        nonlocal began
        while time.perf_counter() < runner.next_tick() - 0.0001:
            pass
        began = time.perf_counter()
        event.set()

    for _ in range(count):
        runner.submit(task())
    if not by_timer:
        run_for(runner, 0.1)
        runner.begin()
        runner.loop.call_soon(wake)
    else:
        runner.run_until(lambda: time.perf_counter() > began - 0.1)
        runner.begin()
    runner.run_until(lambda: len(finished) == count)
    ticks = len(runner.lateness)
    runner.run_until(lambda: len(runner.lateness) > ticks + 2)
    return max(runner.lateness) * 1000, (finished[-1] - began) * 1000


def idle_cpu(runner: Runner, count: int) -> float:
    event = asyncio.Event()
    for _ in range(count):
        runner.submit(event.wait())
    run_for(runner, 0.3)
    runner.begin()
    cpu, began = time.process_time(), time.perf_counter()
    run_for(runner, 2)
    return 100 * (time.process_time() - cpu) / (time.perf_counter() - began)


def switches(runner: Runner, tasks: int) -> float:
    count = 0

    async def switch() -> None:
        nonlocal count
        while True:
            await asyncio.sleep(0)
            count += 1

    for _ in range(tasks):
        runner.submit(switch())
    run_for(runner, 0.1)
    count, began = 0, time.perf_counter()
    run_for(runner, 1)
    return count / (time.perf_counter() - began)


def big_heap(runner: Runner, growing: bool) -> float:
    """Worst lateness while a task makes 1.5 million lasting objects, beside a million or in their place."""
    heap = deque(([number] for number in range(1_000_000)), maxlen=None if growing else 1_000_000)
    gc.collect()

    async def make() -> None:
        for _ in range(300):
            batch = [[number] for number in range(5000)]
            await asyncio.sleep(0.001)
            heap.extend(batch)

    runner.begin()
    runner.run_until(runner.submit(make()).done)
    return max(runner.lateness) * 1000


def both(workload: Callable[..., Any], *args: Any, trials: int = TRIALS, **options: Any) -> list[Any]:
    """Each side's results, from trials that alternate."""
    results: list[list[Any]] = [[], []]
    for _ in range(trials):
        for side, open_runner in zip(results, (ours, nex), strict=True):
            gc.collect()
            with open_runner(**options) as runner:
                side.append(workload(runner, *args))
    return results


def measure() -> list[Row]:
    rows = []
    for count, by_timer in ((10_000, False), (10_000, True), (1000, False), (100_000, False)):
        sides = both(storm, count, by_timer, trials=1 if count > 10_000 else TRIALS)
        (late, drain), (their_late, their_drain) = (map(median, zip(*side, strict=True)) for side in sides)
        name = f"{count:,} tasks of 50 µs wake {'from timers' if by_timer else 'together'}"
        goal = ("50x less", their_late >= 50 * late) if count == 10_000 else ()
        rows.append(Row(f"{name}: worst tick lateness", late, their_late, "ms", *goal))
        rows.append(
            Row(f"{name}: drained in", drain, their_drain, "ms", "1.25x at most", drain <= 1.25 * their_drain)
        )
    for count in (10_000, 0):
        mine, theirs = map(median, both(idle_cpu, count, trials=1, hertz=10))
        rows.append(
            Row(f"{count:,} waiting tasks, 10 Hz: CPU", mine, theirs, "%", "10x less", theirs >= 10 * mine)
        )
    for tasks in (100, 1000, 10_000):
        mine, theirs = map(median, both(switches, tasks, trials=2))
        rows.append(Row(f"Task switches, {tasks:,} busy", mine, theirs, "/s", "no fewer", mine >= theirs))
    for growing, shape in ((False, "turns over"), (True, "grows to 2.5 million")):
        mine, theirs = map(median, both(big_heap, growing, trials=1))
        rows.append(Row(f"A heap of a million objects {shape}: worst tick lateness", mine, theirs, "ms"))
    return rows
