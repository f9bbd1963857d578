"""A child process's end of its pipes to the host."""

import asyncio
import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterable

from .protocol import Decoder, Message, encode

# How long a child may outlive its input, even if its event loop is stuck.
EXIT_DEADLINE = 10.0


class HostPipes:
    """Threads do the waiting, since an event loop cannot watch inherited pipes on Windows."""

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.fdopen(os.dup(1), "wb")
        # Nothing else may touch the pipes: a stray print would corrupt the stream, and on Windows a
        # library that looks at its standard input blocks for as long as a thread is reading that.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.closed = asyncio.Event()

    def read_job(self) -> Message | None:
        """Wait for the job; None if the host left first. From then on, `closed` tells of its leaving."""
        decoder = Decoder()
        while data := os.read(self._input, 1 << 16):
            for job in decoder.feed(data):
                loop = asyncio.get_running_loop()
                threading.Thread(target=self._watch, args=[loop], daemon=True).start()
                # A service manager sends this to every process of the host at once. The host's own stop
                # then drains its children in order, and they follow a host that has died in any case.
                signal.signal(signal.SIGTERM, lambda *_: None)
                return job
        return None

    def write(self, messages: Iterable[Message]) -> None:
        """Blocks while the host is not reading. What a dead host cannot take is discarded."""
        with contextlib.suppress(OSError):
            self._output.write(encode(messages))
            self._output.flush()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(OSError):
            while os.read(self._input, 1 << 16):
                pass
        with contextlib.suppress(RuntimeError):  # The loop has already finished.
            loop.call_soon_threadsafe(self.closed.set)
        time.sleep(EXIT_DEADLINE)
        os._exit(1)
