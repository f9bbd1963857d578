"""Percentiles of a measure's recent values."""

from __future__ import annotations

import math
from collections import deque

WINDOW = 1000
_RANKS = {"p50": 0.5, "p95": 0.95, "p99": 0.99, "max": 1.0}


class Series:
    def __init__(self) -> None:
        self._values: deque[float] = deque(maxlen=WINDOW)
        self.add = self._values.append

    def summary(self, scale: float = 1) -> dict[str, float]:
        """Nearest-rank percentiles, times `scale`. Empty until there is a value."""
        values = sorted(self._values.copy())
        if not values:
            return {}
        return {key: round(values[math.ceil(p * len(values)) - 1] * scale, 3) for key, p in _RANKS.items()}
