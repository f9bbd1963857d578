"""Between a value's wire form and what a column holds.

Numbers, text and bytes are stored as themselves, so that raw SQL can use them. Vectors and containers are
JSON with their keys named, so that they can still be read after their type has changed.
"""

from __future__ import annotations

import base64
import json
import pickle
from collections.abc import Callable
from typing import Any

from engine_host.dispatch.timers import float32
from engine_host.project.definitions import (
    INTEGER_RANGES,
    PICKLED_TYPES,
    VECTOR_SIZES,
    ArraySpec,
    DictSpec,
    TypeSpec,
)

JSON, PICKLE = "JSON TEXT", "PICKLE BLOB"
_SQL_TYPES = {
    **dict.fromkeys(INTEGER_RANGES, "INTEGER"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "REAL"),
    **dict.fromkeys(("STRING", "UNICODE"), "TEXT"),
    **dict.fromkeys(PICKLED_TYPES, PICKLE),
    "BLOB": "BLOB",
    "ENTITYCALL": "",  # An entity's id means nothing after a restart.
}
# Never into PICKLE: bytes that a player chose must not come to be unpickled.
CONVERTIBLE = ({"INTEGER", "REAL", "TEXT"}, {"TEXT", "BLOB"})
_TAGS = {"BLOB": "$blob", PICKLE: "$pickle"}
_MAX_INTEGER = 2**63 - 1


def sql_type(spec: TypeSpec) -> str:
    """The declared type of a column, or "" if nothing is stored."""
    return _SQL_TYPES.get(spec.name, JSON)


def column_writer(spec: TypeSpec) -> Callable[[Any], Any] | None:
    """What turns a wire form into a column's value; None if they are the same."""
    kind = sql_type(spec)
    if kind == JSON:
        return lambda wire: json.dumps(_to_json(spec, wire), ensure_ascii=False, separators=(",", ":"))
    if kind == "REAL" or spec.name == "UINT64":
        # SQLite would make NULL of a NaN, and round an integer past 63 bits.
        return lambda n: repr(n).encode() if n != n or (type(n) is int and n > _MAX_INTEGER) else n
    return None


def _to_json(spec: TypeSpec, wire: Any) -> Any:
    if isinstance(spec, ArraySpec):
        return [_to_json(spec.item, item) for item in wire]
    if isinstance(spec, DictSpec):
        pairs = zip(spec.keys, wire, strict=True)
        return {key.name: _to_json(key.type, item) for key, item in pairs if key.persistent}
    kind = sql_type(spec)
    if kind in _TAGS:
        return {_TAGS[kind]: base64.b64encode(wire).decode()}
    return wire if kind else None


def _empty(spec: TypeSpec) -> Any:
    if isinstance(spec, ArraySpec):
        return []
    if isinstance(spec, DictSpec):
        return [_empty(key.type) for key in spec.keys]
    if spec.name in PICKLED_TYPES:
        return pickle.dumps(None if spec.name == "PYTHON" else PICKLED_TYPES[spec.name]())
    if spec.name in VECTOR_SIZES:
        return (0.0,) * VECTOR_SIZES[spec.name]
    return {"INTEGER": 0, "REAL": 0.0, "TEXT": "", "BLOB": b""}.get(sql_type(spec))


class Reading:
    """One stored value, read as `spec`. `wire` is None if nothing fits; `lossy` if any of it does not."""

    def __init__(self, spec: TypeSpec, stored: Any) -> None:
        self.lossy = False
        self.wire: Any = None
        kind = sql_type(spec)
        try:
            if kind == PICKLE:
                self.wire = _expect(bytes, stored)
            else:
                self.wire = self._read(spec, json.loads(stored) if kind == JSON else stored)
        except (ValueError, TypeError, OverflowError, RecursionError):
            self.lossy = True

    def _or_empty(self, spec: TypeSpec, value: Any) -> Any:
        try:
            return self._read(spec, value)
        except (ValueError, TypeError, OverflowError):
            self.lossy = True
            return _empty(spec)

    def _read(self, spec: TypeSpec, value: Any) -> Any:
        if isinstance(spec, ArraySpec):
            return [self._or_empty(spec.item, item) for item in _expect(list, value)]
        if isinstance(spec, DictSpec):
            kept = {key.name for key in spec.keys if key.persistent}.intersection(_expect(dict, value))
            self.lossy |= len(kept) < len(value)
            return [
                self._or_empty(k.type, value[k.name]) if k.name in kept else _empty(k.type) for k in spec.keys
            ]
        if spec.name in VECTOR_SIZES:
            if len(_expect(list, value)) != VECTOR_SIZES[spec.name]:
                raise ValueError
            return tuple(map(float, value))
        kind = sql_type(spec)
        if kind == PICKLE:
            return base64.b64decode(_expect(dict, value).get("$pickle"))
        if isinstance(value, dict):
            value = base64.b64decode(value.get("$blob"))  # type: ignore[arg-type]
        return self._scalar(spec.name, kind, value) if kind else _expect(type(None), value)

    def _scalar(self, name: str, kind: str, value: Any) -> Any:
        if kind == "BLOB":
            return value.encode() if isinstance(value, str) else _expect(bytes, value)
        if kind == "TEXT":
            text = value.decode() if isinstance(value, bytes) else str(_expect((str, int, float), value))
            text.encode("ascii" if name == "STRING" else "utf-8")
            return text
        if kind == "REAL":
            number = float32(float(value)) if name == "FLOAT" else float(value)
            self.lossy |= number == number and not isinstance(value, str | bytes) and number != value
            return number
        low, high = INTEGER_RANGES[name]
        if not low <= int(value) <= high or (isinstance(value, float) and not value.is_integer()):
            raise ValueError
        return int(value)


def _expect(kind: type | tuple[type, ...], value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value
