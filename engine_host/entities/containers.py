"""The values of ARRAY and FIXED_DICT types. As in the engine, they are not a list and a dict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from engine_host.entities.reports import Mismatch

if TYPE_CHECKING:
    from engine_host.entities.composites import ArrayType, DictType


class FixedArray:
    __slots__ = ("_items", "_type")

    def __init__(self, kind: ArrayType, items: list[Any]) -> None:
        self._type = kind
        self._items = items

    def _splice(self, where: slice, values: Iterable[Any]) -> bool:
        try:
            self._items[where] = [self._type.item.adopt(value) for value in values]
        except Mismatch as error:
            self._type.reports.error(f"cannot put that in an {self._type.name}: {error}")
            return False
        return True

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __contains__(self, value: object) -> bool:
        return value in self._items

    def __getitem__(self, index: int | slice) -> Any:
        return self._items[index]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            self._splice(index, value)
            return
        try:
            self._items[index] = self._type.item.adopt(value)
        except Mismatch as error:
            raise self._type.reports.failure(f"cannot put that in an {self._type.name}: {error}") from None

    def __delitem__(self, index: int | slice) -> None:
        del self._items[index]

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self._items, *other]

    def __iadd__(self, other: Iterable[Any]) -> FixedArray:
        self.extend(other)
        return self

    def __mul__(self, count: int) -> list[Any]:
        return self._items * count

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._type.reduce(list(self._items))

    def append(self, value: Any) -> bool:
        return self._splice(slice(len(self._items), None), (value,))

    def extend(self, values: Iterable[Any]) -> bool:
        return self._splice(slice(len(self._items), None), values)

    def insert(self, index: int, value: Any) -> bool:
        return self._splice(slice(index, index), (value,))

    def remove(self, value: Any) -> bool:
        self._items.remove(value)
        return True

    def pop(self, index: int = -1) -> Any:
        return self._items.pop(index)

    def clear(self) -> None:
        self._items.clear()

    def count(self, value: Any) -> int:
        return self._items.count(value)

    def index(self, value: Any) -> int:
        return self._items.index(value)


class MapView:
    """The reading half of the engine's dict-like objects. Views are lists, so a loop may change the map."""

    __slots__ = ("_values",)

    def __init__(self, values: dict[Any, Any]) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys())

    def __contains__(self, key: object) -> bool:
        return key in self._values

    has_key = __contains__

    def __getitem__(self, key: Any) -> Any:
        return self._values[key]

    def __repr__(self) -> str:
        return repr(self._values)

    def get(self, key: Any, default: Any = None) -> Any:
        return self._values.get(key, default)

    def keys(self) -> list[Any]:
        return list(self._values)

    def values(self) -> list[Any]:
        return list(self._values.values())

    def items(self) -> list[tuple[Any, Any]]:
        return list(self._values.items())


class FixedDict(MapView):
    __slots__ = ("_type",)

    def __init__(self, kind: DictType, values: dict[str, Any]) -> None:
        self._type = kind
        self._values = values

    def __setitem__(self, key: str, value: Any) -> None:
        kind = self._type
        if key not in kind.keys:
            kind.reports.error(f"{kind.name} has no key {key!r}; its keys are {', '.join(kind.keys)}")
            return
        try:
            self._values[key] = kind.keys[key].adopt(value)
        except Mismatch as error:
            kind.reports.error(f"cannot set {kind.name}[{key!r}]: {error}")

    def __delitem__(self, key: str) -> None:
        self._type.reports.error(f"cannot delete {self._type.name}[{key!r}]: its keys are fixed")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._type.reduce(dict(self._values))

    def update(self, values: Any) -> None:
        for key, value in dict(values).items():
            self[key] = value
