"""Script files, each read and parsed once however many components use it."""

from __future__ import annotations

import ast
import re
import warnings
from pathlib import Path

from engine_host.check.findings import Finding
from engine_host.check.scopes import Index

MAX_BYTES = 64 * 2**20

_SMALL = 4096
_KEYWORDS = (b"import", b"def", b"class", b"lambda")
_CODE = re.compile(rb"\b(?:%b)\b" % b"|".join(_KEYWORDS))


class Source(Index):
    """A file that does not compile has a `fault`, and nothing in its index."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault: Finding | None = None
        super().__init__(self._parse() or ast.Module([], []), path)

    def _parse(self) -> ast.Module | None:
        line = 1
        try:
            with open(self.path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise ValueError(f"a script may hold at most {MAX_BYTES // 2**20} MiB")
            with warnings.catch_warnings(action="ignore"):
                # The parser alone would let `await` in a plain function pass.
                compile(data, self.path, "exec", dont_inherit=True)
                # Tables of data are most of a game's bytes, and no check looks into them.
                if len(data) < _SMALL or (any(word in data for word in _KEYWORDS) and _CODE.search(data)):
                    return ast.parse(data)
            return None
        except SyntaxError as error:
            line, cause = error.lineno or 1, f"{type(error).__name__}: {error.msg}"
        except OSError as error:
            cause = f"cannot read the file: {error.strerror}"
        except (RecursionError, MemoryError):
            cause = "the code is nested too deeply for Python to compile"
        except ValueError as error:
            cause = str(error)
        self.fault = Finding(self.path, max(line, 1), "bad-script", cause)
        return None


class Sources(dict[Path, Source]):
    def __missing__(self, path: Path) -> Source:
        self[path] = Source(path)
        return self[path]
