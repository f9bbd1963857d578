"""Real work that virtual time must wait for."""

from __future__ import annotations

import time
from collections.abc import Callable

#: A job that outlasts this many real seconds may be waiting for a timer, so time starts to flow.
FREEZE_LIMIT = 1.0


class Holds:
    """While any is open, virtual time does not jump: it stands still, or flows at real speed."""

    def __init__(self) -> None:
        self._thaw_times: dict[object, float] = {}

    def __bool__(self) -> bool:
        return bool(self._thaw_times)

    def open(self, paced: bool) -> Callable[[], None]:
        key = object()
        self._thaw_times[key] = 0.0 if paced else time.perf_counter() + FREEZE_LIMIT

        def release() -> None:
            self._thaw_times.pop(key, None)

        return release

    def frozen_for(self) -> float:
        """Real seconds for which time must still stand still."""
        latest = next((thaw for thaw in reversed(self._thaw_times.values()) if thaw), 0.0)
        return max(0.0, latest - time.perf_counter())
