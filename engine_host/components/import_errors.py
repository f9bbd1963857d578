"""Errors from running a script module."""

from __future__ import annotations

import traceback
from pathlib import Path

from engine_host.errors import HostError
from engine_host.log import script_traceback


def import_failure(name: str, script: Path | None, error: BaseException) -> HostError:
    """Place an error from running a script module at the line that caused it."""
    if isinstance(error, SyntaxError) and error.filename:
        message = f"cannot import {name}: {type(error).__name__}: {error.msg}"
        return HostError(message, error.filename, error.lineno)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)]
    line = frames[-1].lineno if frames else None
    return HostError(f"cannot import {name}\n{script_traceback(error)}", script, line)
