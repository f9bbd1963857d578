"""The error that a user's input can cause."""

from __future__ import annotations

import os


class HostError(Exception):
    """A fault in the user's project, settings or environment. It prints as `file:line: message`."""

    def __init__(
        self, message: str, path: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        place = os.fspath(self.path) if self.line is None else f"{os.fspath(self.path)}:{self.line}"
        return f"{place}: {self.message}"
