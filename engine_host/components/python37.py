"""Classic embeds Python 3.7, so its scripts use library names that later versions dropped."""

from __future__ import annotations

import base64
import collections
import collections.abc
import threading
import time
from typing import Any

_DROPPED: dict[Any, dict[str, Any]] = {
    collections: {name: vars(collections.abc)[name] for name in vars(collections.abc)["__all__"]},
    time: {"clock": time.perf_counter},
    base64: {"encodestring": base64.encodebytes, "decodestring": base64.decodebytes},
    threading.Thread: {"isAlive": threading.Thread.is_alive},
}


def restore_dropped_names() -> None:
    """Libraries are shared, so this holds for the process. It only adds names."""
    for owner, members in _DROPPED.items():
        for name, member in members.items():
            if not hasattr(owner, name):
                setattr(owner, name, member)
