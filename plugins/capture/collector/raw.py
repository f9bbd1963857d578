"""Raw recordings: the calls of `Interpreter.feed`, each a msgpack array.

A file is a header, then blocks, each a msgpack byte string that holds some calls compressed by zlib.
Its checksums show damage, and a crash costs only the block being written.
"""

import contextlib
import os
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgpack

from ..files import whole_or_absent
from .faults import Fault

SIGNATURE = b"engine-host raw capture "
VERSION = 1
BLOCK_BYTES = 1 << 20
MAX_BLOCK_BYTES = 32 << 20
MAX_ITEMS = 100_000


def _unusable(path: str, cause: str | None) -> Fault:
    return Fault("raw-file", f"{path}: {cause}")


@contextlib.contextmanager
def _using(path: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise _unusable(path, "it already exists. Choose another name") from None
    except OSError as error:
        raise _unusable(path, error.strerror) from None


def _unpacker(file: BinaryIO | None = None) -> Any:
    limits = {"max_buffer_size": MAX_BLOCK_BYTES, "max_array_len": MAX_ITEMS, "max_map_len": MAX_ITEMS}
    return msgpack.Unpacker(file, strict_map_key=False, **limits)


def _blocks(file: BinaryIO, path: str) -> Iterator[tuple[list[Any], int]]:
    """The records of each whole block, and where it ends. The header counts as an empty one."""
    header = file.readline(len(SIGNATURE) + 10)
    if not header.startswith(SIGNATURE):
        raise _unusable(path, "it is not a file that `capture --raw` wrote")
    if (version := header.removeprefix(SIGNATURE).strip().decode("ascii", "replace")) != str(VERSION):
        raise _unusable(path, f"it has format {version}, and this engine-host reads {VERSION}. Upgrade")
    end = len(header)
    yield [], end
    blocks = _unpacker(file)
    try:
        for block in blocks:
            inflater, records = zlib.decompressobj(), _unpacker()
            records.feed(inflater.decompress(block, MAX_BLOCK_BYTES))
            if not inflater.eof:
                raise ValueError("cut short, or too large")
            whole = [[str(kind), *data] for kind, *data in records]
            end = len(header) + blocks.tell()
            yield whole, end
    except (msgpack.UnpackException, zlib.error, ValueError, TypeError):
        raise _unusable(path, f"it is damaged after byte {end:,}") from None


def read_raw(path: str) -> Iterator[list[Any]]:
    with _using(path), open(path, "rb") as file:
        for records, _ in _blocks(file, path):
            yield from records


def _privately(path: str, flags: int) -> int:
    # It names the device, so it is for its owner's eyes until they share it.
    return os.open(path, flags, 0o600)


class RawWriter:
    def __init__(self, path: str, resume: bool) -> None:
        self._path = path
        self._pack = msgpack.Packer(default=repr).pack
        self._pending = bytearray()
        self._blocks: list[bytes] = []
        with _using(path):
            if resume:
                with open(path, "r+b") as file:
                    file.truncate(max(end for _, end in _blocks(file, path)))
            else:
                with whole_or_absent(open(path, "xb", opener=_privately)) as new:
                    new.write(b"%b%d\n" % (SIGNATURE, VERSION))

    def write(self, record: tuple[Any, ...]) -> None:
        self._pending += self._pack(record)
        if len(self._pending) >= BLOCK_BYTES:
            self._seal()

    def flush(self) -> None:
        self._seal()
        blocks, self._blocks = self._blocks, []
        with _using(self._path), open(self._path, "ab", opener=_privately) as file:
            file.writelines(blocks)

    def _seal(self) -> None:
        self._blocks.append(self._pack(zlib.compress(self._pending)))
        self._pending.clear()
