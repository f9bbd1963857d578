"""Questions about stored sessions. A host asks them through `pool`, and commands ask `Archive` directly."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .queries import Archive as Archive


def __getattr__(name: str) -> Any:
    # On demand, since the host itself needs only the pool.
    if name != "Archive":
        raise AttributeError(name)
    from .queries import Archive

    return Archive
