"""The sources that sample: they fetch what the device offers, and leave its meaning to the interpreter."""

import contextlib
import importlib.util
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

from pymobiledevice3.services.diagnostics import DiagnosticsService
from pymobiledevice3.services.dvt.instruments.energy_monitor import EnergyMonitorService
from pymobiledevice3.services.dvt.instruments.graphics import Graphics
from pymobiledevice3.services.dvt.instruments.network_statistics import NetworkStatisticsService
from pymobiledevice3.services.dvt.instruments.sysmontap import Sysmontap

from .context import Context, Source, within
from .faults import SourceUnavailable, describe
from .metrics import PROCESS_ATTRIBUTES, SYSTEM_ATTRIBUTES, is_number

T = TypeVar("T")

INTERVAL = 1
BATTERY_INTERVAL = 20
MAX_EMPTY_REPLIES = 5
_BATTERY_KEYS = ("Temperature", "Voltage", "InstantAmperage")


@contextlib.asynccontextmanager
async def started(context: Context, service: contextlib.AbstractAsyncContextManager[T]) -> AsyncIterator[T]:
    async with contextlib.AsyncExitStack() as stack:
        async with within(context.limits.start, "it did not start"):
            entered = await stack.enter_async_context(service)
        yield entered


async def _answer(context: Context, request: Awaitable[T]) -> T:
    async with within(context.limits.stall, "no sample arrived"):
        return await request


async def graphics(context: Context) -> None:
    async with started(context, Graphics(context.link.dvt)) as counter:
        context.report("graphics", "running")
        while True:
            sample = await _answer(context, counter.service.events.get())
            if isinstance(sample, dict):
                context.feed("graphics", sample, time.perf_counter())


async def sysmon(context: Context) -> None:
    tap = Sysmontap(context.link.dvt, PROCESS_ATTRIBUTES, SYSTEM_ATTRIBUTES, INTERVAL * 1000)
    async with context.tap(tap.IDENTIFIER, tap._config) as inbox:

        async def next_rows() -> list[Any]:
            while not isinstance(message := await inbox.receive(), list):
                pass  # Heartbeats go on even when samples have stopped.
            return message

        context.report("sysmon", "running")
        while True:
            for row in await _answer(context, next_rows()):
                if not isinstance(row, dict):
                    continue
                if isinstance(processes := row.get("Processes"), dict):
                    # Other processes are none of a raw recording's business.
                    row["Processes"] = {
                        pid: values for pid, values in processes.items() if pid == context.pid
                    }
                context.feed("sysmon", row, context.pid, inbox.arrived)


def _gauge(name: str, kind: type[EnergyMonitorService | NetworkStatisticsService], polls_old: bool) -> Source:
    """A source that is polled for one pid, and follows the app to its next."""

    async def source(context: Context) -> None:
        async with within(context.limits.start, "it did not start"):
            gauge: Any = await context.link.dvt.dtx.open_channel(kind)
        context.report(name, "running")
        pid, empty, polled = None, 0, 0.0
        while True:
            if pid != context.pid:
                if pid:
                    await _answer(context, gauge.stop_sampling_for_pids_([pid]))
                pid, empty = context.pid, 0
                if pid:
                    await _answer(context, gauge.start_sampling_for_pids_([pid]))
            if pid:
                reply = await _answer(context, gauge.sample_attributes_for_pids_({}, [pid]))
                previous, polled = polled, time.perf_counter()
                if record := (reply or {}).get(pid):
                    empty = 0
                    # Only numbers are kept: a gauge can also list the app's connections.
                    record = {key: getattr(value, "timestamp", value) for key, value in record.items()}
                    record = {key: value for key, value in record.items() if is_number(value)}
                    context.feed(name, record, pid, previous if polls_old and previous else polled)
                elif not context.in_background and (empty := empty + 1) > MAX_EMPTY_REPLIES:
                    raise SourceUnavailable(f"the device returns no {name} figures for the app")
            await context.pause(INTERVAL)

    return source


async def battery(context: Context) -> None:
    async def read() -> Mapping[str, Any] | None:
        # A device closes an idle connection to this service, so each reading has its own.
        async with DiagnosticsService(context.link.lockdown) as diagnostics:
            return await diagnostics.get_battery()

    context.report("battery", "running")
    while record := await _answer(context, read()):
        # The rest includes the battery's serial number.
        context.feed("battery", {key: record.get(key) for key in _BATTERY_KEYS}, time.perf_counter())
        await context.pause(BATTERY_INTERVAL)
    raise SourceUnavailable("the device returns no battery figures")


SAMPLERS: Mapping[str, Source] = {"graphics": graphics, "sysmon": sysmon, "battery": battery}
APP_SAMPLERS: Mapping[str, Source] = {
    "network": _gauge("network", NetworkStatisticsService, polls_old=True),
    "energy": _gauge("energy", EnergyMonitorService, polls_old=False),
}


class PluginDevice:
    """What a plugin's source is given."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.dvt = context.link.dvt
        self.lockdown = context.link.lockdown

    @property
    def pid(self) -> int | None:
        return self._context.pid


def plugin_source(name: str, path: str, function: str) -> Source:
    def load() -> Callable[[PluginDevice], AsyncIterator[Mapping[str, Any]]]:
        spec = importlib.util.spec_from_file_location(f"engine_host_source_{name}", path)
        if spec is None or spec.loader is None:
            raise ImportError("not a Python file")
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, function)  # type: ignore[no-any-return]

    async def source(context: Context) -> None:
        try:
            read = load()
        except Exception as error:
            raise SourceUnavailable(f"cannot load {function} from {path}: {describe(error)}") from error
        context.report(name, "running")
        async for values in read(PluginDevice(context)):
            numbers = {str(key): float(value) for key, value in values.items() if is_number(value)}
            context.feed("values", name, numbers, time.perf_counter())
            await context.pause(0)  # One that never waits must not starve the others.

    return source
