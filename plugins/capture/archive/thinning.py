"""Reduces a series to a budget of points without losing its spikes."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

Point = tuple[float, float]


class Thinner:
    """Keeps every point while they fit, and otherwise the extremes of each of a row of equal buckets."""

    def __init__(self, start: float, end: float, points: int, keep_lowest: bool = True) -> None:
        self._start, self._end, self._budget = start, end, points
        self._buckets = points // 2 if keep_lowest else points
        self._width = (end - start) / self._buckets or 1.0
        self._keep_lowest = keep_lowest
        self._all: list[Point] = []
        self.highest: dict[int, Point] = {}
        self._lowest: dict[int, Point] = {}
        self.thinned = False

    def add(self, times: Sequence[float], values: Sequence[float]) -> None:
        """Take a run of points in time order. Runs may come in any order."""
        first, stop = bisect_left(times, self._start), bisect_right(times, self._end)
        if not self.thinned:
            self._all += zip(times[first:stop], values[first:stop], strict=True)
            self.thinned = len(self._all) > self._budget
        while first < stop:
            bucket = self.bucket_of(times[first])
            last = max(first + 1, bisect_left(times, self._start + (bucket + 1) * self._width, first, stop))
            part = values[first:last]
            high = max(part)
            if bucket not in self.highest or high > self.highest[bucket][1]:
                self.highest[bucket] = (times[first + part.index(high)], high)
            if self._keep_lowest:
                low = min(part)
                if bucket not in self._lowest or low < self._lowest[bucket][1]:
                    self._lowest[bucket] = (times[first + part.index(low)], low)
            first = last

    def bucket_of(self, time: float) -> int:
        return min(int((time - self._start) / self._width), self._buckets - 1)

    def points(self) -> list[Point]:
        return sorted({*self.highest.values(), *self._lowest.values()} if self.thinned else self._all)
