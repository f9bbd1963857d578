"""A reader process: answers a `ReaderPool` until its standard input ends."""

import contextlib
import json
import os
import sys
from pathlib import Path

from engine_host import HostError

from .queries import Archive


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(19)
    # Linux shares the cores among sessions first, and this process has one of its own.
    with contextlib.suppress(OSError), open("/proc/self/autogroup", "r+") as group:
        group.write("19")
    archive = Archive(Path(sys.argv[1]))
    for line in sys.stdin.buffer:
        name, arguments = json.loads(line)
        try:
            status, body = "ok", json.dumps(getattr(archive, name)(**arguments), separators=(",", ":"))
        except HostError as error:
            status, body = type(error).__name__, str(error)
        encoded = body.encode(errors="replace")
        sys.stdout.buffer.write(f"{status} {len(encoded)}\n".encode() + encoded)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
