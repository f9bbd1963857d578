"""A ten-hour session at 120 Hz, fed to the host as fast as it takes it, and then read back."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from random import Random
from typing import Any

import psutil

from benchmarks.capture import capturing_host, load_during
from benchmarks.harness import Row
from tests.support import captures

HOURS = 10


def messages(memory: list[float]) -> Iterator[Any]:
    random = Random(1)
    times = [100.0 if index == 5000 else 1000 / 120 + random.uniform(-0.5, 0.5) for index in range(10_007)]
    frames = captures.frames(cycle(times), refresh=120.0)
    yield from captures.opening(time.perf_counter() + 86400)
    for _ in range(HOURS):
        for _ in range(3600):
            yield from (second := list(islice(frames, 120)))
            now = second[-1].time - captures.ORIGIN
            yield captures.reading(now, appCpu=random.uniform(50, 150), appMemory=5e8, systemCpu=180.0)
            yield captures.reading(now, "graphics", gpuDevice=random.uniform(40, 80), displayFps=60)
        memory.append(psutil.Process().memory_info().rss / 2**20)


def measure() -> list[Row]:
    memory: list[float] = []
    with capturing_host() as host:
        capture = host.plugins.get("capture")

        def milliseconds(name: str, **arguments: Any) -> float:
            began = time.perf_counter()
            host.complete(capture.query(name, id="latest", **arguments))
            return (time.perf_counter() - began) * 1000

        idle, _ = load_during(host, lambda: host.run_for(5))
        began = time.perf_counter()
        ended = captures.record(host, messages(memory))
        rate = ended["summary"]["frames"] / (time.perf_counter() - began)
        opening = milliseconds("session")
        hour = milliseconds("timeline", start=0, end=3600)
        export = partial(milliseconds, "export", format="json", path=str(host.data_root / "export.json"))
        exporting, _ = load_during(host, export)
        return [
            Row(
                "Ten hours: RSS at the end, against the first hour",
                memory[-1],
                memory[0],
                "MiB",
                "flat",
                memory[-1] < memory[0] * 1.05,
            ),
            Row("Ten hours: frames taken in and stored", rate, None, "frames/s"),
            Row(
                "Ten hours: opening the summary, with a new reader",
                opening,
                None,
                "ms",
                "under 1 s",
                opening < 1000,
            ),
            Row("Ten hours: the timeline of one hour", hour, None, "ms", "under 1 s", hour < 1000),
            Row("Ten hours: the timeline of all of it", milliseconds("timeline"), None, "ms"),
            Row(
                "Ten hours: the statistics of one hour",
                milliseconds("statistics", start=0, end=3600),
                None,
                "ms",
            ),
            Row(
                "Ten hours: P99 tick lateness during an export, against idle",
                exporting,
                idle,
                "ms",
                "within 1 ms",
                exporting - idle < 1,
            ),
        ]
