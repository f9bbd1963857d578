"""Keeps the garbage collector from walking a large heap again and again."""

from __future__ import annotations

import gc
import sys
from time import perf_counter

#: A full collection that takes this many seconds marks the heap as large.
LARGE_PAUSE = 0.02
_OLDEST = 2


class HeapKeeper:
    """Freezes what the boot made and, in a large heap, whatever survives a collection.

    A collection then walks only recent objects. Frozen objects are still freed by their reference counts.
    Cycles among them wait for a thaw, which comes when the heap has doubled or a script calls `gc.collect`.
    """

    def __init__(self) -> None:
        self._thaw_at: int | None = None
        self._began = 0.0

    def start(self) -> None:
        gc.freeze()
        gc.callbacks.append(self._on_collection)

    def stop(self) -> None:
        gc.callbacks.remove(self._on_collection)
        gc.unfreeze()

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        if info["generation"] != _OLDEST:
            return
        if phase == "start":
            asked_for = gc.get_count()[0] <= gc.get_threshold()[0]
            if asked_for or (self._thaw_at is not None and sys.getallocatedblocks() > self._thaw_at):
                gc.unfreeze()
                self._thaw_at = None
            self._began = perf_counter()
            return
        if self._thaw_at is None and perf_counter() - self._began > LARGE_PAUSE:
            self._thaw_at = 2 * sys.getallocatedblocks()
        if self._thaw_at is not None:
            gc.freeze()
