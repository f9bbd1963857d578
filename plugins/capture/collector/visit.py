"""Recording over one link, from the first clock reading until it is stopped or lost."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine
from typing import Any

from pymobiledevice3.dtx import DTXService, dtx_on_notification
from pymobiledevice3.services.dvt.instruments.device_info import DeviceInfo

from ..protocol import Record
from .app import AppFollower
from .context import Context, within
from .display import read_time_mapping, record_frames
from .faults import Fault, SourceFailed
from .sources import APP_SAMPLERS, SAMPLERS, plugin_source
from .timeline import Reading

CLOCK_INTERVAL = 1.0
FIRST_CLOCK_INTERVAL = 0.03
ROUND_TRIPS = 3
# A stop has 2 s in all.
BARRIER_TIMEOUT, DRAIN_TIMEOUT, CANCEL_TIMEOUT = 0.3, 1.0, 0.05


class LinkLost(Exception):
    pass


class ScenarioEnd(DTXService):
    IDENTIFIER = "engine-host.simulator"

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.reached = asyncio.Event()

    @dtx_on_notification
    async def _on_end(self, payload: object) -> None:
        self.reached.set()


class Visit:
    def __init__(self, job: Record, context: Context, each_second: Callable[[], None]) -> None:
        self._job = job
        self._context = context
        self._each_second = each_second
        self._info = DeviceInfo(context.link.dvt)
        self._tasks: list[asyncio.Task[Any]] = []

    async def record(self, stop: asyncio.Event, simulated: bool) -> str:
        """Returns why it ended, or raises `LinkLost` or a `Fault`."""
        context = self._context
        stopped = self._spawn(stop.wait())
        watches = [stopped, self._spawn(self._await_disconnection()), self._spawn(self._run(simulated))]
        try:
            done, _ = await asyncio.wait(watches, return_when=asyncio.FIRST_COMPLETED)
            context.closing.set()
            await self._drain(stopped)
            if stopped in done:
                return "stopped"
            done.pop().result()
            return "finished"
        finally:
            context.closing.set()
            # A source that is cancelled says goodbye to the device, which may never answer.
            for _ in range(2):
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks, timeout=CANCEL_TIMEOUT)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    async def _await_disconnection(self) -> None:
        await self._context.link.dvt.dtx.wait_disconnected()
        raise LinkLost("the device was unplugged, or closed the connection")

    async def _run(self, simulated: bool) -> None:
        async with within(self._context.limits.silence, "the device did not answer"):
            await self._info.connect()
        await self._read_time_mapping()
        # Two readings give the clock's rate before any source needs it.
        await self._read_clock()
        await asyncio.sleep(FIRST_CLOCK_INTERVAL)
        await self._read_clock()
        watches = [self._spawn(self._keep_time()), self._spawn(self._run_sources())]
        if simulated:
            watches.append(self._spawn(self._await_scenario_end()))
        done, _ = await asyncio.wait(watches, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    async def _run_sources(self) -> None:
        job, context = self._job, self._context
        samplers = dict(SAMPLERS)
        if job.app:
            samplers |= APP_SAMPLERS
            follower = AppFollower(job.app, self._info)
            following = self._spawn(context.supervise("app", follower.follow))
            # The host judges each frame by the app's state, so that comes first.
            await asyncio.wait([following, self._spawn(follower.known.wait())], return_when="FIRST_COMPLETED")
        # The counter is how the frames source tells a still screen from a silent tap.
        wanted = {*job.sources, "graphics"} if "frames" in job.sources else set(job.sources)
        sources = {name: source for name, source in samplers.items() if name in wanted}
        sources |= {extra[0]: plugin_source(*extra) for extra in job.extra_sources}
        running = [self._spawn(context.supervise(name, source)) for name, source in sources.items()]
        if "frames" in wanted:
            running.append(self._spawn(record_frames(context)))
        await asyncio.gather(*running)
        causes = "; ".join(f"{name} ({cause})" for name, cause in context.failed.items())
        raise Fault("no-sources", causes or "none is left to record")

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_INTERVAL)
            await self._read_clock()
            self._each_second()

    async def _await_scenario_end(self) -> None:
        channel = await self._context.link.dvt.dtx.open_channel(ScenarioEnd)
        await channel.invoke("notifyOfEnd")
        await channel.reached.wait()

    async def _read_clock(self) -> None:
        reading = await self._best_reading()
        if not self._context.interpreter.timeline.expects(reading):
            await self._read_time_mapping()
            reading = await self._best_reading()
        self._context.feed("clock", *reading)

    async def _read_time_mapping(self) -> None:
        # Without it there are no signposts either, and the other sources agree among themselves.
        with contextlib.suppress(SourceFailed):
            await read_time_mapping(self._context)

    async def _best_reading(self) -> Reading:
        return min([await self._reading() for _ in range(ROUND_TRIPS)], key=lambda reading: reading.error)

    async def _reading(self) -> Reading:
        """DTX has no timeouts, so this is also what notices a link that has gone silent."""
        limit = self._context.limits.silence
        try:
            async with asyncio.timeout(limit):
                sent = time.perf_counter()
                info = await self._info.service.mach_time_info()
                received = time.perf_counter()
        except TimeoutError:
            raise LinkLost(f"the device has not answered for {limit:g} s") from None
        return Reading(info[0], info[1], info[2], (sent + received) / 2, (received - sent) / 2)

    async def _drain(self, stopped: asyncio.Task[Any]) -> None:
        """Deliver what the device has already sent. Only a request to stop puts a limit on that."""
        context = self._context
        with contextlib.suppress(Exception):
            async with asyncio.timeout(BARRIER_TIMEOUT):
                await context.stop_taps()
                await self._reading()  # Its answer comes after everything sent before.
        await asyncio.sleep(0.005)  # The library passes each message through several tasks.
        drained = self._spawn(context.drain_taps())
        await asyncio.wait([drained, stopped], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([drained], timeout=DRAIN_TIMEOUT)
