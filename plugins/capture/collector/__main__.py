import asyncio
import contextlib
import logging
import math
import os
import traceback
from collections.abc import Coroutine
from typing import Any

from ..protocol import Ended, ListDevices, Record
from ..stdio import HostPipes
from .faults import Fault
from .limits import Limits
from .outbox import Outbox
from .recorder import Recorder, Stopped, unless_stopped
from .routes import list_devices

LISTING_TIMEOUT = 10.0
GOODBYE_TIMEOUT = 0.2


async def _outcome(work: Coroutine[Any, Any, str]) -> Ended:
    try:
        return Ended(await work)
    except Stopped:
        return Ended("stopped")
    except Fault as fault:
        return Ended("failed", fault.problem, str(fault))


async def _list(job: ListDevices, pipes: HostPipes) -> str:
    async for device in list_devices(job.tunneld, LISTING_TIMEOUT):
        pipes.write([device])
    return "finished"


async def _record(job: Record, pipes: HostPipes) -> None:
    limits = Limits(**job.limits)
    outbox = Outbox(math.inf if job.replay else limits.buffer)
    delivery = asyncio.create_task(outbox.deliver(pipes.write, 0 if job.replay else limits.flush_interval))
    recorder = Recorder(job, limits, outbox, pipes.closed)
    ended = await _outcome(recorder.run())
    outbox.close(recorder.diagnostics(), ended)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(recorder.link.close(), GOODBYE_TIMEOUT)
    await delivery


async def _serve() -> None:
    pipes = HostPipes()
    job = pipes.read_job()
    if not isinstance(job, Record | ListDevices):
        return
    if job.usbmux:
        # The library's tunnel takes no address, and would go to the system's daemon.
        os.environ["USBMUXD_SOCKET_ADDRESS"] = job.usbmux
    if isinstance(job, Record):
        await _record(job, pipes)
    else:
        pipes.write([await _outcome(unless_stopped(_list(job, pipes), pipes.closed))])


def main() -> None:
    # The library logs what it also raises, and its messages can quote other apps' data.
    logging.disable()
    # tunneld is asked over HTTP, and is never behind a proxy.
    os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1", "localhost"]))
    # Exiting at once leaves no task or thread, the library's or a plugin's, a chance to hold it up.
    try:
        asyncio.new_event_loop().run_until_complete(_serve())
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
