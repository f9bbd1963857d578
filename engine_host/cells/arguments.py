"""Checks the arguments of the cell API, and answers a mistake as the engine does."""

from __future__ import annotations

import functools
import math
import operator
from array import array
from collections.abc import Callable
from threading import get_ident
from typing import Any, TypeVar, cast

from engine_host.entities.reports import Mismatch, Reports, brief

F = TypeVar("F", bound=Callable[..., Any])

#: Coordinates and ranges stay within this, so that their sums are still finite in 32 bits.
LIMIT = 1e30


def point(value: Any) -> array[float]:
    try:
        x, y, z = value
        values = array("f", (x, y, z))
    except (TypeError, ValueError, OverflowError):
        raise Mismatch(f"expected a sequence of three numbers, not {brief(value)}") from None
    if not math.hypot(*values) <= LIMIT:
        raise Mismatch(f"expected finite numbers within {LIMIT:g}, not {tuple(values)}")
    return values


def angles(value: Any) -> array[float]:
    """A direction. Unlike a position, the engine takes it in floats only."""
    values = point(value)
    if not all(isinstance(each, float) for each in value):
        raise Mismatch("expected three floats (roll, pitch, yaw); write 0.0 for 0")
    return values


def number(value: Any) -> float:
    rounded: float = array("f", (value,))[0]
    if -LIMIT <= rounded <= LIMIT:
        return rounded
    if math.isnan(rounded):
        raise TypeError("expected a number, not nan")
    return math.copysign(LIMIT, rounded)


def integer(value: Any) -> int:
    if not -(2**31) <= operator.index(value) < 2**32:
        raise TypeError("expected an integer of 32 bits")
    return int(value)


def flag(value: Any) -> bool:
    return integer(value) > 0


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {brief(value)}")
    return str.__str__(value)  # Messages cannot carry a subclass.


def anything(value: Any) -> Any:
    return value


def takes(*kinds: Callable[[Any], Any], fails: bool = False) -> Callable[[F], F]:
    """Pass a method's arguments through `kinds`. Its object has `_eh_reports`.

    A wrong count or type logs and returns None, unless the engine `fails` there. A bad point always fails.
    """

    def decorate(method: Any) -> Any:
        name, names = method.__name__.lstrip("_"), method.__code__.co_varnames[1 : len(kinds) + 1]
        counts = range(len(kinds) - len(method.__defaults__ or ()), len(kinds) + 1)

        @functools.wraps(method)
        def checked(self: Any, *args: Any) -> Any:
            reports: Reports = self._eh_reports
            if get_ident() != reports.thread:
                reports.check_thread(name)
            values: list[Any] = []
            fatal = fails
            if len(args) in counts:
                try:
                    for kind, value in zip(kinds, args, strict=False):
                        values.append(kind(value))
                except (Mismatch, TypeError, OverflowError) as error:
                    fault = f"{name}: {names[len(values)]}: {error}"
                    fatal = fails or isinstance(error, Mismatch)
                else:
                    return method(self, *values)
            else:
                optional = "".join(f"[, {each}]" for each in names[counts[0] :])
                fault = (
                    f"{name} takes ({', '.join(names[: counts[0]])}{optional}), not {len(args)} argument(s)"
                )
            if fatal:
                raise reports.failure(fault)
            reports.error(fault)
            return None

        return checked

    return cast("Callable[[F], F]", decorate)
