"""Serving a connection to the simulated device."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from .phone import Phone

Service = Callable[[Phone, asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


async def serve(
    service: Service, phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Run a service until its client leaves or the cable is pulled."""
    phone.cables.add(writer)
    try:
        # Like a phone, it hangs up on a client that it cannot understand, and goes on serving the rest.
        with contextlib.suppress(Exception, asyncio.CancelledError):
            await service(phone, reader, writer)
    finally:
        phone.cables.discard(writer)
        writer.close()
