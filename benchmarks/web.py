"""The dashboard in Chromium and each HTTP route, on a host in a process of its own."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import psutil

from benchmarks.capture import capturing_host
from benchmarks.harness import Row, percentile, temporary_project
from benchmarks.interfaces import game, milliseconds
from engine_host import Host, ServerEvent
from engine_host.plugins.capture.protocol import METRICS
from tests.support import captures
from tests.support.browser import chromium, find_chromium
from tests.support.hosts import Command
from tests.support.served import TOKEN, Served

HERTZ = 50
WINDOW_SECONDS = 8
PROBE = """
    from aiohttp import web
    from engine_host import hookimpl

    @hookimpl
    def http_routes(host):
        seen = []
        host.monitor.subscribe(lambda event: event.kind == "tick" and seen.append(event.details["lateness"]))

        async def lateness(request):
            taken, seen[:] = seen[:], []
            return web.json_response(taken)

        return [web.get("/lateness", lateness)]
"""
DRAWN = "() => document.querySelector('.chart canvas') && new Promise(requestAnimationFrame)"


def store_session(host: Host, minutes: int) -> str:
    """120 frames, 50 ticks and every metric each second, with a jank and a mark about each minute."""
    random = Random(1)
    times = [100.0 if index == 5000 else 1000 / 120 + random.uniform(-0.5, 0.5) for index in range(7001)]
    frames = captures.frames(itertools.cycle(times), refresh=120.0)
    origin = time.perf_counter() + 86400

    def serve(second: int) -> None:
        for tick in range(HERTZ):
            details = {"lateness": random.expovariate(5000)}
            start = origin + second + tick / HERTZ
            session.server_side.observe(ServerEvent("tick", start, random.expovariate(1000), details))
        if second % 60 == 0:
            session.server_side.mark("a mark", origin + second)

    def messages() -> Iterator[Any]:
        yield from captures.opening(origin)
        for second in range(minutes * 60):
            yield from itertools.islice(frames, 120)
            yield captures.reading(second, **{name: random.uniform(20, 80) for name in METRICS})
            yield partial(serve, second)

    session = captures.start(host, messages())
    return captures.finish(host, session)["id"]


@contextlib.contextmanager
def served(data: Path, entities: int) -> Iterator[Served]:
    files = game(1) | {
        "res/plugins.xml": "<root><plugin>http_control</plugin><plugin>probe</plugin></root>",
        "res/plugins/probe.py": PROBE,
        "scripts/base/kbemain.py": f"""
            import KBEngine
            def onBaseAppReady(isBootstrap):
                for _ in range({entities}):
                    KBEngine.createEntityLocally("Kind0", {{}})
        """,
    }
    with temporary_project(files) as project:
        arguments = ["run", project, "--data", data, "--set", f"gameUpdateHertz={HERTZ}"]
        process = Command(arguments, env={**os.environ, "ENGINE_HOST_TOKEN": TOKEN})
        try:
            process.wait_for("ready for login")
            yield Served(process, data)
        finally:
            process.process.kill()
            process.finish()


def time_routes(host: Served, session: str, events: int) -> dict[str, float]:
    def timed(method: str, path: str, body: Callable[[], Any] = lambda: None, trials: int = 5) -> float:
        def ask() -> None:
            answer = host.ask(method, path, body())
            assert answer.status < 300, answer.body

        return milliseconds(ask, trials)

    def batch() -> dict[str, Any]:
        now = time.time()
        return {"server": "other", "sentAt": now, "events": [{"kind": "tick", "time": now}] * events}

    plain = ["/healthz", "/", "/static/uplot/uPlot.esm.js", "/metrics", "/api/openapi.json", "/api/status"]
    plain += ["/api/plugins", "/api/entities", "/api/entities?className=Account", "/api/sessions"]
    plain += ["/api/compare?a={id}&b={id}"]
    plain += ["/api/sessions/{id}" + each for each in ("", "/marks", "/samples", "/live")]
    heavy = [
        "/api/devices",
        *(f"/api/sessions/{{id}}/{each}" for each in ("timeline", "statistics", "export")),
    ]
    times = {f"GET {path}": timed("GET", path.format(id=session)) for path in plain}
    times |= {f"GET {path}": timed("GET", path.format(id=session), trials=1) for path in heavy}
    live = host.record()
    times["POST /api/sessions/{id}/marks"] = timed("POST", f"{live}/marks", lambda: {"label": "a mark"})
    times["POST /api/sessions/{id}/server-events"] = timed("POST", f"{live}/server-events", batch)
    times["POST /api/sessions/{id}/stop"] = timed("POST", f"{live}/stop", trials=1)
    times["POST /api/sessions"] = timed("POST", "/api/sessions", lambda: {"device": "sim"}, trials=1)
    host.post("/api/sessions/latest/stop")
    return times


def lateness_ms(host: Served, work: Callable[[], object] = lambda: time.sleep(0.5)) -> float:
    """The P99 tick lateness while `work` is repeated."""
    host.get("/lateness")
    end = time.perf_counter() + WINDOW_SECONDS
    while time.perf_counter() < end:
        work()
    return percentile(host.get("/lateness").json, 0.99) * 1000


def lateness_row(name: str, loaded: float, idle: float) -> Row:
    return Row(
        f"P99 tick lateness {name}; without", loaded, idle, "ms", "rises under 1 ms", loaded - idle < 1
    )


def keep_browser_to_one_core() -> None:
    """Tells the cost of serving dashboards from that of a browser which takes the host's core."""
    core = {max(os.sched_getaffinity(0))}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            for thread in process.threads() if "chrom" in process.name() else ():
                os.sched_setaffinity(thread.id, core)


def browser_rows(host: Served, hour: str, idle: float) -> list[Row]:
    with chromium() as browser:

        def open_session(path: str) -> tuple[Any, float]:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            began = time.perf_counter()
            page.goto(f"{host.url}#{path}")
            page.wait_for_function(DRAWN)
            page.evaluate(DRAWN)
            return page, (time.perf_counter() - began) * 1000

        draws = []
        for _ in range(3):
            page, taken = open_session(f"/sessions/{hour}")
            page.get_by_role("heading", name="Statistics").wait_for()
            page.close()
            draws.append(taken)
        for _ in range(5):
            open_session("/sessions/latest")
        rows = [lateness_row("with five dashboards on a 120 Hz recording", lateness_ms(host), idle)]
        if hasattr(os, "sched_setaffinity"):
            keep_browser_to_one_core()
            rows.append(
                lateness_row("with those five, the browser kept to one core", lateness_ms(host), idle)
            )
    draw = percentile(draws, 0.5)
    return [
        Row(
            "A one-hour 120 Hz session, from the URL to drawn charts",
            draw,
            None,
            "ms",
            "under 1 s",
            draw < 1000,
        ),
        *rows,
    ]


def measure() -> list[Row]:
    with capturing_host() as writer:
        short, hour = store_session(writer, 6), store_session(writer, 60)
        with served(writer.data_root, 1000) as host:
            small = time_routes(host, short, 50)
        with served(writer.data_root, 10_000) as host:
            large = time_routes(host, hour, 500)
            host.record(frames=120, scenario="120hz")
            idle = lateness_ms(host)
            exporting = lateness_ms(host, lambda: host.get(f"/api/sessions/{hour}/export?format=json"))
            rows = browser_rows(host, hour, idle) if find_chromium() else []
    rows.append(lateness_row("while a one-hour session downloads as JSON", exporting, idle))
    sizes = "on 1 h, 10,000 entities and 500 events; on a tenth"
    return rows + [Row(f"`{route}` {sizes}", large[route], small[route], "ms") for route in large]
