"""The tunnel of iOS 17.4 and later: IPv6 packets over one connection, and just enough TCP.

The connection beneath loses nothing, so there is no retransmission.
"""

import asyncio
import contextlib
import ipaddress
import json
import socket
import struct
from collections.abc import Mapping

from .connections import Service, serve
from .discovery import discovery_service
from .hub import serve_instruments
from .phone import Phone

DEVICE, CLIENT = ipaddress.IPv6Address("fd5e:51::1"), ipaddress.IPv6Address("fd5e:51::2")
DISCOVERY_PORT, INSTRUMENTS_PORT = 58783, 50001
PORTS: Mapping[int, Service] = {
    DISCOVERY_PORT: discovery_service(INSTRUMENTS_PORT),
    INSTRUMENTS_PORT: serve_instruments,
}
MTU = 16000
SEGMENT_BYTES = MTU - 100
MAX_IN_FLIGHT = 60_000
MAX_STREAMS = 64
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
TCP = 6
_TCP_HEADER = struct.Struct(">HHIIBBHHH")
_WRAP = 1 << 32
# A maximum segment size, and a window scale, without which the client's stack fails silently.
_OPTIONS = struct.pack(">BBHBBBB", 2, 4, SEGMENT_BYTES, 1, 3, 3, 4)


def _checksum(data: bytes) -> int:
    # Summing 16-bit words with end-around carry is taking the whole number modulo 0xFFFF.
    return -int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF


def _window_scale(options: bytes) -> int:
    while len(options) >= 3 and options[0]:
        if options[0] == 3:
            return min(options[2], 14)
        options = options[1 if options[0] == 1 else max(2, options[1]) :]
    return 0


class Stream:
    """One TCP connection, joined to its service by a socket pair."""

    def __init__(self, wire: asyncio.StreamWriter, ports: tuple[int, int], received: int, scale: int) -> None:
        self._wire = wire
        self._ports = ports
        self._received = received
        self._scale = scale
        self._sent = self._acknowledged = self._window = 0
        self._progress = asyncio.Event()
        self._service: asyncio.StreamWriter | None = None

    def send(self, flags: int, data: bytes = b"", options: bytes = b"") -> None:
        words = 5 + len(options) // 4
        fields = (*self._ports, self._sent % _WRAP, self._received % _WRAP, words << 4, flags, 0xFFFF)
        body = options + data
        size = _TCP_HEADER.size + len(body)
        addresses = DEVICE.packed + CLIENT.packed
        checksum = _checksum(
            addresses + struct.pack(">II", size, TCP) + _TCP_HEADER.pack(*fields, 0, 0) + body
        )
        header = struct.pack(">IHBB", 6 << 28, size, TCP, 64) + addresses
        self._wire.write(header + _TCP_HEADER.pack(*fields, checksum, 0) + body)
        self._sent += len(data) + bool(flags & (SYN | FIN))

    def receive(self, sequence: int, acknowledged: int, flags: int, window: int, data: bytes) -> None:
        if self._service is None:
            return
        if flags & ACK:
            self._acknowledged = self._sent - (self._sent - acknowledged) % _WRAP
            self._window = min(window << self._scale, MAX_IN_FLIGHT)
            self._progress.set()
        if sequence == self._received % _WRAP:
            self._received += len(data) + (flags & FIN)
            self._service.write(data)
        if data or flags & FIN:
            self.send(ACK)
        if flags & (FIN | RST):
            self._window = _WRAP  # No one is reading any more, so nothing need wait.
            self._service.close()

    async def run(self, phone: Phone, service: Service) -> None:
        ours, theirs = socket.socketpair()
        reader, self._service = await asyncio.open_connection(sock=ours)
        serving = asyncio.create_task(serve(service, phone, *await asyncio.open_connection(sock=theirs)))
        try:
            self.send(SYN | ACK, options=_OPTIONS)
            with contextlib.suppress(OSError):
                while data := await reader.read(SEGMENT_BYTES):
                    while self._sent + len(data) - self._acknowledged > self._window:
                        self._progress.clear()
                        await self._progress.wait()
                    self.send(ACK | PSH, data)
            self.send(ACK | FIN)
        finally:
            self._service.close()
            serving.cancel()


async def serve_tunnel(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    magic, size = struct.unpack(">8sH", await reader.readexactly(10))
    if magic != b"CDTunnel":
        return
    await reader.readexactly(size)
    answer = {
        "serverAddress": str(DEVICE),
        "serverRSDPort": DISCOVERY_PORT,
        "clientParameters": {"address": str(CLIENT), "mtu": MTU},
    }
    body = json.dumps(answer).encode()
    writer.write(magic + struct.pack(">H", len(body)) + body)
    streams: dict[tuple[int, int], tuple[Stream, asyncio.Task[None]]] = {}
    try:
        while True:
            size, protocol = struct.unpack_from(">HB", await reader.readexactly(40), 4)
            segment = await reader.readexactly(size)
            if protocol != TCP:
                continue
            source, port, sequence, acknowledged, words, flags, window, _, _ = _TCP_HEADER.unpack_from(
                segment
            )
            start = (words >> 4) * 4
            if (port, source) in streams:
                streams[port, source][0].receive(sequence, acknowledged, flags, window, segment[start:])
            elif flags & SYN:
                streams = {key: each for key, each in streams.items() if not each[1].done()}
                stream = Stream(writer, (port, source), sequence + 1, _window_scale(segment[20:start]))
                if port in PORTS and len(streams) < MAX_STREAMS:
                    streams[port, source] = stream, asyncio.create_task(stream.run(phone, PORTS[port]))
                else:
                    stream.send(RST | ACK)
    finally:
        for _, task in streams.values():
            task.cancel()
