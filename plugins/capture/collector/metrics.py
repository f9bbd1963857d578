"""Turns what the sampling sources send into the values of `protocol.METRICS`."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

PROCESS_ATTRIBUTES = ["pid", "cpuUsage", "physFootprint", "threadCount", "intWakeups"]
SYSTEM_ATTRIBUTES = ["netBytesIn", "netBytesOut"]
MAX_DELAY = 2.0
_GRAPHICS = {
    "displayFps": "CoreAnimationFramesPerSecond",
    "gpuDevice": "Device Utilization %",
    "gpuRenderer": "Renderer Utilization %",
    "gpuTiler": "Tiler Utilization %",
}

# A value that is not a number was not measured.
Values = dict[str, Any]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


class Rates:
    """Rates from running totals, over the time that really passed on the device."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[object, float, float]] = {}

    def update(self, name: str, total: Any, seconds: Any, owner: object = None) -> float | None:
        if not (is_number(total) and is_number(seconds)):
            return None
        last_owner, last_total, last_seconds = self._last.get(name, (owner, total, seconds))
        self._last[name] = owner, total, seconds
        if last_owner != owner or total < last_total or seconds <= last_seconds:
            return None
        return float((total - last_total) / (seconds - last_seconds))


class GraphicsDecoder:
    def __init__(self) -> None:
        self._origin: float | None = None

    def decode(self, sample: Mapping[str, Any], arrived: float, speed: float) -> tuple[float, Values] | None:
        stamp = sample.get("XRVideoCardRunTimeStamp")
        elapsed = None if stamp is None else stamp / 1e6
        if self._origin is None:
            self._origin = arrived - (elapsed or 0)
            return None  # The first sample covers no time.
        if elapsed is None or arrived - (self._origin + elapsed) > MAX_DELAY * speed:
            self._origin = arrived - (elapsed or 0)  # Its stamps have stood still through a sleep.
        return self._origin + (elapsed or 0), {metric: sample.get(key) for metric, key in _GRAPHICS.items()}


class SysmonDecoder:
    def __init__(self, skipped: Counter[str], trusts_process_cpu: bool) -> None:
        self._skipped = skipped
        self._trusts_process_cpu = trusts_process_cpu
        self._process_order, self._system_order = PROCESS_ATTRIBUTES, SYSTEM_ATTRIBUTES
        self._cores: int | None = None
        self._warm = False
        self._rates = Rates()

    def decode(self, row: Mapping[str, Any], pid: int | None, seconds: float) -> Values:
        self._process_order = row.get("ProcessesAttributes", self._process_order)
        self._system_order = row.get("SystemAttributes", self._system_order)
        self._cores = row.get("CPUCount") or self._cores
        values: Values = {}
        if "SystemCPUUsage" in row:
            # The first load is 0 or 100, whatever the device is doing.
            values |= self._cpu(
                "systemCpu", row["SystemCPUUsage"].get("CPU_TotalLoad") if self._warm else None
            )
            self._warm = True
        if "System" in row:
            system = dict(zip(self._system_order, row["System"], strict=True))
            for metric, key in (("systemNetworkIn", "netBytesIn"), ("systemNetworkOut", "netBytesOut")):
                values[metric] = self._rates.update(metric, system.get(key), seconds)
        if pid and "Processes" in row:
            if pid in row["Processes"]:
                app = dict(zip(self._process_order, row["Processes"][pid], strict=True))
                values |= self._cpu("appCpu", app.get("cpuUsage") if self._trusts_process_cpu else None)
                values["appMemory"] = app.get("physFootprint")
                values["appThreads"] = app.get("threadCount")
                values["appWakeups"] = self._rates.update("appWakeups", app.get("intWakeups"), seconds, pid)
            else:
                self._skipped["app not listed"] += 1
        return values

    def _cpu(self, metric: str, load: Any) -> Values:
        if not is_number(load) or load < 0:
            self._skipped["no CPU figure"] += 1
            return {}
        return {metric: load, f"{metric}Normalized": load / self._cores if self._cores else None}


def decode_network(record: Mapping[str, Any], pid: int, rates: Rates) -> Values:
    return {
        metric: rates.update(metric, record.get(key), record.get("time"), pid)
        for metric, key in (("appNetworkIn", "net.rx.bytes"), ("appNetworkOut", "net.tx.bytes"))
    }


def decode_battery(record: Mapping[str, Any]) -> Values:
    values: Values = {}
    if is_number(record.get("Temperature")):
        values["batteryTemperature"] = record["Temperature"] / 100
    if is_number(record.get("Voltage")) and is_number(record.get("InstantAmperage")):
        # A property list can carry a negative current as an unsigned 64-bit number.
        milliamps = (record["InstantAmperage"] + 2**63) % 2**64 - 2**63
        values["batteryPower"] = abs(milliamps) * record["Voltage"] / 1000
    return values
