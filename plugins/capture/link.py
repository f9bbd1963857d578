"""The processes behind one session: its collector and, for `sim`, its simulator."""

from __future__ import annotations

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from typing import Any

from engine_host import HostError

from . import protocol
from .children import Child
from .samples import Json

SIM = "sim"
# A collector is restarted this many times within the window before the session fails.
MAX_CRASHES = 3
CRASH_WINDOW = 300.0
START_LIMIT = 60.0
EXIT_PATIENCE = 1.0


class Link:
    def __init__(self, job: protocol.Record, scenario: Any | None) -> None:
        self.job = job
        self.collector: Child | None = None
        self.simulator: Child | None = None
        self._scenario = scenario
        self._simulator_folder: str | None = None
        self._stopping = False
        self._connected = False

    async def messages(self) -> AsyncIterator[protocol.Message]:
        """Everything that the collectors say, across crashes. The last message is `Ended`."""
        crashes: list[float] = []
        clock: protocol.Clock | None = None
        while not self._stopping:
            # Started first, since its imports take longer than the simulator's whole start.
            self._connected = False
            self.collector = collector = await Child.start(protocol.COLLECTOR_COMMAND)
            if self._scenario is not None and self.simulator is None:
                await self._start_simulator(self._scenario)
            if self._stopping:
                break
            collector.send(self.job._replace(resume=clock))
            try:
                async for message in collector.messages():
                    kind = type(message)
                    if kind is protocol.Clock:
                        clock = message  # type: ignore[assignment]
                    elif kind is protocol.Connected:
                        self._connected = True
                    yield message
                    if kind is protocol.Ended:
                        return
            except protocol.ProtocolError as error:
                await collector.close(0)
                cause = f"the collector crashed: {error}"
            else:
                cause = f"the collector crashed: {await collector.close(EXIT_PATIENCE)}"
            if self._stopping and not self._connected:
                break
            now = time.monotonic()
            crashes = [*(crash for crash in crashes if now - crash < CRASH_WINDOW), now]
            if self._stopping or clock is None or self.job.replay or len(crashes) > MAX_CRASHES:
                yield protocol.Ended("failed", "crashed", cause)
                return
            yield Crashed(cause)
        yield protocol.Ended("stopped")

    def stop(self) -> None:
        """Have the collector deliver what it holds and end."""
        self._stopping = True
        if self.collector is None:
            return
        self.collector.ask_to_stop()
        if not self._connected:  # It holds nothing yet, and may be busy importing.
            self.collector.kill()

    def replace_collector(self) -> None:
        """End a collector that has hung. It is then replaced like one that crashed."""
        if self.collector is not None and not self._stopping:
            self.collector.kill()

    async def close(self) -> None:
        try:
            if self.collector is not None:
                await self.collector.close(EXIT_PATIENCE)
        finally:
            if self.simulator is not None:
                await self.simulator.close(EXIT_PATIENCE)
            if self._simulator_folder is not None:
                shutil.rmtree(self._simulator_folder, ignore_errors=True)

    async def _start_simulator(self, scenario: Any) -> None:
        self.simulator = simulator = await Child.start(protocol.SIMULATOR_COMMAND)
        simulator.send(protocol.Simulate(scenario))
        match await anext(simulator.messages(), None):
            case protocol.Listening(usbmux=usbmux, udid=udid, folder=folder):
                self._simulator_folder = folder
                self.job = self.job._replace(usbmux=usbmux, udid=udid)
            case _:
                raise HostError(f"the simulator did not start: {await simulator.close(EXIT_PATIENCE)}")


class Crashed(protocol.Reconnecting):
    """A new collector takes over, and its counters start from zero."""


async def list_devices() -> list[Json]:
    """Each device with what it still needs, and the simulator.

    If the list could not be had at all, a row without an id says what is missing.
    """
    rows = []
    collector = await Child.start(protocol.COLLECTOR_COMMAND)
    problem: str | None = "the collector crashed"
    try:
        collector.send(protocol.ListDevices())
        async with asyncio.timeout(START_LIMIT):
            async for message in collector.messages():
                if isinstance(message, protocol.Device):
                    rows.append(_device_row(message))
                elif isinstance(message, protocol.Ended):
                    problem = message.message if message.reason == "failed" else None
                    break
    except TimeoutError:
        problem = f"the devices did not answer within {START_LIMIT:g} s. Unplug them and plug them in again"
    finally:
        await collector.close(EXIT_PATIENCE)
    rows.append(_device_row(protocol.Device(SIM, "Simulated iPhone", None, None, "simulator", None, True)))
    if problem:
        missing = protocol.Device("", "Real devices", None, None, "USB", None, False, "unlisted", problem)
        rows.append(_device_row(missing))
    return rows


def _device_row(device: protocol.Device) -> Json:
    return {
        "id": device.udid or None,
        "name": device.name,
        "model": device.model,
        "osVersion": device.ios,
        "connection": device.connection,
        "simulated": device.simulated,
        "ready": device.problem is None,
        "needs": [device.needs] if device.needs else [],
    }
