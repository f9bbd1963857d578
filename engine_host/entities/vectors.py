"""The engine's `Math` vectors: mutable sequences of 32-bit floats that compare by identity.

Stored pickles name this module, so it must keep its name.
"""

from __future__ import annotations

import builtins
import math
import operator
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

from engine_host.dispatch.timers import float32


def _axis(index: int) -> Any:
    return property(lambda self: self._values[index], lambda self, value: self.__setitem__(index, value))


class Vector:
    __slots__ = ("_values",)
    _size: ClassVar[int]
    _plain: ClassVar[type[Any]]  # The class of results, which are never live views.

    def __init__(self, *values: Any) -> None:
        self._values = array("f", values) if len(values) == self._size else self._parse(values)

    def _parse(self, values: Sequence[Any]) -> array[float]:
        if len(values) == 1 and hasattr(values[0], "__len__"):
            return self._operand(values[0])
        if len(values) > self._size - 1:
            return array("f", values[: self._size])
        if len(values) > 1:
            raise TypeError(f"a Vector{self._size} takes {self._size} numbers, a sequence of them, or one")
        return array("f", values or (0.0,)) * self._size

    def _operand(self, other: Any) -> array[float]:
        values = other._values[:] if isinstance(other, Vector) else array("f", builtins.list(other))
        if len(values) != self._size:
            raise TypeError(f"expected a sequence of {self._size} numbers, not {len(values)}")
        return values

    def _changed(self) -> None:
        """Runs after each change in place. A live view, such as an entity's position, overrides it."""

    def _new(self, values: Iterable[float]) -> Self:
        vector: Self = object.__new__(self._plain)
        vector._values = array("f", values)
        return vector

    def _become(self, values: Iterable[float]) -> Self:
        self._values[:] = array("f", values)
        self._changed()
        return self

    def _combine(self, operation: Callable[[float, float], float], other: Any) -> Iterable[float]:
        return map(operation, self._values, self._operand(other))

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[float]:
        return iter(self._values)

    def __getitem__(self, index: int) -> float:
        return self._values[operator.index(index)]

    def __setitem__(self, index: int, value: float) -> None:
        self._values[operator.index(index)] = value
        self._changed()

    def __bool__(self) -> bool:
        return any(self._values)

    def __repr__(self) -> str:
        text = f"Vector{self._size}({', '.join(f'{value:f}' for value in self._values)})"
        return f"{text}, ref={str(type(self) is not self._plain).lower()}" if self._size == 3 else text

    def __reduce__(self) -> builtins.tuple[Any, ...]:
        return self._plain, builtins.tuple(self._values)

    def __add__(self, other: Any) -> Self:
        return self._new(self._combine(operator.add, other))

    __radd__ = __add__

    def __sub__(self, other: Any) -> Self:
        return self._new(self._combine(operator.sub, other))

    def __rsub__(self, other: Any) -> Self:
        return self._new(map(operator.sub, self._operand(other), self._values))

    def __mul__(self, factor: float) -> Self:
        factor = float32(factor)
        return self._new([value * factor for value in self._values])

    def __neg__(self) -> Self:
        return self._new(map(operator.neg, self._values))

    def __pos__(self) -> Self:
        return self._new(self._values)

    def __iadd__(self, other: Any) -> Self:
        return self._become(self._combine(operator.add, other))

    def __isub__(self, other: Any) -> Self:
        return self._become(self._combine(operator.sub, other))

    def __imul__(self, factor: float) -> Self:
        return self._become(self * factor)

    x = _axis(0)
    y = _axis(1)

    @property
    def length(self) -> float:
        return float32(math.hypot(*self._values))

    @property
    def lengthSquared(self) -> float:
        return self.dot(self)

    def dot(self, other: Any) -> float:
        return float32(sum(self._combine(operator.mul, other)))

    def distTo(self, other: Any) -> float:
        return float32(math.dist(self._values, self._operand(other)))

    def distSqrTo(self, other: Any) -> float:
        return self.__sub__(other).lengthSquared

    def scale(self, factor: float) -> Self:
        return self * factor

    def normalise(self) -> None:
        if length := self.length:
            self._become([value / length for value in self._values])

    def set(self, *values: Any) -> None:
        self._become(self._parse(values))

    def list(self) -> builtins.list[float]:
        return self._values.tolist()

    def tuple(self) -> builtins.tuple[float, ...]:
        return builtins.tuple(self._values)


class Vector2(Vector):
    __slots__ = ()
    _size = 2

    def cross2D(self, other: Any) -> float:
        (x, y), (other_x, other_y) = self._values, self._operand(other)
        return float32(x * other_y - y * other_x)


class Vector3(Vector):
    """Y is up, so "flat" means on X and Z."""

    __slots__ = ()
    _size = 3
    z = _axis(2)

    def cross2D(self, other: Any) -> float:
        (x, _, z), (other_x, _, other_z) = self._values, self._operand(other)
        return float32(x * other_z - z * other_x)

    def flatDistSqrTo(self, other: Any) -> float:
        x, _, z = self._combine(operator.sub, other)
        return float32(x * x + z * z)

    def flatDistTo(self, other: Any) -> float:
        return float32(math.sqrt(self.flatDistSqrTo(other)))


class Vector4(Vector):
    __slots__ = ()
    _size = 4
    z = _axis(2)
    w = _axis(3)


VECTORS: dict[int, type[Vector]] = {2: Vector2, 3: Vector3, 4: Vector4}
for _class in VECTORS.values():
    _class._plain = _class
