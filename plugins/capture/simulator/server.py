"""The sockets on which the simulated device listens."""

import asyncio
import contextlib
import functools
import json
import os
import socket
from collections.abc import AsyncIterator

from .connections import Service, serve
from .discovery import discovery_service
from .hub import serve_instruments
from .phone import Phone
from .usbmux import serve_usbmux

LOOPBACK = "127.0.0.1"
MAX_SOCKET_PATH = 100


@contextlib.asynccontextmanager
async def listening(phone: Phone, folder: str) -> AsyncIterator[str]:
    """Serve the device, and give the address of its usbmuxd: a socket in `folder`, where that can be."""
    with contextlib.ExitStack() as stack:

        async def listen_on_loopback(service: Service) -> int:
            server = await asyncio.start_server(functools.partial(serve, service, phone), LOOPBACK, 0)
            stack.callback(server.close)
            return int(server.sockets[0].getsockname()[1])

        if phone.scenario.needs_tunneld:
            # These versions are reached through a tunneld, so the device brings its own.
            discovery = await listen_on_loopback(
                discovery_service(await listen_on_loopback(serve_instruments))
            )
            phone.values["EngineHostTunneld"] = f"{LOOPBACK}:{await listen_on_loopback(_tunneld(discovery))}"

        path = os.path.join(folder, "usbmux")
        if phone.scenario.problem == "no-usbmuxd":
            yield path if _can_listen_at(path) else _deaf_address(stack)
        elif _can_listen_at(path):
            server = await asyncio.start_unix_server(functools.partial(serve, serve_usbmux, phone), path)
            stack.callback(server.close)
            yield path
        else:
            yield f"{LOOPBACK}:{await listen_on_loopback(serve_usbmux)}"


def _can_listen_at(path: str) -> bool:
    # pymobiledevice3 reads an address with a colon as HOST:PORT.
    return (
        hasattr(asyncio, "start_unix_server") and ":" not in path and len(os.fsencode(path)) < MAX_SOCKET_PATH
    )


def _deaf_address(stack: contextlib.ExitStack) -> str:
    """A port that is ours, and refuses connections."""
    held = stack.enter_context(socket.socket())
    held.bind((LOOPBACK, 0))
    return f"{LOOPBACK}:{held.getsockname()[1]}"


def _tunneld(discovery_port: int) -> Service:
    async def service(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        tunnel = {"tunnel-address": LOOPBACK, "tunnel-port": discovery_port, "interface": "simulated"}
        up = phone.plugged and phone.scenario.problem != "no-tunnel"
        body = json.dumps({phone.udid: [tunnel]} if up else {}).encode()
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        await writer.drain()

    return service
