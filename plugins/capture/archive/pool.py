"""Reader processes. Reading in a thread would hold the interpreter, and the tick, 5 ms at a time."""

from __future__ import annotations

import asyncio
import json
import sys
from typing import TYPE_CHECKING

from engine_host import HostError

from ...sessions import errors
from ..children import Child
from ..samples import Json

if TYPE_CHECKING:
    from engine_host import Host

# More than one, so that a long export does not hold up the dashboards.
MAX_READERS = 3
IDLE_SECONDS = 60.0


class ReaderPool:
    """A request is a line of JSON. A reply is a line, of `ok` or an error's class and a size, then a body."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = asyncio.Semaphore(MAX_READERS)
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._tasks: set[asyncio.Task[object]] = set()

    async def ask(self, name: str, arguments: Json) -> bytes:
        request = json.dumps([name, arguments]).encode() + b"\n"
        await self._slots.acquire()
        # A caller that gives up must not leave half a reply in the pipe.
        exchange = asyncio.create_task(self._exchange(request))
        self._hold(exchange)
        exchange.add_done_callback(lambda _: self._slots.release())
        status, body = await asyncio.shield(exchange)
        if status != "ok":
            raise getattr(errors, status, HostError)(body.decode(errors="replace"))
        return body

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for reader in list(self._idle):
            self._retire(reader)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _exchange(self, request: bytes) -> tuple[str, bytes]:
        if reused := bool(self._idle):
            reader, retirement = self._idle.popitem()
            retirement.cancel()
        else:
            reader = await Child.start([sys.executable, "-P", "-m", __package__, str(self._host.data_root)])
        try:
            reader.write(request)
            status, size = (await reader.output.readuntil()).decode().split()
            body = await reader.output.readexactly(int(size))
        except asyncio.IncompleteReadError:
            cause = await reader.close(1)
            if reused:  # It may have died while it was idle.
                return await self._exchange(request)
            return "HostError", f"the process that reads sessions ended: {cause}".encode()
        except BaseException:
            await reader.close(0)
            raise
        self._idle[reader] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, reader)
        return status, body

    def _retire(self, reader: Child) -> None:
        self._idle.pop(reader).cancel()
        self._hold(asyncio.create_task(reader.close(1)))

    def _hold(self, task: asyncio.Task[object]) -> None:
        release = self._host.dispatcher.hold(paced=True)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: release())
