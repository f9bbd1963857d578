"""Turns the collector's messages into a session's figures and stored rows. It does no I/O."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping
from operator import itemgetter
from time import perf_counter
from time import time as unix_time
from typing import Any

from . import protocol
from .metrics.frames import JankJudge, Seconds, second_of
from .metrics.scenes import Scenes
from .metrics.summary import COUNTER_FPS, Summary, catalog_with
from .samples import FrameRow, Json, ReadingRow
from .store import layout
from .store.layout import THIS_HOST, Block

FOREGROUND = "foreground"
# Only the latest few matter: frames lag the app's state by seconds at most.
KEPT_APP_STATES = 256


class Recording:
    """The timeline is the device's clock, counted from its first reading.

    Frames are judged as they arrive, which is cheap. `fold` does the sums for a batch at a time.
    """

    def __init__(self) -> None:
        self.catalog = catalog_with({})
        self.summary = Summary()
        self.scenes = Scenes()
        self.origin = 0.0
        self._origin_unix = 0.0
        self.clock: protocol.Clock | None = None
        self.clock_error = 0.0
        self.duration = 0.0
        self.frame_source: str | None = None
        self.sources: dict[str, Json] = {}
        self.latest_second: Json | None = None
        self.latest_values: dict[str, float] = {}
        self.gap_count = 0
        self._lost_since: float | None = None
        self.excluded_frames = 0
        self.frames: list[FrameRow] = []
        self._readings: list[ReadingRow] = []
        self._judge = JankJudge()
        self._seconds = Seconds()
        self._app_states: list[tuple[float, str]] = []
        self._foreground_since = -math.inf
        self._saw_app = False
        self._rows: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
        self.handlers: Mapping[type, Callable[[Any], None]] = {
            protocol.Frame: self.add_frame,
            protocol.Sample: self._add_reading,
            protocol.Clock: self._set_clock,
            protocol.Gap: self._add_gap,
            protocol.AppState: self._set_app_state,
            protocol.SourceState: self._set_source_state,
        }

    def time_of(self, host_time: float) -> float:
        """Where a `time.perf_counter` reading falls on the timeline. Before its start, that is 0."""
        return 0.0 if self.clock is None else max(0.0, self.clock.to_device(host_time) - self.origin)

    def add_row(self, track: str, row: tuple[Any, ...], server: str = THIS_HOST) -> None:
        self._rows[track, server].append(row)

    def add_frame(self, frame: protocol.Frame) -> None:
        time, duration_ms, refresh_hz, _, _ = frame
        time -= self.origin
        start = time - duration_ms / 1e3
        if start < self._foreground_since and not self._in_foreground(start, time):
            self.excluded_frames += 1
            self._judge.restart()
            return
        nanoseconds = round(duration_ms * 1e6)
        self.frames.append((time, nanoseconds, self._judge.judge(nanoseconds), refresh_hz))

    def fold(self, last: bool = False) -> tuple[list[FrameRow], list[ReadingRow], list[Json]]:
        """Add what has arrived to the figures, and return it with the seconds that it completed."""
        frames, self.frames = self.frames, []
        readings, self._readings = self._readings, []
        self.summary.frames.add(frames)
        self.summary.add_readings(readings)
        self.scenes.add(frames, readings)
        seconds = self._seconds.add(frames) + (self._seconds.close() if last else [])
        if self.frame_source == "counter":
            seconds += [
                {"time": second_of(time), "fps": values[COUNTER_FPS]}
                for time, _, values, counts in readings
                if counts and COUNTER_FPS in values
            ]
        if frames:
            self.duration = max(self.duration, frames[-1][0])
        if seconds:
            self.latest_second = seconds[-1]
        self._rows[layout.FRAMES, THIS_HOST] += frames
        self._rows[layout.READINGS, THIS_HOST] += readings
        self._rows[layout.SECONDS, THIS_HOST] += [(second["time"], second) for second in seconds]
        return frames, readings, seconds

    @property
    def has_holes(self) -> bool:
        return bool(self.gap_count) or any(source["state"] == "failed" for source in self.sources.values())

    @property
    def missed_app(self) -> bool:
        """Whether an app was followed, and was not in the foreground at any time."""
        return bool(self._app_states) and not self._saw_app

    def lose_contact(self) -> None:
        if self._lost_since is None and self.clock is not None:
            self._lost_since = max(self.duration, self.frames[-1][0] if self.frames else 0.0)
        self.latest_second, self.latest_values = None, {}

    def regain_contact(self) -> None:
        self._lost_since = None

    def close_gap(self, host_time: float | None) -> None:
        """The collector reports a gap when the device is back. This ends one where it never was."""
        if self._lost_since is not None:
            self.duration = max(
                self.duration, self._lost_since, self.time_of(host_time) if host_time else 0.0
            )
            start, end = self._lost_since + self.origin, self.duration + self.origin
            self._lost_since = None
            self._add_gap(protocol.Gap(start, end, "*", "disconnected", 0))

    def take_blocks(self) -> list[Block]:
        blocks = [Block.of(track, server, rows) for (track, server), rows in self._rows.items() if rows]
        self._rows.clear()
        return blocks

    def describe(self, live: bool) -> Json:
        """This part of the session's JSON."""
        clock: Json = {}
        if self.clock is not None:
            clock["errorMs"] = round(self.clock_error * 1e3, 3)
            if live:
                clock["originUnix"] = self._origin_unix
        latest = None
        if self.latest_second or self.latest_values:
            latest = {**(self.latest_second or {}), "metrics": dict(self.latest_values)}
        summary = self.summary.describe(self.catalog, self.frame_source)
        return {
            "duration": math.ceil(self.duration * 1e6) / 1e6,
            "sources": dict(self.sources),
            "summary": summary,
            "latest": latest,
            "clock": clock,
            "addedMetrics": {
                name: facts for name, facts in self.catalog.items() if name not in protocol.METRICS
            },
        }

    def _in_foreground(self, start: float, end: float) -> bool:
        first = max(0, bisect_left(self._app_states, start, key=itemgetter(0)) - 1)
        last = max(1, bisect_left(self._app_states, end, key=itemgetter(0)))
        return all(state == FOREGROUND for _, state in self._app_states[first:last])

    def _add_reading(self, sample: protocol.Sample) -> None:
        time = sample.time - self.origin
        values = {
            name: value
            for name, value in sample.values.items()
            if name in self.catalog and math.isfinite(value)
        }
        if values:
            self._readings.append((time, sample.source, values, self._in_foreground(time, time)))
            self.latest_values.update(values)
            self.duration = max(self.duration, time)

    def _set_clock(self, clock: protocol.Clock) -> None:
        if self.clock is None:
            self.origin = clock.time
            self._origin_unix = unix_time() - (perf_counter() - clock.host_time)
        self.clock = clock
        self.clock_error = max(self.clock_error, clock.error)
        self.duration = max(self.duration, clock.time - self.origin)

    def _add_gap(self, gap: protocol.Gap) -> None:
        if gap.source == "*" and self._lost_since is not None:
            return  # The device is still away, so the collector cannot know how long this is.
        self.gap_count += 1
        if gap.source in ("frames", "*"):
            self._judge.restart()
        start, end = gap.start - self.origin, gap.end - self.origin
        self.add_row(layout.GAPS, (start, end, gap.source, gap.cause, gap.dropped))

    def _set_app_state(self, app: protocol.AppState) -> None:
        # The first state is taken to hold from the start.
        time = max(app.time - self.origin, self._app_states[-1][0]) if self._app_states else 0.0
        self._app_states = [*self._app_states[-KEPT_APP_STATES:], (time, app.state)]
        self._foreground_since = time if app.state == FOREGROUND else math.inf
        self._saw_app |= app.state == FOREGROUND
        self.add_row(layout.APP, (time, app.state, app.pid))
        if app.state != FOREGROUND:
            self._forget(lambda name: name in protocol.METRICS and protocol.METRICS[name].per_app)
            self.latest_second = None

    def _set_source_state(self, change: protocol.SourceState) -> None:
        self.sources[change.source] = {"state": change.state} | (
            {"cause": change.cause} if change.cause else {}
        )
        if change.source == "frames" and change.method:
            self.frame_source = change.method
        if change.state != "running":
            self._forget(lambda name: self.catalog[name]["source"] == change.source)

    def _forget(self, is_stale: Callable[[str], bool]) -> None:
        """Stop showing as current the readings that can no longer be."""
        self.latest_values = {name: value for name, value in self.latest_values.items() if not is_stale(name)}
