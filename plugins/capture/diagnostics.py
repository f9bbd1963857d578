"""What the pipeline says of itself, and the verdict of `capture --verify`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .pipeline import CONSUMER_BURST, Pipeline
from .recording import Recording
from .samples import Json

MAX_STOP_MS = 2000
# A pump that yields for every event had a P95 wait of 354.888 ms. "Clearly below" is taken as half.
MAX_QUEUE_WAIT_P95_MS = 354.888 / 2

DROP_COUNTERS = ("collectorDropCount", "collectorDroppedBytes", "pluginDropCount", "ingressUndrained")


def _combine(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> Json:
    """The counters of a collector that crashed, with those of its successor."""
    combined = {**earlier, **later}
    for name in earlier.keys() & later.keys():
        if isinstance(later[name], Mapping):
            combined[name] = _combine(earlier[name], later[name])
        else:
            combined[name] = max(earlier[name], later[name]) if "Max" in name else earlier[name] + later[name]
    return combined


class Ledger:
    """A session's own counters, and those of each collector that it has had."""

    def __init__(self) -> None:
        self.own: Json = {"pluginDropCount": 0, "ingressUndrained": 0, "collectorCrashCount": 0}
        self._crashed: Json = {}
        self._present: Mapping[str, Any] = {}

    def collector_reported(self, values: Mapping[str, Any]) -> int:
        """Returns how many samples it has dropped since its last report."""
        before, self._present = self._present, values
        return int(values.get("collectorDropCount", 0) - before.get("collectorDropCount", 0))

    def collector_crashed(self) -> None:
        self._crashed, self._present = _combine(self._crashed, self._present), {}
        self.own["collectorCrashCount"] += 1

    def describe(self, pipeline: Pipeline, recording: Recording, failed: bool) -> Json:
        counters = {**pipeline.diagnostics(), **_combine(self._crashed, self._present), **self.own}
        partial = (
            failed
            or recording.has_holes
            or any(counters.get(name) for name in DROP_COUNTERS)
            or counters.get("overallCloseoutStatus", "clean") != "clean"
        )
        return counters | {
            "gapCount": recording.gap_count,
            "excludedFrameCount": recording.excluded_frames,
            "dataCompleteness": "partial" if partial else "complete",
        }


class Criterion(NamedTuple):
    name: str
    passed: bool
    found: str


def verify(diagnostics: Json) -> list[Criterion]:
    """Judge a finished run by the six criteria for the pipeline."""
    get = diagnostics.get
    reasons = [*diagnostics["pumpYieldReasonCounts"], *get("filterYieldReasonCounts", ())]
    yields, delivered = diagnostics["pumpYieldCount"], diagnostics["deliveredEventCount"]
    consumed, undrained = diagnostics["consumedEventCount"], diagnostics["ingressUndrained"]
    wait = diagnostics["pumpQueueWait"]
    completeness, closeout = diagnostics["dataCompleteness"], get("overallCloseoutStatus")
    burst = diagnostics["realtimeConsumerFairness"]["maxObservedBurstCount"]
    return [
        Criterion(
            "No yield is for wall time",
            "filterYieldReasonCounts" in diagnostics and not any("wall" in reason for reason in reasons),
            ", ".join(dict.fromkeys(reasons)),
        ),
        Criterion(
            "The pump yields for under half of its events",
            yields * 2 < delivered,
            f"{yields} yields, {delivered} events",
        ),
        Criterion(
            f"Queue wait: P95 under {MAX_QUEUE_WAIT_P95_MS:.0f} ms, none over 500 ms",
            "p95Ms" in wait and wait["p95Ms"] < MAX_QUEUE_WAIT_P95_MS and not wait["over500MsCount"],
            f"P95 {wait['p95Ms']} ms, {wait['over500MsCount']} over" if "p95Ms" in wait else "no frames",
        ),
        Criterion(
            "The data is complete",
            completeness == "complete" and not undrained and consumed == delivered,
            f"{completeness}, {consumed} of {delivered} consumed, {undrained} undrained",
        ),
        Criterion(
            "The stop is clean and takes under 2 s",
            closeout == "clean" and diagnostics["stopDurationMs"] < MAX_STOP_MS,
            f"{closeout}, {get('stopDurationMs')} ms",
        ),
        Criterion(f"The consumer's bursts are at most {CONSUMER_BURST}", burst <= CONSUMER_BURST, str(burst)),
    ]
