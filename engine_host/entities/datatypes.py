"""The engine's scalar types: what each accepts, its default, and its form in a message.

A value's wire form is made of plain builtins and shares nothing with the value.
"""

from __future__ import annotations

import pickle
import re
from array import array
from collections.abc import Callable
from typing import Any

from engine_host.dispatch.timers import float32
from engine_host.entities.reports import Mismatch, Reports, brief
from engine_host.entities.vectors import VECTORS
from engine_host.project.definitions import INTEGER_RANGES, PICKLED_TYPES, VECTOR_SIZES
from engine_host.project.xml import leading_integer, leading_number

PICKLE_PROTOCOL = 4  # Fixed, because pickles are stored.


class DataType:
    immutable = False  # One default value can serve every entity.
    plain = False  # A wire form needs no decoding.

    def __init__(self, name: str, reports: Reports) -> None:
        self.name = name
        self.reports = reports

    def mismatch(self, value: object, wanted: str = "") -> Mismatch:
        return Mismatch(f"expected {self.name}{wanted and f' ({wanted})'}, got {brief(value)}")

    def adopt(self, value: Any) -> Any:
        """What a property holds once `value` is assigned to it. Raises Mismatch."""
        raise NotImplementedError

    def encode(self, value: Any) -> Any:
        """The wire form. Raises Mismatch."""
        return self.adopt(value)

    def decode(self, wire: Any) -> Any:
        """A new value from `encode`'s result. Raises Mismatch if a script's own code refuses it."""
        return wire

    def default(self, text: str = "") -> Any:
        """A new value from the text of `<Default>`."""
        raise NotImplementedError

    def evaluate(self, text: str, empty: Callable[[], Any]) -> Any:
        """A default that is written as a Python expression."""
        if text:
            try:
                return self.adopt(eval(text, {}))
            except Exception as error:
                self.reports.error(f"the default {text} is no {self.name}, so it is ignored: {error}")
        return empty()


class IntegerType(DataType):
    immutable = plain = True

    def __init__(self, name: str, reports: Reports) -> None:
        super().__init__(name, reports)
        self.low: int = INTEGER_RANGES[name][0]
        self.high: int = INTEGER_RANGES[name][1]

    def adopt(self, value: Any) -> int:
        if isinstance(value, int) and self.low <= value <= self.high:
            return value
        raise self.mismatch(value, f"an int from {self.low} to {self.high}")

    def encode(self, value: Any) -> int:
        if type(value) is int and self.low <= value <= self.high:
            return value
        return int(self.adopt(value))

    def default(self, text: str = "") -> int:
        """Out of range, it wraps as a C cast does: -1 is 255 in a UINT8."""
        return ((leading_integer(text) or 0) - self.low) % (self.high - self.low + 1) + self.low


class FloatType(DataType):
    immutable = plain = True

    def adopt(self, value: Any) -> float:
        if isinstance(value, float):
            return value
        raise self.mismatch(value, "a float; an int is refused")

    def encode(self, value: Any) -> float:
        return (float32 if self.name == "FLOAT" else float)(self.adopt(value))

    def default(self, text: str = "") -> float:
        return self.encode(leading_number(text) or 0.0)


class TextType(DataType):
    immutable = plain = True
    _SURROGATE = re.compile("[\ud800-\udfff]")

    def adopt(self, value: Any) -> str:
        if self.name == "STRING":
            if isinstance(value, str) and value.isascii():
                return value
            raise self.mismatch(value, "a str of ASCII only; UNICODE takes any text")
        if isinstance(value, str) and (value.isascii() or not self._SURROGATE.search(value)):
            return value
        raise self.mismatch(value, "a str that UTF-8 can encode")

    def encode(self, value: Any) -> str:
        return str.__str__(self.adopt(value))  # An exact str, even from a subclass.

    def default(self, text: str = "") -> str:
        return text


class BlobType(DataType):
    immutable = plain = True

    def adopt(self, value: Any) -> Any:
        if isinstance(value, bytes) or type(value).__name__ == "MemoryStream":
            return value
        raise self.mismatch(value, "bytes or a MemoryStream")

    def encode(self, value: Any) -> bytes:
        return bytes(self.adopt(value))

    def default(self, text: str = "") -> bytes:
        return text.encode()


class PickledType(DataType):
    """PYTHON, PY_DICT, PY_LIST and PY_TUPLE. An entity inside one travels as an EntityCall."""

    def __init__(self, name: str, reports: Reports) -> None:
        super().__init__(name, reports)
        self.kind = PICKLED_TYPES[name]

    def adopt(self, value: Any) -> Any:
        if isinstance(value, self.kind):
            return value
        raise self.mismatch(value)

    def encode(self, value: Any) -> bytes:
        self.adopt(value)
        try:
            # Pickle looks script classes up in the component, and a test may be calling from outside it.
            return self.reports.component.call(pickle.dumps, value, PICKLE_PROTOCOL)
        except Exception as error:
            raise Mismatch(f"a {self.name} value must be picklable: {error}") from error

    def decode(self, wire: bytes) -> Any:
        try:
            value = pickle.loads(wire)
        except Exception as error:
            raise Mismatch(f"cannot unpickle a {self.name} value: {error!r}") from error
        return self.adopt(value)

    def default(self, text: str = "") -> Any:
        return self.evaluate(text, type(None) if self.kind is object else self.kind)


class VectorType(DataType):
    def __init__(self, name: str, reports: Reports) -> None:
        super().__init__(name, reports)
        self.size = VECTOR_SIZES[name]
        self.vector = VECTORS[self.size]

    def adopt(self, value: Any) -> Any:
        return self.vector(*self.encode(value))

    def encode(self, value: Any) -> tuple[float, ...]:
        try:
            if len(value) == self.size and not isinstance(value, dict):
                return tuple(array("f", [value[index] for index in range(self.size)]))
        except (TypeError, LookupError, OverflowError):
            pass
        raise self.mismatch(value, f"a sequence of {self.size} numbers")

    def decode(self, wire: tuple[float, ...]) -> Any:
        return self.vector(*wire)

    def default(self, text: str = "") -> Any:
        numbers = [leading_number(part.strip()) or 0.0 for part in text.strip("()[]").split(",")]
        return self.vector(*numbers) if len(numbers) == self.size else self.vector()


SCALARS: dict[str, type[DataType]] = {
    **dict.fromkeys(INTEGER_RANGES, IntegerType),
    **dict.fromkeys(VECTOR_SIZES, VectorType),
    **dict.fromkeys(PICKLED_TYPES, PickledType),
    **dict.fromkeys(("FLOAT", "DOUBLE"), FloatType),
    **dict.fromkeys(("STRING", "UNICODE"), TextType),
    "BLOB": BlobType,
}
