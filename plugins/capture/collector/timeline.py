"""Turns the device's ticks into device time, and ties device time to the host's clock.

Signposts are stamped in continuous ticks, which run during sleep. Everything else, the clock readings
included, is in absolute ticks, which do not. A Time Mapping notice gives the difference.
"""

import math
from collections import deque
from typing import NamedTuple

from ..protocol import Clock

TOLERANCE = 0.001
RATE_WINDOW = 60
# What temperature can do to a crystal's rate, beyond what was measured.
WANDER = 20e-6
_LARGEST = 2**64


class Reading(NamedTuple):
    absolute: int
    numerator: int
    denominator: int
    host_time: float
    error: float


class Timeline:
    def __init__(self) -> None:
        self.clock: Clock | None = None
        self._numerator, self._denominator = 125, 3
        self._slept: int | None = None
        self._shift = 0.0
        self._readings: deque[Clock] = deque(maxlen=RATE_WINDOW)
        self._rate_error = math.inf

    @property
    def speed(self) -> float:
        """How many times faster than the host's the device's clock runs: 1, except in a simulation."""
        return max(1.0, self.clock.rate) if self.clock else 1.0

    def milliseconds(self, ticks: int) -> float:
        return ticks * self._numerator / (self._denominator * 1_000_000)

    def continuous(self, absolute: int) -> int:
        return absolute + (self._slept or 0)

    def seconds(self, continuous: int) -> float:
        return self.milliseconds(continuous) / 1000 + self._shift

    def at(self, host_time: float) -> float:
        if self.clock is None:
            raise ValueError("the device's clock has not been read")
        return self.clock.to_device(host_time)

    def interrupt(self) -> None:
        """The link is gone, and the device may restart its clocks before it is back."""
        self._readings.clear()

    def map(self, continuous: int, absolute: int) -> float:
        """Take in a Time Mapping notice. Returns how long the device has slept since the last."""
        known = self._slept is not None
        change = self.milliseconds(continuous - absolute - (self._slept or 0)) / 1000
        if known and abs(change) < TOLERANCE:
            return 0.0
        self._slept = continuous - absolute
        if not self._readings:
            return 0.0
        if not known:
            self._shift -= change  # Times already reported stay true.
            return 0.0
        return change

    def expects(self, reading: Reading) -> bool:
        """Whether the clock has run evenly since the last reading. It has not if the device slept."""
        if self.clock is None or not self._readings:
            return True
        miss = self.clock.to_host(self.seconds(self.continuous(reading.absolute))) - reading.host_time
        return abs(miss) <= TOLERANCE + reading.error + self._error_at(self.clock, reading.host_time)

    def read(self, reading: Reading) -> Clock:
        in_range = reading.numerator > 0 and reading.denominator > 0 and reading.error >= 0
        if not (in_range and all(abs(value) < _LARGEST for value in reading)):
            raise ValueError("not a clock reading")
        self._numerator, self._denominator = reading.numerator, reading.denominator
        time = self.seconds(self.continuous(reading.absolute))
        last, even = self.clock, self.expects(reading)
        if last and not self._readings and abs(last.to_host(time) - reading.host_time) > 1:
            # The device has restarted, and its clocks with it.
            self._shift += last.to_device(reading.host_time) - time
            time = last.to_device(reading.host_time)
        clock = Clock(time, reading.host_time, last.rate if last else 1.0, reading.error)
        if not even:
            self._readings = deque([self._readings[-1]], RATE_WINDOW)
        self._readings.append(clock)
        if last and even and (error := self._error_at(last, reading.host_time)) < reading.error:
            # This answer was held up on its way, so the last one still says more.
            clock = clock._replace(host_time=last.to_host(time), error=error)
        else:
            clock = clock._replace(rate=self._measure_rate(clock))
        self.clock = clock
        return clock

    def _error_at(self, clock: Clock, host_time: float) -> float:
        return clock.error + max(host_time - clock.host_time, 1e-9) * (self._rate_error + WANDER)

    def _measure_rate(self, clock: Clock) -> float:
        self._rate_error = math.inf
        earlier = [each for each in self._readings if each.host_time < clock.host_time]
        if not earlier:
            return clock.rate
        base = min(earlier, key=lambda each: (each.error + clock.error) / (clock.host_time - each.host_time))
        span = clock.host_time - base.host_time
        rate = max((clock.time - base.time) / span, 0.001)
        self._rate_error = (base.error + clock.error) / span
        if abs(rate - 1) > self._rate_error:
            return rate
        self._rate_error += abs(rate - 1)
        return 1.0
