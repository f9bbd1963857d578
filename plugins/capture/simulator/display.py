"""The three instruments that see the display: signposts, kernel events and the one-second counter."""

import asyncio
import struct
import time
from collections import deque
from typing import Any, ClassVar

from . import dtx
from .bytecode import operation
from .clock import DENOMINATOR, NUMERATOR, TICKS_PER_SECOND
from .instrument import Instrument, Tap, wave
from .phone import Phone, Presentation
from .signposts import SignpostWriter

SWAP_EVENT = 0x31800318
MAX_UNACKNOWLEDGED = 2


class ActivityTrace(Tap):
    def __init__(self, phone: Phone, peer: dtx.Peer, channel: int) -> None:
        super().__init__(phone, peer, channel)
        self._writer = SignpostWriter(phone.scenario, phone.clock)
        self._waiting: deque[Presentation] = deque(maxlen=100_000)
        self._lagging_since: int | None = None
        self._unacknowledged = 0
        self._room = asyncio.Event()

    def start(self, *_: Any) -> None:
        # The simulator has no predicate engine: any predicate that names the subsystem sees frames.
        wants_frames = "com.apple.coreanimation" in self.config.get("predicate", "")
        if wants_frames:
            asked = min(max(1, int(self.config.get("ur", 500))), 2000)
            self.phone.flush_ms = self.phone.scenario.flush_ms or asked
            self.phone.begin()
        if "trace-never-acknowledges" in self.quirks:
            return
        super().start()
        self._send_time_mapping()
        self._send_rows(self._writer.opening)
        if not wants_frames:
            self.stop()

    def stop(self, *_: Any) -> None:
        super().stop()
        self._unacknowledged = 0
        self._room.set()

    def presented(self, frames: list[Presentation], moment: int) -> None:
        if self._lagging_since is not None:
            self._waiting += frames
            reached = self._lagging_since + (moment - self._lagging_since) // 4
            frames = []
            while self._waiting and self._waiting[0].moment <= reached:
                frames.append(self._waiting.popleft())
        rows = [self._writer.rows(frame) for frame in frames]
        if "rows-out-of-order" in self.quirks:
            for index in range(1, len(rows) - 1, 3):
                rows[index], rows[index + 1] = rows[index + 1], rows[index]
        self._send_rows(b"".join(rows))

    def happened(self, action: str, moment: int) -> None:
        if action == "stop-trace":
            self.stop()
        elif action == "lag-trace":
            self._lagging_since = moment
        elif action == "bad-opcode":
            self._send_rows(operation(0x7F))

    def acknowledged(self) -> None:
        self._unacknowledged -= 1
        self._room.set()

    async def caught_up(self) -> None:
        while self._unacknowledged > MAX_UNACKNOWLEDGED:
            self._room.clear()
            await self._room.wait()

    def _send_rows(self, code: bytes) -> None:
        if code and not self.peer.congested:
            paced = self.phone.scenario.speed > 1
            self._unacknowledged += paced
            self.peer.push(self.channel, dtx.DATA, code, wants_reply=paced)

    def _send_time_mapping(self) -> None:
        clock = self.phone.clock
        now = clock.now()
        info = {
            "MachContinuousTime": clock.continuous(now),
            "MachAbsoluteTime": clock.absolute(now),
            "TimeIntervalSince1970": time.time(),
            "MachTimebaseNumerator": NUMERATOR,
            "MachTimebaseDenominator": DENOMINATOR,
        }
        info = {f"DTActivityTraceTapDevice{key}Key": value for key, value in info.items()}
        self.send(
            dtx.tap_message(k=8, status=0x90000005, ts=clock.absolute(now), notice="Time Mapping", info=info)
        )


class KernelTrace(Tap):
    _RECORD = struct.Struct("<Q32xQII8x")

    def start(self, *_: Any) -> None:
        self.phone.begin()
        super().start()
        if "tracer-busy" in self.quirks:
            notice = "Failed to start the recording: _lockKPerf: could not lock kperf"
            self.send(dtx.tap_message(k=8, status=0x80000001, notice=notice))
            self.stop()
            return
        header = b"\x00\x02\xaa\x55" + struct.pack("<I16xQ", 1, TICKS_PER_SECOND).ljust(284, b"\0")
        thread = struct.pack("<QI20s", 1803, 71, b"backboardd")
        self.peer.push(self.channel, dtx.DATA, (header + thread).ljust(4096, b"\0"))

    def presented(self, frames: list[Presentation], moment: int) -> None:
        if frames and "no-kdebug" not in self.quirks:
            records = [
                self._RECORD.pack(self.phone.clock.absolute(frame.moment), 1803, event, 0)
                for frame in frames
                for event in (SWAP_EVENT, 0x31800108)
            ]
            self.peer.push(self.channel, dtx.DATA, b"".join(records))


class Graphics(Instrument):
    SELECTORS: ClassVar = {"startSamplingAtTimeInterval:": "start", "stopSampling": "stop"}
    _origin = _due = _frames = 0

    def start(self, *_: Any) -> None:
        super().start()
        self._origin = self._due = self.phone.clock.now()
        self._sample()

    def presented(self, frames: list[Presentation], moment: int) -> None:
        for frame in frames:
            self._sample_until(frame.moment - 1)
            self._frames += frame.moment > self._due - TICKS_PER_SECOND
        self._sample_until(moment)

    def happened(self, action: str, moment: int) -> None:
        if action in ("silence", "sleep"):
            self._due = self._frames = 0

    def _sample_until(self, moment: int) -> None:
        self._due = self._due or moment + TICKS_PER_SECOND
        while self._due <= moment:
            self._sample()

    def _sample(self) -> None:
        load = wave(self._due, 55, 15, 23) if self._frames else 0
        self.send(
            {
                # A phone's counter stays at 60 on a faster panel.
                "CoreAnimationFramesPerSecond": min(self._frames, 60),
                "Device Utilization %": round(load),
                "Renderer Utilization %": round(load * 0.9),
                "Tiler Utilization %": round(load * 0.3),
                "XRVideoCardRunTimeStamp": (self._due - self._origin) * 1_000_000 // TICKS_PER_SECOND,
                "IOGLBundleName": "Built-In",
            }
        )
        self._due += TICKS_PER_SECOND
        self._frames = 0
