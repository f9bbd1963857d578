"""The instruments that see processes: sysmon, the per-app gauges, app states and device information."""

from typing import Any, ClassVar

from . import dtx
from .clock import DENOMINATOR, NUMERATOR, TICKS_PER_SECOND, ticks
from .instrument import Instrument, Tap, wave
from .phone import APP_STATES, Presentation

CORES = 6
OTHER_PIDS = range(100, 140)
# Running totals grow by these amounts each second.
WAKEUPS, APP_IN, APP_OUT, SYSTEM_IN, SYSTEM_OUT = 240, 24_000, 6_000, 30_000, 8_000
_DESCRIPTIONS = {"foreground": "Foreground Running", "background": "Background Running", "dead": "Terminated"}


def _total(per_second: int, absolute: int) -> int:
    return absolute * per_second // TICKS_PER_SECOND


class Sysmon(Tap):
    _interval = _due = _count = 0

    def start(self, *_: Any) -> None:
        if "sysmon-never-acknowledges" in self.quirks:
            return
        super().start()
        asked = max(0.1, self.config.get("sampleInterval", 1e9) / 1e9)
        self._interval = ticks(asked * (4 if "slow-sysmon" in self.quirks else 1))
        # The order that a row states need not be the order that was asked for.
        self._names = [sorted(map(str, self.config.get(key, ())))[::-1] for key in ("procAttrs", "sysAttrs")]
        self._sample(self.phone.clock.now())

    def presented(self, frames: list[Presentation], moment: int) -> None:
        while self._due <= moment:
            self._due = self._due or moment
            self._sample(self._due)

    def happened(self, action: str, moment: int) -> None:
        if action == "stop-sysmon":
            self.stop()
        elif action in ("silence", "sleep"):
            self._due = 0

    def _sample(self, moment: int) -> None:
        self._due = moment + self._interval
        self._count += 1
        first = self._count == 1
        changes_only = "changed-processes-only" in self.quirks and self._count > 2
        now = self.phone.clock.absolute(moment)
        cpu = wave(moment, 90, 30, 17) if self.phone.app_state == "foreground" else 1.0
        processes: dict[int, dict[str, Any]] = {
            pid: {"cpuUsage": 0.5, "physFootprint": 4 << 20, "threadCount": 2, "intWakeups": 9}
            for pid in (() if changes_only else OTHER_PIDS)
        }
        if self.phone.app_state != "dead" and not (changes_only and self._count % 2):
            processes[self.phone.pid] = {
                "cpuUsage": cpu,
                "physFootprint": round(wave(moment, 600, 40, 47)) << 20,
                "threadCount": 32,
                "intWakeups": _total(WAKEUPS, now),
            }
        for pid, values in processes.items():
            values.update({"pid": pid, "cpuUsage": None} if first else {"pid": pid})
        system = {"netBytesIn": _total(SYSTEM_IN, now), "netBytesOut": _total(SYSTEM_OUT, now)}
        process_names, system_names = self._names
        span = {"StartMachAbsTime": now - self._interval, "EndMachAbsTime": now}
        rows = [
            {
                **span,
                "Type": 43,
                "CPUCount": CORES,
                "EnabledCPUs": CORES,
                "SystemCPUUsage": {
                    "CPU_TotalLoad": 100.0 if first else cpu + 60,
                    "CPU_UserLoad": -1.0,
                    "CPU_SystemLoad": -1.0,
                },
                "System": [system.get(name) for name in system_names],
                **({"SystemAttributes": system_names} if first else {}),
            },
            {
                **span,
                "Type": 7,
                "Processes": {
                    pid: [each.get(name) for name in process_names] for pid, each in processes.items()
                },
                **({"ProcessesAttributes": process_names} if first else {}),
            },
        ]
        self.peer.push(self.channel, dtx.DATA, dtx.archive(rows))
        self.send(dtx.tap_message(k=8, heart=self._count))


class Gauge(Instrument):
    SELECTORS: ClassVar = {
        "startSamplingForPIDs:": "start",
        "stopSamplingForPIDs:": "stop",
        "sampleAttributes:forPIDs:": "sample",
    }

    def sample(self, attributes: object, pids: list[int]) -> dict[int, dict[str, Any]]:
        phone = self.phone
        values = self.read(phone.clock.now())
        return {phone.pid: values} if values and phone.app_state != "dead" and phone.pid in pids else {}

    def read(self, moment: int) -> dict[str, Any]:
        raise NotImplementedError


class Energy(Gauge):
    def read(self, moment: int) -> dict[str, Any]:
        if "energy-empty" in self.quirks:
            return {}
        cost = wave(moment, 400, 100, 17)
        return {"energy.cost": cost, "energy.cpu.cost": cost * 0.6, "energy.networkning.overhead": 0}


class Network(Gauge):
    _previous: int | None = None

    def read(self, moment: int) -> dict[str, Any]:
        # Each reply is one poll old.
        measured, self._previous = self._previous, moment
        if measured is None:
            return {}
        return {
            "net.rx.bytes": _total(APP_IN, measured),
            "net.tx.bytes": _total(APP_OUT, measured),
            "time": dtx.date(measured / TICKS_PER_SECOND),
        }


class Notifications(Instrument):
    SELECTORS: ClassVar = {"setApplicationStateNotificationsEnabled:": "enable"}

    def enable(self, enabled: bool) -> None:
        (self.start if enabled else self.stop)()

    def happened(self, action: str, moment: int) -> None:
        if action in APP_STATES:
            state = {
                "displayID": self.phone.scenario.app,
                "pid": self.phone.pid,
                "state_description": _DESCRIPTIONS[self.phone.app_state],
                "mach_absolute_time": self.phone.clock.absolute(moment),
            }
            selector = dtx.archive("applicationStateNotification:")
            self.peer.push(self.channel, dtx.CALL, selector, dtx.encode_arguments(state))


class DeviceInfo(Instrument):
    SELECTORS: ClassVar = {"machTimeInfo": "time_info", "runningProcesses": "processes"}

    def time_info(self) -> list[int]:
        return [self.phone.clock.absolute(self.phone.clock.now()), NUMERATOR, DENOMINATOR]

    def processes(self) -> list[dict[str, Any]]:
        state = self.phone.app_state
        listed: list[dict[str, Any]] = [
            {"pid": pid, "name": f"daemon{pid}", "isApplication": False} for pid in OTHER_PIDS
        ]
        game = {"pid": self.phone.pid, "name": "Game", "foregroundRunning": state == "foreground"}
        return listed if state == "dead" else [*listed, {**game, "isApplication": True}]


class ProcessControl(Instrument):
    SELECTORS: ClassVar = {"processIdentifierForBundleIdentifier:": "find"}

    def find(self, bundle_id: str) -> int:
        phone = self.phone
        return phone.pid if bundle_id == phone.scenario.app and phone.app_state != "dead" else 0
