"""The ActivityTrace stream: a program for a stack machine, in little-endian 16-bit words."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

DEFINE_TABLE, END_ROW, RESET, COPY, NULL, LIST = 0x01, 0x02, 0x64, 0x65, 0x68, 0x69

_ORIGIN = ("time", "process", "thread")
_TEXT = ("format-string", "backtrace", "subsystem", "category", "sender-image-path", "message")
_ARGUMENT = ("format-string", "subsystem", "category", "name", "value")
TABLES = {
    "os-log": (*_ORIGIN, "message-type", *_TEXT),
    "os-log-arg": (*_ORIGIN, *_ARGUMENT),
    "os-signpost": (*_ORIGIN, "event-type", *_TEXT, "scope", "identifier", "name"),
    "os-signpost-arg": (*_ORIGIN, *_ARGUMENT, "identifier", "signpost-name"),
}
# A real stream leaves exactly these on the stack, Apple's placeholder first.
_CONSTANTS = "TODO Default Debug Info Error Fault Begin Event End Thread Process System"


class Hole(NamedTuple):
    """A number that differs from row to row."""

    name: str


Value = str | int | Hole | Sequence["Value"] | None


def operation(opcode: int, operand: int = 0) -> bytes:
    return bytes((operand, opcode))


def push(value: bytes) -> bytes:
    """Cut the value's bits into groups of 14, without trailing zero groups; the last is marked."""
    count = max(1, -(-len(value) * 8 // 14))
    bits = int.from_bytes(value, "big") << (count * 14 - len(value) * 8)
    while count > 1 and not bits & 0x3FFF:
        bits >>= 14
        count -= 1
    words = [0x8000 | (bits >> shift) & 0x3FFF for shift in range(count * 14 - 14, -1, -14)]
    words[-1] |= 0xC000
    return struct.pack(f"<{count}H", *words)


def push_number(number: int) -> bytes:
    return push(number.to_bytes(8, "little"))


def _push_text(text: str) -> bytes:
    return push(text.encode() + b"\0")


def opening() -> bytes:
    code = operation(RESET, 1)
    for number, (name, columns) in enumerate(TABLES.items()):
        code += operation(NULL) * 2 + _push_text(name) + b"".join(map(_push_text, columns))
        code += operation(LIST, len(columns)) + operation(DEFINE_TABLE, number)
    return code + b"".join(map(_push_text, _CONSTANTS.split()))


def compile_records(
    records: Sequence[Sequence[tuple[str, Mapping[str, Value]]]],
) -> tuple[bytes, list[bytes]]:
    """Return a stream's opening, and for each record (some rows) a `%` template keyed by its holes.

    Like a device, the opening leaves every string on the stack, and rows copy them from there.
    """
    strings = _CONSTANTS.split()
    fixed = len(strings)

    def intern(value: Value) -> None:
        if isinstance(value, str):
            if value not in strings:
                strings.append(value)
        elif isinstance(value, list):
            for item in value:
                intern(item)

    def emit(value: Value, depth: int) -> bytes:
        if isinstance(value, Hole):
            return b"%%(%b)b" % value.name.encode()
        if isinstance(value, list):
            items = b"".join(emit(item, depth + index) for index, item in enumerate(value))
            return items + operation(LIST, len(value))
        if isinstance(value, str):
            code = operation(COPY, depth - 1 - strings.index(value))
        else:
            code = push_number(value) if isinstance(value, int) else operation(NULL)
        return code.replace(b"%", b"%%")

    def row(table: str, values: Mapping[str, Value]) -> bytes:
        columns = enumerate(TABLES[table], len(strings))
        code = b"".join(emit(values.get(column), depth) for depth, column in columns)
        return code + operation(END_ROW, list(TABLES).index(table))

    intern([list(values.values()) for record in records for _, values in record])
    start = opening() + b"".join(map(_push_text, strings[fixed:]))
    return start, [b"".join(row(*each) for each in record) for record in records]
