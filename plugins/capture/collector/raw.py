"""Raw recordings: a header, then each call of `Interpreter.feed` as a msgpack array."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgpack

from .faults import Fault

FORMAT, VERSION = "engine-host raw capture", 1
MAX_RECORD_BYTES = 32 << 20
MAX_RECORD_ITEMS = 100_000


@contextlib.contextmanager
def _using(path: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise Fault("raw-file", f"{path}: it already exists. Choose another name") from None
    except OSError as error:
        raise Fault("raw-file", f"{path}: {error.strerror}") from None


def _records(file: BinaryIO, path: str) -> Iterator[tuple[list[Any], int]]:
    """Each whole record, the header first, and where it ends. A crash may have cut the last one short."""
    unpacker = msgpack.Unpacker(
        file,
        strict_map_key=False,
        max_buffer_size=MAX_RECORD_BYTES,
        max_array_len=MAX_RECORD_ITEMS,
        max_map_len=MAX_RECORD_ITEMS,
    )
    end = 0
    with contextlib.suppress(msgpack.UnpackException, ValueError, TypeError):
        for record in unpacker:
            match record:
                case [name, version] if not end and name == FORMAT and version != VERSION:
                    raise Fault(
                        "raw-file", f"{path}: it has format {version}, and this version reads {VERSION}"
                    )
                case [str(), *_] if end or record == [FORMAT, VERSION]:
                    end = unpacker.tell()
                    yield record, end
                case _:
                    break
        else:
            if end:
                return
    raise Fault("raw-file", f"{path}: " + (f"it is damaged after byte {end:,}" if end else "it is not one"))


def read_raw(path: str) -> Iterator[list[Any]]:
    with _using(path), open(path, "rb") as file:
        records = _records(file, path)
        next(records)
        yield from (record for record, _ in records)


class RawWriter:
    def __init__(self, path: str, resume: bool) -> None:
        self._path = path
        self._pack = msgpack.Packer(default=repr).pack
        self._pending: list[bytes] = []
        with _using(path):
            if resume:
                self._file: BinaryIO = open(path, "r+b")  # noqa: SIM115
                self._file.seek(max(end for _, end in _records(self._file, path)))
                self._file.truncate()
            else:
                # It names the device, so it is for its owner's eyes until they share it.
                self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
                self.write((FORMAT, VERSION))
        self.flush()

    def write(self, record: tuple[Any, ...]) -> None:
        self._pending.append(self._pack(record))

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        with _using(self._path):
            self._file.writelines(pending)
            self._file.flush()
