"""Reads a FrameLifetime row. Its layout is unconfirmed on hardware, so everything goes by name."""

import functools
import re
from typing import Any

from pymobiledevice3.services.dvt.instruments.activity_trace_tap import (
    FORMAT_SPECIFIER,
    decode_message_arguments,
)

_NAME = re.compile(r"\bname=([^,}\s]+)")
_TIME = re.compile(r"signpost\.description:(begin|end)_time")


def number(column: bytes | None) -> int:
    return int.from_bytes(column[:8], "little") if column else 0


@functools.lru_cache(maxsize=64)
def _names(format_string: str, count: int) -> tuple[str, ...]:
    conversions = [match[0] for match in FORMAT_SPECIFIER.finditer(format_string) if match[0] != "%%"]
    if count < len(conversions):
        # Newer systems send no item for the interval's own times.
        conversions = [each for each in conversions if not _TIME.search(each)]
    if count != len(conversions):
        return ()  # Pairing them up would be a guess.
    return tuple(match[1] if (match := _NAME.search(each)) else "" for each in conversions)


def argument(row: Any, name: str) -> int:
    """The row's integer argument of that name, or 0 if it has none."""
    items = decode_message_arguments(row.message)
    names = _names(row.format_string or "", len(items))
    value = items[names.index(name)]["value"] if name in names else 0
    return value if isinstance(value, int) else 0
