"""The figures of a session, a scene or a range of time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..protocol import METRICS
from ..samples import Json, ReadingRow
from .frames import FrameStats

COUNTER_FPS = "displayFps"


def catalog_with(added: Mapping[str, Json]) -> dict[str, Json]:
    """The source, unit and label of each metric: the built-in ones, then those that plugins added."""
    built_in = {
        name: {"source": metric.source, "unit": metric.unit, "label": metric.label}
        for name, metric in METRICS.items()
    }
    return {**built_in, **added}


@dataclass(slots=True)
class _Spread:
    min: float
    max: float
    total: float = 0.0
    count: int = 0


class Summary:
    def __init__(self) -> None:
        self.frames = FrameStats()
        self._metrics: dict[str, _Spread] = {}

    def add_readings(self, rows: Iterable[ReadingRow]) -> None:
        for _, _, values, counts in rows:
            if not counts:
                continue
            for name, value in values.items():
                spread = self._metrics.get(name) or self._metrics.setdefault(name, _Spread(value, value))
                spread.min = min(spread.min, value)
                spread.max = max(spread.max, value)
                spread.total += value
                spread.count += 1

    def describe(self, catalog: Mapping[str, Json], frame_source: str | None) -> Json:
        metrics = {
            name: {
                "mean": round(spread.total / spread.count, 3),
                "min": round(spread.min, 3),
                "max": round(spread.max, 3),
                "unit": catalog[name]["unit"],
            }
            for name, spread in self._metrics.items()
        }
        if frame_source == "counter" and not self.frames.count:
            figures: Json = {"jankAvailable": False}
            if COUNTER_FPS in metrics:
                figures["fps"] = metrics[COUNTER_FPS]["mean"]
        else:
            figures = self.frames.describe()
        return {**figures, "metrics": metrics}


# Name: label, unit, and which way is better.
FIGURES: dict[str, tuple[str, str, str | None]] = {
    "frames": ("Frames", "", None),
    "seconds": ("Measured time", "s", None),
    "fps": ("FPS", "fps", "higher"),
    "onePercentLow": ("1% low", "fps", "higher"),
    "jank": ("Jank", "", "lower"),
    "bigJank": ("BigJank", "", "lower"),
    "stutter": ("Stutter", "%", "lower"),
    "frameTimeMeanMs": ("Frame time, mean", "ms", "lower"),
    "frameTimeP95Ms": ("Frame time, P95", "ms", "lower"),
    "frameTimeP99Ms": ("Frame time, P99", "ms", "lower"),
    "frameTimeMaxMs": ("Frame time, max", "ms", "lower"),
    "jitterMs": ("Jitter", "ms", "lower"),
    "refreshRate": ("Refresh rate", "Hz", None),
}


def with_every_figure(figures: Json) -> Json:
    """For access by attribute, as in `session.summary.fps`: what was not measured is None."""
    return {**dict.fromkeys(FIGURES), **figures}
