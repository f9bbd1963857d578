"""DTX, the message format of Instruments, as a device speaks it."""

import asyncio
import itertools
import struct
from typing import Any, NamedTuple

from bpylist2 import archiver

MAGIC = 0x1F3D5B79
OK, DATA, CALL, OBJECT, ERROR = range(5)
FRAGMENT_BYTES = 65_504
MAX_REQUEST_BYTES = 1 << 20
MAX_UNSENT_BYTES = 4 << 20

_HEADER = struct.Struct("<IIHHIIIiI")
_BODY = struct.Struct("<IIQ")
_ARCHIVED = 2
_NUMBERS = {3: struct.Struct("<i"), 6: struct.Struct("<q"), 9: struct.Struct("<d")}


class _Instance:
    """An Objective-C object that is archived as its fields."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def encode_archive(self, archive: Any) -> None:
        for key, value in self._fields.items():
            archive.encode(key, value)


def _archived_as(name: str) -> type[_Instance]:
    kind = type(name, (_Instance,), {})
    archiver.ARCHIVE_CLASS_MAP[kind] = name
    return kind


_TapMessage, _Error, _Date = map(_archived_as, ("DTTapMessage", "NSError", "NSDate"))


def tap_message(**plist: Any) -> object:
    return _TapMessage({"DTTapMessagePlist": plist})


def error(text: str) -> object:
    return _Error({"NSDomain": "DTXMessage", "NSCode": 1, "NSUserInfo": {"NSLocalizedDescription": text}})


def date(seconds_since_2001: float) -> object:
    return _Date({"NS.time": seconds_since_2001})


def archive(value: object) -> bytes:
    return bytes(archiver.archive(value))


class Message(NamedTuple):
    identifier: int
    conversation: int
    channel: int
    wants_reply: bool
    selector: str
    arguments: list[Any]


async def read_message(reader: asyncio.StreamReader) -> Message:
    """Read a client's message. Those are small, so they never come in fragments."""
    magic, _, _, count, size, identifier, conversation, channel, flags = _HEADER.unpack(
        await reader.readexactly(_HEADER.size)
    )
    if magic != MAGIC or count != 1 or size > MAX_REQUEST_BYTES:
        raise ValueError("not a DTX request")
    body = await reader.readexactly(size)
    kind, argument_bytes, _ = _BODY.unpack_from(body)
    payload = _BODY.size + argument_bytes
    selector = archiver.unarchive(body[payload:]) if kind == CALL else ""
    arguments = _decode_arguments(body[_BODY.size : payload])
    return Message(identifier, conversation, channel, bool(flags & 1), selector, arguments)


def _decode_arguments(data: bytes) -> list[Any]:
    arguments = []
    offset = 16
    while offset < len(data):
        _, kind = struct.unpack_from("<II", data, offset)
        if kind == _ARCHIVED:
            (size,) = struct.unpack_from("<I", data, offset + 8)
            offset += 12 + size
            arguments.append(archiver.unarchive(data[offset - size : offset]) if size else None)
        else:
            arguments += _NUMBERS[kind].unpack_from(data, offset + 8)
            offset += 8 + _NUMBERS[kind].size
    return arguments


def encode_arguments(*values: object) -> bytes:
    entries = b"".join(struct.pack("<III", 10, _ARCHIVED, len(each)) + each for each in map(archive, values))
    return struct.pack("<QQ", 0x1F0, len(entries)) + entries


def encode_message(
    identifier: int,
    conversation: int,
    channel: int,
    kind: int,
    payload: bytes = b"",
    arguments: bytes = b"",
    wants_reply: bool = False,
) -> bytes:
    body = _BODY.pack(kind, len(arguments), len(arguments) + len(payload)) + arguments + payload

    def header(index: int, count: int, size: int) -> bytes:
        return _HEADER.pack(
            MAGIC, _HEADER.size, index, count, size, identifier, conversation, channel, wants_reply
        )

    if len(body) <= FRAGMENT_BYTES:
        return header(0, 1, len(body)) + body
    parts = [body[start : start + FRAGMENT_BYTES] for start in range(0, len(body), FRAGMENT_BYTES)]
    count = len(parts) + 1
    return header(0, count, len(body)) + b"".join(
        header(index, count, len(part)) + part for index, part in enumerate(parts, 1)
    )


class Peer:
    """The sending half of one connection."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._identifiers = itertools.count(1)

    @property
    def congested(self) -> bool:
        return self._writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES

    def push(
        self, channel: int, kind: int, payload: bytes, arguments: bytes = b"", wants_reply: bool = False
    ) -> None:
        if self.congested:
            return  # A device whose client is not reading loses what it would have sent.
        self._write(
            encode_message(next(self._identifiers), 0, -channel, kind, payload, arguments, wants_reply)
        )

    def reply(self, request: Message, value: object = None) -> None:
        kind = OK if value is None else ERROR if isinstance(value, _Error) else OBJECT
        payload = b"" if value is None else archive(value)
        self._write(encode_message(request.identifier, 1, request.channel, kind, payload))

    def _write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)
