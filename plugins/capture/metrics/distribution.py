"""Percentiles of any number of values in bounded memory."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from operator import itemgetter


class Distribution:
    """Counts non-negative integers in bins that share their first `bits` binary digits.

    A bin stands for the mean of its values, so a percentile is exact where those are equal, and
    otherwise within 2**(1 - bits) of the truth. The result does not depend on how values are batched.
    """

    def __init__(self, bits: int) -> None:
        self.count = 0
        self.total = 0
        self.max = 0
        self._bits = bits
        self._bins: dict[int, list[int]] = {}  # lowest value of the bin: [count, sum]

    def add(self, values: Iterable[int]) -> None:
        ordered = sorted(values)
        bins, bits = self._bins, self._bits
        first, size = 0, len(ordered)
        # A step for each bin rather than each value leaves the rest to C.
        while first < size:
            value = ordered[first]
            shift = value.bit_length() - bits
            if shift < 0:
                shift = 0
            low = value >> shift << shift
            last = bisect_left(ordered, low + (1 << shift), first)
            total = sum(ordered[first:last])
            if (held := bins.get(low)) is None:
                bins[low] = [last - first, total]
            else:
                held[0] += last - first
                held[1] += total
            self.total += total
            first = last
        if ordered:
            self.count += size
            self.max = max(self.max, ordered[-1])

    def percentiles(self, *percents: int) -> list[float]:
        """The values at rank ceil(p x n)."""
        bins = list(map(self._bins.__getitem__, sorted(self._bins)))
        ranks = list(accumulate(map(itemgetter(0), bins)))
        found = [bins[bisect_left(ranks, -(-percent * self.count // 100))] for percent in percents]
        return [total / count for count, total in found]

    def mean_of_largest(self, wanted: int) -> float:
        left, taken = wanted, 0.0
        for low in sorted(self._bins, reverse=True):
            count, total = self._bins[low]
            taken += total * min(left, count) / count
            left -= count
            if left <= 0:
                break
        return taken / wanted

    def commonest(self) -> float:
        count, total = max(self._bins.values())
        return total / count
