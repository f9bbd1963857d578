"""Every question that can be asked of a data folder. Each answer is JSON."""

from __future__ import annotations

import contextlib
import math
import re
import reprlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from engine_host import HostError

from ...sessions.errors import BadRequest, UnknownSession
from .. import checks
from ..samples import Json
from ..store import layout
from ..store.reader import StoredSession, open_session
from . import compare, events, export, statistics, timeline

LATEST = "latest"
_ID = re.compile(r"[0-9a-f-]{1,40}")
_POSITION = re.compile(r"([0-9]{1,15})\.([0-9]{1,9})")


class Archive:
    """An id can also be a unique prefix of one, or "latest"."""

    def __init__(self, data_root: Path) -> None:
        self._root = data_root

    def sessions(self, limit: int = 50, cursor: str | None = None) -> Json:
        checks.count("limit", limit, 1, 500)
        if cursor is not None and not _ID.fullmatch(checks.text("cursor", cursor)):
            raise BadRequest("cursor is not one that a page gave")
        ids = self._ids()
        older = [each for each in ids if cursor is None or each < cursor]
        sessions, unreadable = [], []
        for each in older[:limit]:
            try:
                with open_session(layout.session_path(self._root, each)) as stored:
                    sessions.append(stored.document)
            except UnknownSession:
                pass
            except HostError as error:
                unreadable.append(str(error))
        following = older[limit - 1] if len(older) > limit else None
        return {"sessions": sessions, "next": following, "total": len(ids), "unreadable": unreadable}

    def session(self, id: str) -> Json:
        with self._open(id) as stored:
            return stored.document

    def samples(self, id: str, limit: int = 1000, cursor: str | None = None, kind: str | None = None) -> Json:
        checks.optional_text("kind", kind)
        tracks = {None: list(events.SAMPLE_TRACKS), "frame": [layout.FRAMES]}.get(kind, [layout.READINGS])

        def describe(track: str, server: str, row: Any) -> Json | None:
            sample = events.SAMPLE_TRACKS[track](row)
            return sample.describe() if kind in (None, sample.kind) else None

        return self._page(id, "samples", tracks, describe, limit, cursor)

    def marks(self, id: str, limit: int = 1000, cursor: str | None = None) -> Json:
        return self._page(id, "marks", [layout.MARKS], lambda _, *row: events.mark(*row), limit, cursor)

    def timeline(
        self, id: str, start: float | None = None, end: float | None = None, points: int = 2000
    ) -> Json:
        checks.count("points", points, 2, 20_000)
        low, high = _range(start, end)
        with self._open(id) as stored:
            low = max(low, 0.0)
            return timeline.build(
                stored, low, max(low, stored.document["duration"]) if end is None else high, points
            )

    def statistics(self, id: str, start: float | None = None, end: float | None = None) -> Json:
        low, high = _range(start, end)
        with self._open(id) as stored:
            shown = {"start": start or 0.0, "end": stored.document["duration"] if end is None else end}
            return {**shown, **statistics.build(stored, low, high)}

    def compare(self, a: str, b: str) -> Json:
        return compare.build(self.session(a), self.session(b))

    def export(self, id: str, format: str, path: str | Path | None = None) -> None:
        """Write to `path`, or to standard output."""
        if format not in export.FORMATS:
            raise BadRequest(f"format must be one of {', '.join(export.FORMATS)}, not {reprlib.repr(format)}")
        self.check_output(path)
        with self._open(id) as stored:
            export.write(stored, format, path)

    def check_output(self, path: str | Path | None) -> None:
        """Refuse a path at which writing could destroy a session."""
        if path is not None and Path(path).resolve().parent == layout.sessions_folder(self._root).resolve():
            raise BadRequest("nothing can be written among the stored sessions", path)

    def _ids(self) -> list[str]:
        """Newest first."""
        return sorted(
            (path.stem for path in layout.sessions_folder(self._root).glob("*.sqlite")), reverse=True
        )

    def _open(self, id: str) -> contextlib.AbstractContextManager[StoredSession]:
        matches = []
        if id == LATEST:
            matches = self._ids()[:1]
        elif isinstance(id, str) and _ID.fullmatch(id) and layout.session_path(self._root, id).exists():
            matches = [id]
        elif isinstance(id, str) and id:
            matches = [each for each in self._ids() if each.startswith(id)]
        if not matches:
            raise UnknownSession(f"there is no session {str(id)[:60]!r}")
        if len(matches) > 1:
            raise UnknownSession(f"{len(matches)} sessions begin with {id!r}; give more of the id")
        return open_session(layout.session_path(self._root, matches[0]))

    def _page(
        self,
        id: str,
        key: str,
        tracks: Sequence[str],
        describe: Callable[[str, str, Any], Json | None],
        limit: int,
        cursor: str | None,
    ) -> Json:
        checks.count("limit", limit, 1, 10_000)
        position = _POSITION.fullmatch(checks.optional_text("cursor", cursor) or "0.0")
        if position is None:
            raise BadRequest("cursor is not one that a page gave")
        first = (int(position[1]), int(position[2]))
        items: list[Json] = []
        with self._open(id) as stored:
            for block, track, server, columns in stored.in_saved_order(tracks, first[0]):
                for index, row in enumerate(zip(*columns, strict=True)):
                    if (block, index) >= first and (item := describe(track, server, row)):
                        if len(items) == limit:
                            return {key: items, "next": f"{block}.{index}"}
                        items.append(item)
        return {key: items, "next": None}


def _range(start: float | None, end: float | None) -> tuple[float, float]:
    low = -math.inf if start is None else checks.number("start", start, -1e9, 1e9)
    high = math.inf if end is None else checks.number("end", end, -1e9, 1e9)
    if low > high:
        raise BadRequest("start must not be after end")
    return low, high
