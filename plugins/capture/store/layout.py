"""The stored format.

Each session has a file of its own, so that processes which share a data folder never wait for one
another. Rows are grouped by track into blocks, one for each track and save. A block is a msgpack
array of columns, of which the first is time: an hour of frames then loads in a few thousand reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

FORMAT_VERSION = 1

SCHEMA = """
BEGIN;
CREATE TABLE session (document TEXT NOT NULL);
CREATE TABLE scenes (name TEXT NOT NULL UNIQUE, document TEXT NOT NULL);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    track TEXT NOT NULL,
    server TEXT NOT NULL,
    first REAL NOT NULL,
    last REAL NOT NULL,
    columns BLOB NOT NULL
);
CREATE INDEX blocks_by_time ON blocks (track, last, first);
"""

# The tracks, and the columns that follow time.
FRAMES = "frames"  # see FrameRow
READINGS = "readings"  # see ReadingRow
SECONDS = "seconds"  # the second's figures
GAPS = "gaps"  # end, source, reason, samples dropped
APP = "app"  # state, pid
SCENES = "scenes"  # key, name (None where the scene ends)
TICKS = "ticks"  # duration ms, lateness ms or None
PUMPS = "pumps"  # duration ms, component
GC = "gc"  # duration ms, generation
STALLS = "stalls"  # end, duration ms, details
MARKS = "marks"  # label

THIS_HOST = "host"


class Block(NamedTuple):
    track: str
    server: str
    first: float
    last: float
    columns: bytes

    @classmethod
    def of(cls, track: str, server: str, rows: Sequence[Sequence[Any]]) -> Block:
        columns = list(zip(*rows, strict=True))
        return cls(track, server, min(columns[0]), max(columns[0]), msgpack.packb(columns))


def sessions_folder(data_root: Path) -> Path:
    return data_root / "sessions"


def session_path(data_root: Path, session_id: str) -> Path:
    return sessions_folder(data_root) / f"{session_id}.sqlite"


def lock_path(path: Path) -> Path:
    """A small database that the writer keeps locked. The system unlocks it if the writer dies."""
    return path.with_suffix(".lock")
