"""Follows an app by its bundle id, through a late start, the background and a restart."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from typing import Any

from pymobiledevice3.services.dvt.instruments.device_info import DeviceInfo
from pymobiledevice3.services.dvt.instruments.notifications import Notifications
from pymobiledevice3.services.dvt.instruments.process_control import ProcessControl

from .context import Context, within
from .sources import started

POLL_INTERVAL = 1.0
# Words in a notification's description, such as "Background Task Suspended".
_STATES = {
    "Foreground": "foreground",
    "Background": "background",
    "Suspended": "background",
    "Terminated": "dead",
}


class AppFollower:
    """Notifications give the exact moment of a change; polling for the pid catches what they miss."""

    def __init__(self, bundle_id: str, info: DeviceInfo) -> None:
        self._bundle_id = bundle_id
        self._info = info
        self.known = asyncio.Event()

    async def follow(self, context: Context) -> None:
        dvt = context.link.dvt
        async with (
            started(context, Notifications(dvt)) as notices,
            started(context, ProcessControl(dvt)) as control,
        ):
            events = notices.service.events
            context.report("app", "running")
            unsure = True
            while True:
                async with within(context.limits.stall, "the app could not be looked up"):
                    found = await control.process_identifier_for_bundle_identifier(self._bundle_id)
                    pid = found if found and found > 0 else None
                    if unsure or pid != context.pid:
                        state = await self._look_up(pid)
                        # A notification that has come meanwhile knows better when it happened.
                        if events.empty() or not self.known.is_set():
                            self._set(context, state, pid)
                            unsure = False
                self.known.set()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(POLL_INTERVAL):
                        while not (unsure and events.empty()):
                            unsure |= not self._take(context, await events.get())

    async def _look_up(self, pid: int | None) -> str:
        if pid is None:
            return "dead"
        flags = {
            process.get("pid"): process.get("foregroundRunning") for process in await self._info.proclist()
        }
        # Some systems flag only the foreground app, and some flag none.
        reported = any(flag is not None for flag in flags.values())
        return "foreground" if flags.get(pid) or not reported else "background"

    def _take(self, context: Context, event: Any) -> bool:
        """Apply a notification. False if it is about the app but does not say what state that is in."""
        match event:
            case ("applicationStateNotification:", [Mapping() as notice, *_]):
                pid = notice.get("pid")
                description = str(notice.get("state_description"))
                state = next((state for word, state in _STATES.items() if word in description), None)
                # The end of an earlier process may be told after the start of its successor.
                launched = notice.get("displayID") == self._bundle_id and state != "dead"
                if pid and (pid == context.pid or launched):
                    if state is None:
                        return False
                    self._set(context, state, pid, notice.get("mach_absolute_time"))
        return True

    def _set(self, context: Context, state: str, pid: int | None, absolute: int | None = None) -> None:
        context.pid = None if state == "dead" else pid
        context.in_background = state == "background"
        context.feed("app", state, context.pid, absolute, time.perf_counter())
