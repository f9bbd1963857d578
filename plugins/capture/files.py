"""Files that are written for the user."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

File = TypeVar("File", bound=IO[Any])


@contextlib.contextmanager
def whole_or_absent(file: File) -> Iterator[File]:
    """Close a new file, and remove it if it was not finished, since half an export looks like all of one."""
    try:
        with file:
            yield file
    except BaseException:
        path = Path(file.name)
        with contextlib.suppress(OSError):
            if path.is_file() and not path.is_symlink():  # Not a pipe, or /dev/stdout.
                path.unlink()
        raise
