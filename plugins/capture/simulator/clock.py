"""The simulated device's two clocks, in ticks of Apple silicon's 24 MHz timebase."""

import math
import time

from .scenario import ClockFaults

TICKS_PER_SECOND = 24_000_000
NUMERATOR, DENOMINATOR = 125, 3


def ticks(seconds: float) -> int:
    return round(seconds * TICKS_PER_SECOND)


class DeviceClock:
    """At speed 1, continuous time is exactly `offset_s + perf_counter() * (1 + drift)` seconds."""

    def __init__(self, faults: ClockFaults, speed: float) -> None:
        drift = 1 + faults.drift_ppm / 1e6
        self._rate = speed * drift
        self._host_base = time.perf_counter()
        self._base = ticks(faults.offset_s + self._host_base * drift)
        self._ceiling = math.inf
        self._booted = 0
        self.slept = ticks(faults.slept_s)

    def now(self) -> int:
        """The scenario's own time, which not even a reboot resets."""
        return int(
            min(self._base + ticks((time.perf_counter() - self._host_base) * self._rate), self._ceiling)
        )

    def continuous(self, moment: int) -> int:
        return moment - self._booted

    def absolute(self, moment: int) -> int:
        return moment - self._booted - self.slept

    def reboot(self, moment: int) -> None:
        self._booted, self.slept = moment, 0

    def run_until(self, ceiling: float) -> None:
        """Stop at `ceiling`, so that a scenario played faster than it can be read loses nothing."""
        if (now := self.now()) >= self._ceiling:
            self._base, self._host_base = now, time.perf_counter()
        self._ceiling = ceiling
