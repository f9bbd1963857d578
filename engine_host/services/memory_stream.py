"""`KBEngine.MemoryStream`: typed values in the engine's little-endian wire format.

Stored pickles name this module, so it must keep its name.
"""

from __future__ import annotations

import builtins
import ctypes
import pickle
import sys
from typing import Any

from engine_host.project.definitions import PICKLED_TYPES
from engine_host.services.numbers import NUMBERS

_LENGTH = "UINT32"
_PICKLE_PROTOCOL = 2  # What the engine writes.


def _complain(text: str) -> None:
    """A stream belongs to no component, but standard error leads to the log of the one that is running."""
    caller = sys._getframe(2)
    print(f"{caller.f_code.co_filename}:{caller.f_lineno}: MemoryStream.{text}", file=sys.stderr)


def _raw(value: object) -> bytes:
    if not isinstance(value, bytes | MemoryStream):
        raise TypeError(f"expected bytes or a MemoryStream, not {type(value).__name__}")
    return value if isinstance(value, bytes) else builtins.bytes(value._data[value._read : value._written])


def _encode(type_name: str, value: Any) -> bytes:
    if type_name in NUMBERS:
        return bytes(NUMBERS[type_name](value))
    if type_name == "STRING":
        return str.encode(value).partition(b"\0")[0] + b"\0"
    if type_name == "UNICODE":
        blob = str.encode(value)
    elif type_name == "BLOB":
        blob = _raw(value)
    elif type_name in PICKLED_TYPES:
        blob = pickle.dumps(value, _PICKLE_PROTOCOL)
    else:
        raise TypeError("a stream has no such type")
    return _encode(_LENGTH, len(blob)) + blob


class MemoryStream:
    __slots__ = ("_data", "_read", "_written")

    def __init__(self) -> None:
        self._data = bytearray()
        self._read = self._written = 0

    def __len__(self) -> int:
        return len(self._data)

    def __bytes__(self) -> builtins.bytes:
        return builtins.bytes(self._data)

    def __repr__(self) -> str:
        return repr(self.bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryStream, (), (self.bytes(), self._read, self._written)

    def __setstate__(self, state: tuple[builtins.bytes, int, int]) -> None:
        self._data[:], self._read, self._written = state

    def bytes(self) -> builtins.bytes:
        """All that was written, read or not."""
        return self.__bytes__()

    def _write(self, data: builtins.bytes) -> None:
        self._data.extend(builtins.bytes(max(0, self._written - len(self._data))))
        self._data[self._written : self._written + len(data)] = data
        self._written += len(data)

    def append(self, typeName: str, value: Any, /) -> None:
        try:
            self._write(_encode(typeName, value))
        except Exception as error:  # Pickling runs the value's own code.
            _complain(f"append({typeName!r}): {error}")

    def fill(self, data: builtins.bytes | MemoryStream, /) -> None:
        try:
            self._write(_raw(data))
        except TypeError as error:
            _complain(f"fill: {error}")

    def _take(self, size: int) -> builtins.bytes:
        if self._read + size > min(self._written, len(self._data)):
            raise EOFError("the stream is too short")
        self._read += size
        return builtins.bytes(self._data[self._read - size : self._read])

    def _decode(self, type_name: str) -> Any:
        if kind := NUMBERS.get(type_name):
            return kind.from_buffer_copy(self._take(ctypes.sizeof(kind))).value
        if type_name == "STRING":
            end = self._data.find(0, self._read, self._written)
            return self._take((len(self._data) if end < 0 else end) + 1 - self._read)[:-1].decode()
        if type_name not in ("UNICODE", "BLOB", *PICKLED_TYPES):
            raise TypeError("a stream has no such type")
        blob = self._take(self._decode(_LENGTH))
        if type_name in PICKLED_TYPES:
            return pickle.loads(blob)
        return blob if type_name == "BLOB" else blob.decode()

    def pop(self, typeName: str, /) -> Any:
        try:
            return self._decode(typeName)
        except Exception as error:
            _complain(f"pop({typeName!r}): {error}")
            return None

    def rpos(self, position: int | None = None, /) -> int | None:
        if position is None:
            return self._read
        self._read = max(0, NUMBERS["INT32"](position).value)
        return None

    def wpos(self, position: int | None = None, /) -> int | None:
        if position is None:
            return self._written
        self._written = max(0, NUMBERS["INT32"](position).value)
        return None
