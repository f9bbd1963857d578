"""The state of the simulated device, and the loop that plays its scenario."""

import asyncio
import heapq
import itertools
import math
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from .clock import TICKS_PER_SECOND, DeviceClock, ticks
from .frames import frame_gaps
from .scenario import Incident, Scenario

ROWS_PER_STEP = 2000
DEFAULT_FLUSH_MS = 100.0
# How far a sped-up clock may run ahead of what has been sent.
MAX_LEAD = ticks(10)
APP_STATES = {"launch": "foreground", "foreground": "foreground", "background": "background", "quit": "dead"}


class Presentation(NamedTuple):
    moment: int
    swap: int
    previous: int | None


class Observer:
    """An instrument that is running. The phone tells it what happens."""

    def presented(self, frames: list[Presentation], moment: int) -> None:
        """The scenario has reached `moment`, showing `frames` on the way."""

    def happened(self, action: str, moment: int) -> None:
        """One of the scenario's events took place."""

    async def caught_up(self) -> None:
        """Wait until the client has room for more."""


class Phone:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.udid = f"SIMULATED-{uuid.uuid4().hex[:16].upper()}"
        self.values: dict[str, Any] = {
            "UniqueDeviceID": self.udid,
            "DeviceName": "Simulated iPhone",
            "DeviceClass": "iPhone",
            "ProductType": "iPhone15,2",
            "ProductVersion": scenario.ios,
            "EngineHostSimulator": True,
        }
        self.clock = DeviceClock(scenario.clock, scenario.speed)
        self.plugged = scenario.problem != "no-device"
        self.app_state = "foreground"
        self.pid = 501
        self.flush_ms = scenario.flush_ms or DEFAULT_FLUSH_MS
        self.instrument_connections = 0
        self.observers: list[Observer] = []
        self.cables: set[asyncio.StreamWriter] = set()
        self.responsive = asyncio.Event()
        self.responsive.set()
        self.ended = asyncio.Event()
        self._start: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._moment = 0  # how far the scenario has been played
        self._next_frame = 0
        # Events at time 0 are how the device is found, such as with its app not yet running.
        for incident in scenario.events:
            if incident.at_s == 0 and incident.do in APP_STATES:
                self.app_state = APP_STATES[incident.do]

    def begin(self) -> None:
        """Start the scenario, now that someone is watching."""
        if not self._start.done():
            self._start.set_result(self.clock.now())

    async def play(self) -> None:
        scenario = self.scenario
        self._moment = self._next_frame = await self._start
        for incident in scenario.events:
            self._later(incident.at_s, lambda incident=incident: self._apply(incident))  # type: ignore[misc]
        end = self._moment + ticks(scenario.duration_s) if scenario.duration_s else math.inf
        gaps = frame_gaps(scenario)
        most = max(1, ROWS_PER_STEP // (2 + scenario.noise_per_frame))
        sped_up = scenario.speed > 1
        previous, swap = None, 0
        while self._moment < end:
            if sped_up:
                self.clock.run_until(self._moment + MAX_LEAD)
            now = self.clock.now()
            target = int(min(now, end, self._agenda[0][0] if self._agenda else end))
            frames: list[Presentation] = []
            while self._next_frame <= target:
                swap += 1
                frames.append(Presentation(self._next_frame, swap, previous))
                previous = self._next_frame
                gap = next(gaps, None)
                if gap is None:
                    end = target = previous
                    break
                self._next_frame += gap
                if len(frames) == most:
                    target = previous
            self._moment = target
            if self.responsive.is_set():
                for observer in list(self.observers):
                    observer.presented(frames, target)
            while self._agenda and self._agenda[0][0] <= target:
                heapq.heappop(self._agenda)[2]()
            if sped_up:
                for observer in list(self.observers):
                    await observer.caught_up()
            await asyncio.sleep(0 if target < now else self._until_next_flush())
        self.clock.idle()
        self._tell("end")
        self.ended.set()

    def _until_next_flush(self) -> float:
        interval = ticks(self.flush_ms / 1000)
        wait = (interval - self.clock.now() % interval) / TICKS_PER_SECOND / self.scenario.speed
        return max(wait, 0.001)

    def _later(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self._moment + ticks(seconds), next(self._order), action))

    def _tell(self, action: str) -> None:
        for observer in list(self.observers):
            observer.happened(action, self._moment)

    def _apply(self, incident: Incident) -> None:
        action, seconds = incident.do, incident.for_s
        if action in ("unplug", "reboot"):
            self.plugged = False
            for cable in self.cables:
                cable.close()
            self._later(seconds, lambda: setattr(self, "plugged", True))
        if action in ("silence", "sleep"):
            self.responsive.clear()
            self._later(seconds, self.responsive.set)
        if action in ("sleep", "freeze"):
            self._next_frame += ticks(seconds)
        if action == "sleep":
            self.clock.slept += ticks(seconds)
        if action == "reboot":
            self.clock.reboot(self._moment)
        if action == "launch":
            self.pid += 1
        self.app_state = APP_STATES.get(action, self.app_state)
        self._tell(action)
