"""Turns presentations, which may come late, twice or not at all, into frame times."""

import heapq
import math
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from ..protocol import Event, Frame, Gap
from .timeline import Timeline

# How long a presentation waits for an earlier one that may still come, in device milliseconds.
REORDER_MS = 250
# A longer frame may be a sleep, which only the next clock reading can tell.
SUSPECT_MS = 200
SAME_MOMENT_MS = 1
# By how many seconds the counter's times may be off.
COUNTER_SLACK = 0.25
REMEMBERED_SWAPS = 64


class Presentation(NamedTuple):
    ticks: int  # continuous
    previous: int  # the presentation before it, or 0 if the device did not say
    refresh: int  # the panel's interval in ticks, or 0
    tap_callback: int
    filter_matched: int


class Sleep(NamedTuple):
    """The device slept for `length` seconds, somewhere between `after` and `before`."""

    after: float
    before: float
    length: float


class FrameAssembler:
    def __init__(self, timeline: Timeline, emit: Callable[[Event], None], skipped: Counter[str]) -> None:
        self._timeline = timeline
        self._emit = emit
        self._skipped = skipped
        self._held: list[Presentation] = []
        self._swaps: deque[int] = deque(maxlen=REMEMBERED_SWAPS)
        self._last: int | None = None
        self._newest = 0
        self._quiet = True
        self._interrupted_at: float | None = None
        self._tried_since: float | None = None
        self.sleeps: deque[Sleep] = deque(maxlen=16)
        # The ends of the latest seconds in which the one-second counter saw frames.
        self.busy_seconds: deque[float] = deque(maxlen=16)

    def add(self, ticks: int, swap: int = 0, previous: int = 0, refresh: int = 0, arrived: float = 0) -> None:
        if swap:
            if swap in self._swaps:
                self._skipped["repeated row"] += 1
                return
            self._swaps.append(swap)
        now = time.perf_counter_ns()
        heapq.heappush(self._held, Presentation(ticks, previous, refresh, int(arrived * 1e9) or now, now))
        self._newest = max(self._newest, ticks)
        self._quiet = False
        self._release()

    def clock_read(self) -> None:
        self._release()
        self._quiet = True

    def finish(self, now: float) -> None:
        self._flush()
        self._close_interruption(now)

    def missing_since(self, time: float) -> None:
        """The frames shown while a source was tried in vain are a gap, if another source finds any."""
        self._tried_since = time

    def hand_over(self, now: float) -> None:
        """The one-second counter takes over, and covers what follows."""
        self.interrupt(mark=True)
        self._close_interruption(now)

    def interrupt(self, mark: bool) -> None:
        """The next presentation does not follow the last. With `mark`, a gap will join them."""
        self._flush()
        if not mark:
            self._interrupted_at = self._tried_since = None
        elif self._last is not None:
            self._interrupted_at = self._timeline.seconds(self._last)
        self._last, self._newest = None, 0
        self._swaps.clear()

    def _flush(self) -> None:
        while self._held:
            self._present(heapq.heappop(self._held))

    def _release(self) -> None:
        timeline, held = self._timeline, self._held
        while held:
            first, last = held[0], self._last
            in_order = first.previous == last or self._quiet
            if not in_order and timeline.milliseconds(self._newest - first.ticks) < REORDER_MS:
                return
            suspect = last is not None and timeline.milliseconds(first.ticks - last) > SUSPECT_MS
            if suspect and timeline.clock and timeline.seconds(first.ticks) > timeline.clock.time:
                return
            self._present(heapq.heappop(held))

    def _present(self, shown: Presentation) -> None:
        timeline, last = self._timeline, self._last
        if last is not None and shown.ticks <= last:
            self._skipped["repeated row" if shown.ticks == last else "late row"] += 1
            return
        self._last = shown.ticks
        end = timeline.seconds(shown.ticks)
        if last is None:
            self._interrupted_at, self._tried_since = self._interrupted_at or self._tried_since, None
            self._close_interruption(end)
            return
        if shown.previous < shown.ticks and timeline.milliseconds(shown.previous - last) > SAME_MOMENT_MS:
            self._emit(Gap(timeline.seconds(last), timeline.seconds(shown.previous), "frames", "lost", 0))
            last = shown.previous
        duration = timeline.milliseconds(shown.ticks - last)
        if not (duration > 0 and math.isfinite(end + duration)):
            raise ValueError("not a frame")
        start = end - duration / 1000
        if duration > SUSPECT_MS and (cause := self._why_not_a_frame(start, end, bool(shown.previous))):
            self._emit(Gap(start, end, "frames", cause, 0))
            return
        hertz = round(1000 / timeline.milliseconds(shown.refresh), 2) if shown.refresh else None
        self._emit(Frame(end, duration, hertz, shown.tap_callback, shown.filter_matched))

    def _why_not_a_frame(self, start: float, end: float, vouched_for: bool) -> str | None:
        if any(min(end, each.before) - max(start, each.after) >= each.length * 0.99 for each in self.sleeps):
            return "asleep"
        slack = COUNTER_SLACK * self._timeline.speed
        if not vouched_for and any(start + 1 + slack < second < end - slack for second in self.busy_seconds):
            return "lost"
        return None

    def _close_interruption(self, end: float) -> None:
        if self._interrupted_at is not None and self._interrupted_at < end:
            self._emit(Gap(self._interrupted_at, end, "frames", "restarted", 0))
        self._interrupted_at = None
