"""The clocks that a Dispatcher can run on."""

from __future__ import annotations

import time
from collections.abc import Callable

#: Sums of float seconds drift; times closer than this count as equal.
EPSILON = 1e-7


class RealClock:
    def __init__(self) -> None:
        # Unlike `monotonic`, this has a fine resolution on Windows too.
        self.now: Callable[[], float] = time.perf_counter


class VirtualClock:
    """Stands still until it is moved. The Dispatcher moves it to whatever is due next."""

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        self._now += seconds

    def advance_to(self, when: float) -> None:
        self._now = max(self._now, when)


Clock = RealClock | VirtualClock
