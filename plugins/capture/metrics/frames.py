"""Jank and the other figures that come from frame times."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Sequence
from operator import mul

from ..samples import BIG_JANK, JANK, SMOOTH, FrameRow, Json
from .distribution import Distribution

JANK_NS = 84_000_000
BIG_JANK_NS = 125_000_000
HISTORY = 3


def second_of(time: float) -> int:
    """A second includes its end, and not its start."""
    return max(0, math.ceil(time) - 1)


class JankJudge:
    """Judges each frame against the three before it. The history restarts after a jank."""

    def __init__(self) -> None:
        self._history: deque[int] = deque(maxlen=HISTORY)

    def restart(self) -> None:
        self._history.clear()

    def judge(self, nanoseconds: int) -> int:
        history = self._history
        if nanoseconds > JANK_NS and len(history) == HISTORY and nanoseconds * HISTORY > 2 * sum(history):
            history.clear()
            return BIG_JANK if nanoseconds > BIG_JANK_NS else JANK
        history.append(nanoseconds)
        return SMOOTH


class FrameStats:
    """Sums are kept in whole nanoseconds, so that they are exact in any order and at any length."""

    def __init__(self) -> None:
        self._times = Distribution(bits=11)
        self._coarse = Distribution(bits=5)
        self._squares = 0
        self._jank_ns = 0
        self._refresh_rates: Counter[float | None] = Counter()
        self.janks = 0
        self.big_janks = 0

    @property
    def count(self) -> int:
        return self._times.count

    def add(self, rows: Sequence[FrameRow]) -> None:
        if not rows:
            return
        _, times, levels, rates = zip(*rows, strict=True)
        self._times.add(times)
        self._squares += sum(map(mul, times, times))
        self._refresh_rates.update(rates)
        if None in self._refresh_rates:
            self._coarse.add(times)
        if any(levels):
            self.janks += len(levels) - levels.count(SMOOTH)
            self.big_janks += levels.count(BIG_JANK)
            self._jank_ns += sum(time for time, level in zip(times, levels, strict=True) if level)

    def describe(self, window: float | None = None) -> Json:
        """The figures over `window` seconds, which is by default the sum of the frame times."""
        times = self._times
        count, total = times.count, times.total
        seconds = total / 1e9 if window is None else window
        if not seconds:
            return {"frames": count}
        figures = {
            "frames": count,
            "seconds": seconds,
            "fps": count / seconds,
            "jank": self.janks,
            "bigJank": self.big_janks,
            "stutter": min(100.0, self._jank_ns / 1e7 / seconds),
        }
        if total:
            p95, p99 = times.percentiles(95, 99)
            figures |= {
                "frameTimeMeanMs": total / count / 1e6,
                "frameTimeP95Ms": p95 / 1e6,
                "frameTimeP99Ms": p99 / 1e6,
                "frameTimeMaxMs": times.max / 1e6,
                "jitterMs": math.sqrt(count * self._squares - total * total) / count / 1e6,
                "refreshRate": self._refresh_rate(),
                "onePercentLow": 1e9 / times.mean_of_largest(math.ceil(count / 100)),
            }
        return {name: round(value, 3) for name, value in figures.items()}

    def _refresh_rate(self) -> int:
        reported = [(count, rate) for rate, count in self._refresh_rates.items() if rate]
        return round(max(reported)[1] if reported else 1e9 / self._coarse.commonest())


class Seconds:
    """Cuts frames into one-second windows. A frame belongs to the window in which it ends."""

    def __init__(self) -> None:
        self._second = 0
        self._rows: list[FrameRow] = []
        self._covered = 0.0

    def add(self, rows: Sequence[FrameRow]) -> list[Json]:
        """Return the windows that these frames have closed."""
        closed: list[Json] = []
        for row in rows:
            end = row[0]
            start = end - row[1] / 1e9
            if start > self._second + 1:
                closed += self.close()
                self._second = second_of(start)
            while end > self._second + 1:
                self._covered += self._second + 1 - max(start, self._second)
                closed += self.close()
                self._second += 1
            self._covered += end - (start if start > self._second else self._second)
            self._rows.append(row)
        return closed

    def close(self) -> list[Json]:
        rows, self._rows = self._rows, []
        whole, self._covered = self._covered > 0.999, 0.0
        # Part of a window says nothing of the rest of it, so only a whole one can read 0 FPS.
        if not rows and not whole:
            return []
        stats = FrameStats()
        stats.add(rows)
        return [{"time": self._second, **stats.describe(1.0 if whole else None)}]
