"""Base entities: beside the real engine's published figures, and among 1,000 against 100,000."""

from __future__ import annotations

import contextlib
import gc
import io
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

import engine_host
from benchmarks.harness import Row

CASES = Path(__file__).parents[1] / "tests" / "conformance" / "cases"
RUNS = 3
SAMPLE = 1000

# KBEngine 2.5.10 on cases/bench, in µs: medians of three runs on an idle 2-core AMD EPYC, with MariaDB
# 10.11. Beside each is the largest share of that figure that ours may be.
ENGINE = {
    "create_destroy": (2.45, 2),
    "property_set": (0.072, 2),
    "property_get": (0.022, 1.3),
    "timer_add_delete": (0.154, 4),
    "timer_fire": (0.443, 2),
    "call_round_trip": (44.2, 1 / 4),
    "call_pipelined": (5.04, 1),
    "write_to_db": (147, 1 / 4),
    "entities_in_range": (15.4, 1),
}
ENGINE_READY_SECONDS, ENGINE_MIB = 20.2, 323
ELSEWHERE = "(baseline: the real engine, from another run)"


@contextlib.contextmanager
def _command(case: str) -> Iterator[subprocess.Popen[str]]:
    with tempfile.TemporaryDirectory() as data:
        arguments = [sys.executable, "-m", "engine_host", "run", str(CASES / case), "--data", data]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8") as process:
            try:
                yield process
            finally:
                process.kill()


def _read_until(process: subprocess.Popen[str], last: str) -> str:
    text = ""
    for line in process.stdout or ():
        text += line
        if last in line:
            return text
    raise RuntimeError(f"the host ended early:\n{text}")


def _bench_case() -> dict[str, float]:
    with _command("bench") as process:
        text = _read_until(process, "TRACE baseapp done")
    return {name: float(micros) for name, micros in re.findall(r"BENCH (\w+) ([\d.]+)", text)}


def _boot() -> tuple[float, float]:
    began = time.perf_counter()
    with _command("boot_order") as process:
        _read_until(process, "[host] ready for login")
        seconds = time.perf_counter() - began
        return seconds, psutil.Process(process.pid).memory_info().rss / 2**20


def against_the_engine() -> list[Row]:
    runs, rows = [_bench_case() for _ in range(RUNS)], []
    for name, (engine, share) in ENGINE.items():
        ours = statistics.median(run[name] for run in runs)
        target = f"within {share}x" if share > 1 else "no slower" if share == 1 else f"{1 / share:g}x faster"
        rows.append(Row(f"{name} {ELSEWHERE}", ours, engine, "µs", target, ours <= engine * share))
    seconds, mib = map(statistics.median, zip(*(_boot() for _ in range(RUNS)), strict=True))
    soon = seconds * 40 <= ENGINE_READY_SECONDS
    return [
        *rows,
        Row(
            f"boot_order: ready for login {ELSEWHERE}", seconds, ENGINE_READY_SECONDS, "s", "40x sooner", soon
        ),
        Row(f"boot_order: memory {ELSEWHERE}", mib, ENGINE_MIB, "MiB", "under 50 MiB", mib < 50),
    ]


def _micros(work: Callable[[], object]) -> float:
    """The median cost of one of the SAMPLE operations that `work` does."""
    times = []
    for _ in range(9):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times) / SAMPLE * 1e6


def _costs(host: engine_host.Host, size: int) -> dict[str, float]:
    """Every entity is stored and has a waiting timer. The work is spread evenly over them."""
    base, answers = host.components["baseapp"], list[Any]()
    create = base.KBEngine.createEntityLocally

    def note(*args: Any) -> None:
        answers.append(None)

    def wait(count: int) -> None:
        host.run_until(lambda: len(answers) >= count)
        answers.clear()

    things = base.call(lambda: [create("Thing", {"handler": note}) for _ in range(size)])
    base.call(lambda: [(thing.writeToDB(note), thing.addTimer(86400, 0, 0)) for thing in things])
    wait(size)
    sample, room = things[:: size // SAMPLE], create("Room", {"onGetCell": note, "pong": note})
    room.createCellEntityInNewSpace(None)
    wait(1)
    gc.collect()

    def each(action: Callable[[Any], object], answered: int = 0) -> float:
        return _micros(lambda: (base.call(lambda: list(map(action, sample))), wait(answered)))

    def idle_ticks() -> None:
        for _ in range(SAMPLE):
            host.run_for(1 / host.dispatcher.hertz)

    return {
        "create and destroy": each(lambda _: create("Thing", {}).destroy()),
        "get and set a property": each(lambda thing: setattr(thing, "value", thing.value + 1)),
        "add and delete a timer": each(lambda thing: thing.delTimer(thing.addTimer(60, 0, 0))),
        "add and fire a timer": each(lambda thing: thing.addTimer(0.1, 0, 0), SAMPLE),
        "call a cell and be called back": each(lambda _: room.cell.ping(1), SAMPLE),
        "save": each(lambda thing: thing.writeToDB(note), SAMPLE),
        "an idle tick": _micros(idle_ticks),
    }


def _costs_among(size: int) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory() as data,
        engine_host.Host(
            CASES / "bench",
            data=data,
            clock=engine_host.VirtualClock(),
            log_stream=io.StringIO(),
            # `probe` has no callbacks, so the project's own measurements do not start.
            settings={"baseapp/archivePeriod": "0", "baseapp/entryScriptFile": "probe"},
        ) as host,
    ):
        return _costs(host, size)


def at_scale() -> list[Row]:
    few, many = _costs_among(1000), _costs_among(100_000)
    return [
        Row(
            f"{name}: 100,000 entities (baseline: 1,000)",
            cost,
            few[name],
            "µs",
            "within 2x",
            cost <= 2 * few[name],
        )
        for name, cost in many.items()
    ]


def measure() -> list[Row]:
    return [*against_the_engine(), *at_scale()]
