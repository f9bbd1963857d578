"""What a check reports, and the comment that silences it."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Literal, NamedTuple

from engine_host.errors import HostError

Code = Literal[
    "async-callback",
    "asyncio-off",
    "bad-definition",
    "bad-plugin",
    "bad-script",
    "bad-setting",
    "blocking-call",
    "busy-loop",
    "callback-signature",
    "dropped-task",
    "entity-in-thread",
    "misspelt-setting",
    "never-awaited",
    "no-running-loop",
    "script-mismatch",
    "session-per-request",
    "stale-entity",
    "unknown-type",
]

_OPT_OUT = re.compile(rb"(?:#|<!--)\s*engine-host:\s*ignore\b\s*(?:\[([^\]]*)\]?)?", re.IGNORECASE)


class Finding(NamedTuple):
    path: Path
    line: int
    code: Code
    message: str

    @classmethod
    def from_error(cls, error: HostError, code: Code, otherwise_at: Path) -> Finding:
        return cls(Path(error.path or otherwise_at), error.line or 1, code, error.message)


class Findings:
    """Collects findings. A script that several components share is reported once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[tuple[Path, int, Code, str], Finding] = {}
        self._lines: dict[Path, list[bytes]] = {}

    def add(self, finding: Finding, last_line: int | None = None, subject: str | None = None) -> None:
        """An opt-out counts on any line up to `last_line`. A line has one finding for each `subject`."""
        path, line, code, message = finding
        if not self.opted_out(path, line, last_line, code):
            self._found.setdefault((path, line, code, message if subject is None else subject), finding)

    def opted_out(self, path: Path, line: int, last_line: int | None, code: Code) -> bool:
        if path not in self._lines:
            self._lines[path] = []
            with contextlib.suppress(OSError):
                self._lines[path] = path.read_bytes().splitlines()
        return any(
            match[1] is None or code.encode() in re.split(rb"[\s,]+", match[1].lower())
            for text in self._lines[path][line - 1 : last_line or line]
            for match in _OPT_OUT.finditer(text)
        )

    def place(self, path: Path, line: int) -> str:
        """Another place, as a message names it."""
        shown = path.relative_to(self._root) if path.is_relative_to(self._root) else path
        return f"{shown.as_posix()}:{line}"

    def in_order(self) -> list[Finding]:
        return sorted(self._found.values())
