"""The Prometheus metrics. No label takes a value that a request or a script can choose freely."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from engine_host import Host, ServerEvent

    from ..capture.plugin import Capture

_PREFIX = "engine_host_"
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_CAPTURE_TOTALS = {
    "sessions": ("capture_sessions", "Sessions started"),
    "frames": ("capture_frames", "Frame times recorded"),
    "janks": ("capture_janks", "Frames that were a Jank, BigJanks included"),
    "bigJanks": ("capture_big_janks", "Frames that were a BigJank"),
    "samples": ("capture_samples", "Samples recorded"),
    "dropped": ("capture_dropped_samples", "Samples lost"),
}
_PLUGIN_FAULTS = ("errors", "timeouts", "stalls", "dropped")


class Metrics(Collector):
    def __init__(self, host: Host, capture: Capture) -> None:
        self._host = host
        self._capture = capture
        self._registry = registry = CollectorRegistry()

        def histogram(name: str, about: str, *labels: str) -> Histogram:
            return Histogram(f"{_PREFIX}{name}_seconds", about, labels, buckets=_BUCKETS, registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(_PREFIX + name, about, labels, registry=registry)

        self._tick = histogram("tick_duration", "Time that a game tick took")
        self._lateness = histogram("tick_lateness", "Time from when a game tick was due to its start")
        self._gc = histogram("gc_pause", "Time that a garbage collection took")
        self._stalls = counter("stalls", "Times that the thread was held past the stall budget")
        self._stalled = counter("stall_seconds", "Time spent in stalls")
        self._requests = counter("http_requests", "HTTP requests", "route", "method", "code")
        self._latency = histogram("http_request_duration", "Time to answer an HTTP request, streams included")
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, event: ServerEvent) -> None:
        if event.kind == "tick":
            self._tick.observe(event.duration)
            self._lateness.observe(event.details["lateness"])
        elif event.kind == "gc":
            self._gc.observe(event.duration)
        elif event.kind == "stall":
            self._stalls.inc()
            self._stalled.inc(event.duration)

    def count_request(self, request: web.Request, status: int, seconds: float) -> None:
        resource = request.match_info.route.resource
        method = request.method if request.method in hdrs.METH_ALL else "other"
        self._requests.labels(resource.canonical if resource else "unmatched", method, status).inc()
        self._latency.observe(seconds)

    def expose(self, accept: str) -> tuple[bytes, str]:
        encoder, media_type = choose_encoder(accept)
        return encoder(self._registry), media_type

    def collect(self) -> Iterator[Metric]:
        yield from self._of_host()
        yield from self._of_capture()

    def _of_host(self) -> Iterator[Metric]:
        snapshot = self._host.monitor.snapshot()
        yield GaugeMetricFamily(f"{_PREFIX}ready", "1 once the host is ready for login", self._host.ready)
        yield GaugeMetricFamily(f"{_PREFIX}tick_rate_hertz", "Game ticks a second", snapshot["tick"]["hertz"])
        entities = GaugeMetricFamily(f"{_PREFIX}entities", "Living entities", labels=["component"])
        tasks = GaugeMetricFamily(f"{_PREFIX}tasks", "Unfinished asyncio tasks", labels=["component"])
        pumps = CounterMetricFamily(
            f"{_PREFIX}pumps", "Pumps, by why each ended", labels=["component", "reason"]
        )
        for name, component in snapshot["components"].items():
            entities.add_metric([name], component["entities"])
            tasks.add_metric([name], component["tasks"]["count"])
            for reason, count in component["pump"]["stopReasons"].items() if component["pump"] else ():
                pumps.add_metric([name, reason], count)
        faults = CounterMetricFamily(f"{_PREFIX}plugin_faults", "Faults in hooks", labels=["plugin", "kind"])
        for plugin in self._host.plugins.describe():
            for kind in _PLUGIN_FAULTS:
                faults.add_metric([plugin["name"], kind], plugin[kind])
        yield from (entities, tasks, pumps, faults)

    def _of_capture(self) -> Iterator[Metric]:
        for key, (name, about) in _CAPTURE_TOTALS.items():
            total = CounterMetricFamily(_PREFIX + name, about, labels=["simulated"])
            for simulated, totals in self._capture.totals.items():
                total.add_metric([str(simulated).lower()], totals[key])
            yield total
        sessions = self._capture.live()
        live = GaugeMetricFamily(
            f"{_PREFIX}capture_live_sessions", "Sessions not yet ended", labels=["simulated"]
        )
        for simulated in (False, True):
            live.add_metric([str(simulated).lower()], sum(each.simulated == simulated for each in sessions))
        rates: defaultdict[bool, list[float]] = defaultdict(list)
        for session in sessions:
            if session.state == "running" and session.latest.fps is not None:
                rates[session.simulated].append(session.latest.fps)
        about = "The lowest FPS of a running session in its latest second"
        fps = GaugeMetricFamily(f"{_PREFIX}capture_frame_rate_hertz", about, labels=["simulated"])
        for simulated, values in rates.items():
            fps.add_metric([str(simulated).lower()], min(values))
        yield from (live, fps)
