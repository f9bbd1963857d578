"""A child process that lives for as long as its standard input is open."""

from __future__ import annotations

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

from . import protocol

# Small enough to decode well within the pump's millisecond.
CHUNK_BYTES = 16 * 1024
KEPT_ERROR_BYTES = 4096

# In a group of its own, a child is not hit by the terminal's Ctrl-C before it has been drained.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._input = process.stdin
        self.output = process.stdout
        self._process = process
        self._errors = asyncio.create_task(_tail(process.stderr))

    @classmethod
    async def start(cls, command: Sequence[str]) -> Self:
        pipe = subprocess.PIPE
        return cls(
            await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe, **_OWN_GROUP)
        )

    def send(self, job: protocol.Job) -> None:
        self.write(protocol.encode([job]))

    def write(self, data: bytes) -> None:
        # A child that has died is found by the end of its output, which also gives the cause.
        if not self._input.is_closing():
            self._input.write(data)

    async def messages(self) -> AsyncIterator[protocol.Message]:
        decoder = protocol.Decoder()
        while chunk := await self.output.read(CHUNK_BYTES):
            for message in decoder.feed(chunk):
                yield message

    def ask_to_stop(self) -> None:
        self._input.close()

    def kill(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()

    async def close(self, patience: float) -> str:
        """End the child, by force after `patience` seconds, and say how it ended."""
        self.ask_to_stop()
        try:
            async with asyncio.timeout(patience):
                await self._exit()
        except TimeoutError:
            pass
        finally:
            self.kill()
        status = await self._exit()
        last_words = (await self._errors).strip().rpartition("\n")[2]
        how = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        return f"{last_words} ({how})" if last_words else how

    async def _exit(self) -> int:
        while await self.output.read(CHUNK_BYTES):
            pass
        return await self._process.wait()


async def _tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(CHUNK_BYTES):
        tail = (tail + chunk)[-KEPT_ERROR_BYTES:]
    return tail.decode(errors="replace")
