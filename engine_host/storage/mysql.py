"""The parts of MySQL's dialect that SQLite would misread, and the functions of it that scripts use most."""

from __future__ import annotations

import hashlib
import random
import re
import sqlite3
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+")"""
    r"""|(?P<unclosed>['"])"""
    r"|`[^`]*+`?|--[^\n]*+|/\*.*?(?:\*/|\Z)"
    r"|(?P<numbered>\bauto_increment\b)",
    re.DOTALL | re.IGNORECASE,
)
_ESCAPE = {quote: re.compile(rf"\\(.)|{quote}({quote})", re.DOTALL) for quote in "'\""}
# Any other escaped character stands for itself.
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": r"\%", "_": r"\_"}


def _rewrite(token: re.Match[str]) -> str:
    if token.lastgroup == "unclosed":
        raise ValueError("a string has no closing quote; as in MySQL, a backslash escapes the next character")
    if token.lastgroup == "numbered":
        # SQLite can take it for part of the type's name, and then leaves every id NULL.
        raise ValueError("AUTO_INCREMENT is MySQL's; SQLite numbers a column declared INTEGER PRIMARY KEY")
    written = token.group()
    if token.lastgroup != "text":
        return written
    text = _ESCAPE[written[0]].sub(lambda found: found[2] or _ESCAPED.get(found[1], found[1]), written[1:-1])
    if "\0" in text:
        return f"CAST(x'{text.encode().hex()}' AS TEXT)"
    return "'" + text.replace("'", "''") + "'"


def for_sqlite(sql: str) -> str:
    """Read strings as MySQL does. Scripts escape players' text for it, and SQLite would end such a string
    at its first `\\'`. Raises ValueError."""
    return _TOKEN.sub(_rewrite, sql)


def as_result(value: Any) -> bytes | None:
    return value if value is None or isinstance(value, bytes) else str(value).encode()


def _local_time(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _seconds(moment: str | None = None) -> int:
    return int(time.time() if moment is None else datetime.fromisoformat(moment).timestamp())


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "now": lambda: _local_time(),
    "curdate": lambda: _local_time()[:10],
    "from_unixtime": _local_time,
    "unix_timestamp": _seconds,
    "rand": random.Random().random,
    "md5": lambda value: hashlib.md5(as_result(value) or b"", usedforsecurity=False).hexdigest(),
    "concat": lambda *values: b"".join(as_result(each) or b"" for each in values).decode(),
    "greatest": max,
    "least": min,
}


def add_functions(connection: sqlite3.Connection) -> None:
    """Each gives NULL if an argument is NULL."""
    for name, function in _FUNCTIONS.items():
        connection.create_function(name, -1, lambda *args, run=function: None if None in args else run(*args))
