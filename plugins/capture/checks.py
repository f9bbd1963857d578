"""Checks on values that come from scripts, requests and command lines."""

from __future__ import annotations

import reprlib

from ..sessions.errors import BadRequest

MAX_TEXT = 1000


def text(name: str, value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= MAX_TEXT:
        raise BadRequest(f"{name} must be text of 1 to {MAX_TEXT} characters, not {reprlib.repr(value)}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadRequest(f"{name} is not valid Unicode: {reprlib.repr(value)}") from None
    return value


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def number(name: str, value: object, low: float = 0, high: float = 1e15) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise BadRequest(
            f"{name} must be a number from {low:,.10g} to {high:,.10g}, not {reprlib.repr(value)}"
        )
    return float(value)


def count(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise BadRequest(f"{name} must be a whole number from {low} to {high}, not {reprlib.repr(value)}")
    return value
