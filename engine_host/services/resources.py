"""Finding files in the project's resource folders."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any

from engine_host.components.scripted import ScriptedApp

_OPEN_TAKES_ENCODING = ("baseapp", "cellapp")


class Resources:
    def __init__(self, app: ScriptedApp) -> None:
        self._folders = [each.as_posix() for each in app.component.project.resource_folders]
        self._reports = app.reports
        self._component = app.name

    def _find(self, caller: str, path: object) -> str:
        if not isinstance(path, str) or "\0" in path:
            raise self._reports.failure(f"KBEngine.{caller} takes a path, as a str")
        # Joined as text, as in the engine: a leading slash does not leave the resource folders.
        candidates = (
            f"{each}/" + path.replace("\\", "/").replace("//", "/").lstrip("/") for each in self._folders
        )
        return next(filter(os.path.exists, candidates), "")

    def hasRes(self, path: str, /) -> bool:
        return bool(self._find("hasRes", path))

    def getResFullPath(self, path: str, /) -> str:
        return self._find("getResFullPath", path)

    def matchPath(self, path: str, /) -> str:
        return self._find("matchPath", path)

    def open(self, path: str, mode: str | None = None, encoding: str | None = None, /) -> IO[Any] | None:
        if self._component not in _OPEN_TAKES_ENCODING and (mode is None or encoding is not None):
            self._reports.error(f"on {self._component}, KBEngine.open takes exactly a path and a mode")
            return None
        try:
            return open(self._find("open", path) or path, mode or "r", encoding=encoding)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise self._reports.failure(f"KBEngine.open: {error}") from error

    def listPathRes(self, path: str, extensions: str | Sequence[str] = "*", /) -> tuple[str, ...]:
        try:
            wanted = extensions if isinstance(extensions, str) else "|".join(extensions)
        except TypeError:
            wanted = ""
        if not (path and wanted):
            raise self._reports.failure(
                'KBEngine.listPathRes takes a folder, and extensions such as "xml|txt"'
            )
        folder = self._find("listPathRes", path)
        if not os.path.isdir(folder):
            self._reports.error(f"KBEngine.listPathRes: there is no resource folder {path!r}")
            return ()
        # The engine drops only the first extension's dot, so ".xml|.txt" finds no txt file.
        wanted = wanted.removeprefix(".")
        endings = tuple(f".{each}" for each in wanted.split("|") if each and "." not in each)
        return tuple(
            sorted(
                os.path.join(parent, name).replace(os.sep, "/")
                for parent, _, names in os.walk(folder)
                for name in names
                if wanted in ("", "*", "*.*") or name.endswith(endings)
            )
        )
