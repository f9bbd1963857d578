"""The simulated device's two clocks, in ticks of Apple silicon's 24 MHz timebase."""

import math
import time

from .scenario import ClockFaults

TICKS_PER_SECOND = 24_000_000
NUMERATOR, DENOMINATOR = 125, 3
# The most that the clock is sped up before and after the scenario. Nothing holds it back then, so the
# moments that a collector takes to start and to stop would become hours on the session's timeline.
MAX_IDLE_SPEED = 20


def ticks(seconds: float) -> int:
    return round(seconds * TICKS_PER_SECOND)


class DeviceClock:
    """At speed 1, continuous time is exactly `offset_s + perf_counter() * (1 + drift)` seconds."""

    def __init__(self, faults: ClockFaults, speed: float) -> None:
        self._drift = drift = 1 + faults.drift_ppm / 1e6
        self._speed = speed
        self._rate = min(speed, MAX_IDLE_SPEED) * drift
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

    def run_until(self, ceiling: int) -> None:
        """Stop at `ceiling`, so that a scenario played faster than it can be read loses nothing."""
        self._run(self._speed, ceiling)

    def idle(self) -> None:
        self._run(min(self._speed, MAX_IDLE_SPEED), math.inf)

    def _run(self, speed: float, ceiling: float) -> None:
        now, rate = self.now(), speed * self._drift
        if now >= self._ceiling or rate != self._rate:
            self._base, self._host_base = now, time.perf_counter()
        self._rate, self._ceiling = rate, ceiling
