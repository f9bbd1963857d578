"""Remote Service Discovery, by which iOS 17 and later list the services inside a tunnel."""

import asyncio
import struct
from collections.abc import Mapping
from typing import Any

from .connections import Service
from .phone import Phone

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _SETTINGS = 0, 4
_MAX_FRAME_BYTES = 1 << 14


def _http2_frame(kind: int, stream: int, body: bytes = b"") -> bytes:
    return len(body).to_bytes(3, "big") + struct.pack(">BBI", kind, 0, stream) + body


def _padded(text: str) -> bytes:
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 4)


def _xpc(value: str | Mapping[str, Any]) -> bytes:
    if isinstance(value, str):
        return struct.pack("<II", 0x9000, len(value.encode()) + 1) + _padded(value)
    entries = b"".join(_padded(key) + _xpc(item) for key, item in value.items())
    return struct.pack("<III", 0xF000, len(entries) + 4, len(value)) + entries


def discovery_service(instruments_port: int) -> Service:
    async def service(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if await reader.readexactly(len(_PREFACE)) != _PREFACE:
            return
        writer.write(_http2_frame(_SETTINGS, 0))
        mounted = phone.scenario.problem != "image-not-mounted"
        peer = {
            "Properties": {
                "UniqueDeviceID": phone.udid,
                "ProductType": phone.values["ProductType"],
                "OSVersion": phone.scenario.ios,
            },
            "Services": {"com.apple.instruments.dtservicehub": {"Port": str(instruments_port)}}
            if mounted
            else {},
        }
        while (size := int.from_bytes((await reader.readexactly(9))[:3], "big")) <= _MAX_FRAME_BYTES:
            if b"Handshake" in await reader.readexactly(size):
                payload = struct.pack("<II", 0x42133742, 5) + _xpc(peer)
                wrapper = struct.pack("<IIQQ", 0x29B00B92, 0x101, len(payload), 0)
                writer.write(_http2_frame(_DATA, 1, wrapper + payload))
                await writer.drain()

    return service
