"""Turns what a device sent into messages for the host.

Everything comes in through `feed`, as plain data, and nothing here waits or does I/O. So a raw
recording need only be the list of those calls, and replaying it gives the same messages.
"""

import contextlib
import struct
from collections import Counter
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from ..protocol import AppState, Clock, Connected, Event, Gap, Reconnecting, Sample, SourceState
from . import metrics, signposts
from .filter import is_frame
from .frames import FrameAssembler, Sleep
from .timeline import Reading, Timeline

_KDEBUG_RECORD = struct.Struct("<Q40xI12x")
_KDEBUG_END = 2
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error)


class Display:
    """What the frame sources' watchdogs need to know. A still screen has no frames either."""

    def __init__(self) -> None:
        self.presentations = 0
        self.lag = 0.0  # of the latest presentation, in host seconds
        self.busy_for = 0.0  # host seconds for which the counter has seen frames that did not arrive
        self._busy_since: float | None = None

    def counted(self, fps: object, host_time: float) -> None:
        self._busy_since = (self._busy_since or host_time) if fps else None
        self.busy_for = host_time - (self._busy_since or host_time)

    def presented(self, lag: float) -> None:
        self.presentations += 1
        self.lag, self.busy_for, self._busy_since = lag, 0.0, None


class Interpreter:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self.timeline = Timeline()
        self.display = Display()
        self.skipped: Counter[str] = Counter()
        self.totals: dict[str, Any] = {}
        self._emit = emit
        self._frames = FrameAssembler(self.timeline, emit, self.skipped)
        self._method = "signposts"
        self._fallback_cause: str | None = None
        self._announced = False
        self._first_tried_at = 0.0
        self._refresh = 0
        self._lost_at: float | None = None
        self._down_since: dict[str, float] = {}
        self._latest: dict[str, float] = {}
        self._app: tuple[str, int | None] | None = None
        self._old_system = False
        self._graphics = metrics.GraphicsDecoder()
        self._sysmon = metrics.SysmonDecoder(self.skipped, True)
        self._network = metrics.Rates()
        # When the batch being decoded arrived. A replay has no such moment.
        self.arrived = 0.0

    def feed(self, kind: str, *data: Any) -> None:
        try:
            getattr(self, f"_on_{kind}")(*data)
        except _MALFORMED:
            self.skipped[f"malformed {kind[:20]}"] += 1

    def finish(self) -> None:
        if clock := self.timeline.clock:
            with contextlib.suppress(*_MALFORMED):
                self._frames.finish(clock.time)
                self._close_disconnection(clock.time)

    def diagnostics(self) -> dict[str, Any]:
        return {**self.totals, "skippedCounts": dict(self.skipped)}

    # The link.

    def _on_connected(self, *fields: Any) -> None:
        device = Connected(*fields)
        # Before iOS 14, a process's CPU reads about 40 times too low.
        self._old_system = int((device.ios or "99").partition(".")[0]) < 14
        self._emit(device)

    def _on_disconnected(self, cause: str) -> None:
        self._break_off()
        self._emit(Reconnecting(cause))

    def _on_resumed(self, *clock: float) -> None:
        self.timeline.clock = Clock(*clock)
        self._break_off()

    def _break_off(self) -> None:
        self._frames.interrupt(mark=False)
        self._down_since.clear()
        self.timeline.interrupt()
        if self._lost_at is None and self.timeline.clock:
            self._lost_at = max(self.timeline.clock.time, self._latest.get("frames", 0))

    def _on_mapping(self, info: Mapping[str, int]) -> None:
        timeline = self.timeline
        continuous = int(info["DTActivityTraceTapDeviceMachContinuousTimeKey"])
        slept = timeline.map(continuous, int(info["DTActivityTraceTapDeviceMachAbsoluteTimeKey"]))
        if slept > 0 and timeline.clock:
            self._frames.sleeps.append(Sleep(timeline.clock.time, timeline.seconds(continuous), slept))

    def _on_clock(self, *reading: Any) -> None:
        clock = self.timeline.read(Reading(*reading))
        self._emit(clock)
        self._close_disconnection(clock.time)
        self._frames.clock_read()

    def _close_disconnection(self, end: float) -> None:
        if self._lost_at is not None:
            self._emit(Gap(self._lost_at, max(self._lost_at, end), "*", "disconnected", 0))
            self._lost_at = None

    def _on_totals(self, totals: Mapping[str, Any]) -> None:
        self.totals = dict(totals)

    def _on_skipped(self, cause: str) -> None:
        self.skipped[str(cause)] += 1

    def _on_source(self, source: str, state: str, cause: str | None, host_time: float) -> None:
        now = self.timeline.at(host_time)
        method = None
        if source == "frames":
            self._frames.interrupt(mark=True)
            self.display, self._announced = Display(), False
            if state == "running" and self._method == "counter":
                method, cause = self._method, self._fallback_cause
        elif state != "running":
            self._down_since.setdefault(source, self._latest.get(source, now))
        elif source in self._down_since:
            self._emit(Gap(min(self._down_since.pop(source), now), now, source, "restarted", 0))
        if source == "graphics":
            self._graphics = metrics.GraphicsDecoder()
        elif source == "sysmon":
            self._sysmon = metrics.SysmonDecoder(self.skipped, not self._old_system)
        self._emit(SourceState(source, state, cause, method))

    def _on_app(self, state: str, pid: int | None, absolute: int | None, host_time: float) -> None:
        timeline = self.timeline
        time = timeline.seconds(timeline.continuous(absolute)) if absolute else timeline.at(host_time)
        if (state, pid) != self._app:
            self._app = state, pid
            self._emit(AppState(self._in_order("app", time), state, pid))

    # Frames.

    def _on_method(self, method: str, cause: str | None) -> None:
        self._method, self._fallback_cause = method, cause
        now = self.timeline.clock.time if self.timeline.clock else 0.0
        if method == "signposts":
            self._first_tried_at = now
        elif method == "kdebug":
            self._frames.missing_since(self._first_tried_at)
        else:
            self._frames.hand_over(now)

    def _on_row(self, columns: Mapping[str, Any]) -> None:
        row = SimpleNamespace(**columns)
        if not is_frame(row):
            return
        if row.event_type == "Begin":
            self._refresh = signposts.argument(row, "refresh_interval") or self._refresh
        elif row.event_type == "End" and (ticks := signposts.number(row.time)):
            self._presented(ticks, signposts.number(row.identifier), signposts.argument(row, "prev_frame"))
        else:
            self.skipped["signpost without an end time"] += 1

    def _on_kdebug(self, records: bytes, event: int) -> None:
        for ticks, debug_id in _KDEBUG_RECORD.iter_unpack(records):
            if debug_id & ~3 == event & ~3 and debug_id & 3 != _KDEBUG_END:
                self._presented(self.timeline.continuous(ticks))

    def _presented(self, ticks: int, swap: int = 0, previous: int = 0) -> None:
        timeline = self.timeline
        self._latest["frames"] = time = timeline.seconds(ticks)
        self.display.presented((timeline.at(self.arrived) - time) / timeline.speed)
        if not self._announced:
            self._announced = True
            self._emit(SourceState("frames", "running", self._fallback_cause, self._method))
        refresh = self._refresh if self._method == "signposts" else 0
        self._frames.add(ticks, swap, previous, refresh, self.arrived)

    # Samples.

    def _on_graphics(self, sample: Mapping[str, Any], host_time: float) -> None:
        if decoded := self._graphics.decode(sample, self.timeline.at(host_time), self.timeline.speed):
            time, values = decoded
            self.display.counted(values["displayFps"], host_time)
            if values["displayFps"]:
                self._frames.busy_seconds.append(time)
            self._sample("graphics", time, values)

    def _on_sysmon(self, row: Mapping[str, Any], pid: int | None, host_time: float) -> None:
        timeline = self.timeline
        absolute = row.get("EndMachAbsTime")
        time = timeline.seconds(timeline.continuous(absolute)) if absolute else timeline.at(host_time)
        self._sample("sysmon", time, self._sysmon.decode(row, pid, time))

    def _on_network(self, record: Mapping[str, Any], pid: int, host_time: float) -> None:
        self._on_values("network", metrics.decode_network(record, pid, self._network), host_time)

    def _on_energy(self, record: Mapping[str, Any], pid: int, host_time: float) -> None:
        self._on_values("energy", {"appEnergy": record.get("energy.cost")}, host_time)

    def _on_battery(self, record: Mapping[str, Any], host_time: float) -> None:
        self._on_values("battery", metrics.decode_battery(record), host_time)

    def _on_values(self, source: str, values: metrics.Values, host_time: float) -> None:
        self._sample(source, self.timeline.at(host_time), values)

    def _sample(self, source: str, time: float, values: metrics.Values) -> None:
        if measured := {
            str(name): float(value) for name, value in values.items() if metrics.is_number(value)
        }:
            self._emit(Sample(self._in_order(source, time), source, measured))

    def _in_order(self, source: str, time: float) -> float:
        self._latest[source] = time = max(time, self._latest.get(source, time))
        return time
