"""A script's aiohttp server beside a 50 Hz tick, with idle time lent. The client is another process."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from statistics import median
from typing import Any

import uvloop
from aiohttp import web

from benchmarks.harness import Row, percentile
from benchmarks.runners import nex, ours


async def serve_client(mode: str, started: Callable[[], None] = lambda: None) -> float:
    async def hello(request: web.Request) -> web.Response:
        return web.Response(text="hello")

    app = web.Application()
    app.router.add_get("/", hello)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    command = [sys.executable, "-m", "benchmarks.http_client", mode, str(runner.addresses[0][1])]
    client = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    await asyncio.sleep(0.1)
    started()
    output, _ = await client.communicate()
    await runner.cleanup()
    return float(output)


def beside_tick(open_runner: Any, mode: str) -> tuple[float, list[float]]:
    with open_runner(lent=True) as runner:
        task = runner.submit(serve_client(mode, runner.lateness.clear))
        runner.run_until(task.done)
        return task.result(), [late * 1000 for late in runner.lateness]


def measure() -> list[Row]:
    (mine, _), (theirs, _) = (beside_tick(side, "round_trip") for side in (ours, nex))
    rows = [Row("HTTP round trip, median; Nex's pump", mine, theirs, "ms", "10x less", theirs >= 10 * mine)]

    trials = [(*beside_tick(ours, "throughput"), uvloop.run(serve_client("throughput"))) for _ in range(3)]
    mine, bare = (median(trial[column] for trial in trials) for column in (0, 2))
    late = percentile([late for trial in trials for late in trial[1]], 0.99)
    their_rate, their_late = beside_tick(nex, "throughput")
    rows += [
        Row("HTTP requests; bare aiohttp on uvloop", mine, bare, "/s", "80% at least", mine >= 0.8 * bare),
        Row("HTTP requests; Nex's pump", mine, their_rate, "/s"),
        Row("P99 tick lateness meanwhile", late, percentile(their_late, 0.99), "ms", "under 2 ms", late < 2),
    ]
    (mine, late_ticks), (theirs, their_late) = (beside_tick(side, "burst") for side in (ours, nex))
    return [
        *rows,
        Row("A burst on 500 sockets: answered in; Nex's pump", mine, theirs, "ms"),
        Row("Worst tick lateness meanwhile", max(late_ticks), max(their_late), "ms"),
    ]
