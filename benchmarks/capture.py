"""The capture path: its fairness and throughput, and what a recording costs the host. All simulated."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import io
import time
from collections.abc import AsyncIterator, Callable, Iterator
from statistics import median
from typing import Any

from benchmarks.harness import Row, percentile, temporary_project
from engine_host import Host
from tests.support import captures
from tests.support.gates import ACTIVE, WALL, OldPath, OurPath, at_once, trace_rows

TRIALS = 7
WINDOW = 10.0


@contextlib.contextmanager
def capturing_host() -> Iterator[Host]:
    settings = {"gameUpdateHertz": "50"}
    with (
        temporary_project(captures.CAPTURE_ON) as folder,
        Host(folder, data=folder / "data", settings=settings, log_stream=io.StringIO()) as host,
    ):
        yield host


def load_during(host: Host, run: Callable[[], object]) -> tuple[float, float]:
    """The P99 tick lateness in ms, and the host's share of a core in percent, while `run` steps it."""
    lateness: list[float] = []
    unsubscribe = host.monitor.subscribe(
        lambda event: lateness.append(event.details["lateness"]) if event.kind == "tick" else None
    )
    cpu, began = time.process_time(), time.perf_counter()
    run()
    share = (time.process_time() - cpu) / (time.perf_counter() - began)
    unsubscribe()
    return percentile(lateness, 0.99) * 1000, share * 100


def compressed(host: Host) -> list[Row]:
    rows = trace_rows(7200, 6)

    def trial(path: Any) -> tuple[float, float]:
        async def timed() -> float:
            began = time.perf_counter()
            await path.run(at_once(rows))
            return time.perf_counter() - began

        gc.collect()
        rate = 7200 / host.complete(timed())
        if isinstance(path, OurPath):
            return rate, path.diagnostics()["pumpQueueWait"]["p95Ms"]
        return rate, percentile(path.latencies["subscriptionDequeue"], 0.95) / 1e6

    results = [(*trial(OurPath()), *trial(OldPath(ACTIVE))) for _ in range(TRIALS)]
    rate, wait, old_rate, old_wait = map(median, zip(*results, strict=True))
    name = "7,200 frames with 6 noise messages each, against the earlier active-time design"
    return [
        Row(f"{name}: throughput", rate, old_rate, "frames/s", "2x more", rate >= 2 * old_rate),
        Row(f"{name}: P95 queue wait", wait, old_wait, "ms", "2x less", 2 * wait <= old_wait),
    ]


def whole_path(host: Host) -> list[Row]:
    scenario = captures.scenario_file(
        host.data_root, refreshHz=120, durationS=60, noisePerFrame=6, speed=1000
    )
    session = captures.start(host, scenario=scenario)
    captures.wait(host, lambda: session.state != "starting")
    began = time.perf_counter()
    host.run_until(session.stop_requested.is_set)
    seconds = time.perf_counter() - began
    ended = captures.finish(host, session)
    name = "The same from the simulator, through pymobiledevice3, the collector and the store"
    return [
        Row(f"{name}: throughput", ended["summary"]["frames"] / seconds, None, "frames/s"),
        Row(f"{name}: P95 queue wait", ended["diagnostics"]["pumpQueueWait"]["p95Ms"], None, "ms"),
    ]


def real_cadence(host: Host) -> list[Row]:
    async def every_10_ms() -> AsyncIterator[Any]:
        began = time.perf_counter()
        for row in trace_rows(1200, 0):
            if (wait := began + round(row.frame.time + 0.005, 2) - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            yield row

    scenario = captures.scenario_file(host.data_root, frameTimesMs=[1000 / 120], repeat=1200, flushMs=10)
    session = captures.start(host, scenario=scenario)
    old = host.complete(OldPath(WALL).run(every_10_ms()))
    ended = captures.finish(host, session)
    yields = ended["diagnostics"]["pumpYieldCount"]
    whole = ended["summary"]["frames"] == 1200 and ended["diagnostics"]["dataCompleteness"] == "complete"
    name = "1,200 frames at a real 120 Hz, flushed every 10 ms, against a wall-time gate: pump yields"
    return [
        Row(
            name,
            yields,
            old.pump_gate.reasons.total(),
            "yields",
            "at most 10, no drop",
            yields <= 10 and whole,
        )
    ]


def under_a_flood(host: Host) -> list[Row]:
    idle_lateness, idle_cpu = load_during(host, lambda: host.run_for(WINDOW))
    scenario = captures.scenario_file(host.data_root, refreshHz=120, flushMs=10, noisePerFrame=50)
    session = captures.start(host, scenario=scenario)
    captures.wait(host, lambda: session.summary.frames)
    lateness, cpu = load_during(host, lambda: host.run_for(WINDOW))
    captures.finish(host, session, stop=True)
    name = "Every source at 120 Hz under 6,000 log rows a second, against an idle host"
    return [
        Row(
            f"{name}: P99 tick lateness",
            lateness,
            idle_lateness,
            "ms",
            "within 1 ms",
            lateness - idle_lateness < 1,
        ),
        Row(f"{name}: the host's CPU", cpu, idle_cpu, "% of a core", "under 2 more", cpu - idle_cpu < 2),
    ]


def measure() -> list[Row]:
    with capturing_host() as host:
        return [row for part in (under_a_flood, real_cadence, compressed, whole_path) for row in part(host)]
