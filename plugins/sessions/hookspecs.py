"""The hook that sessions offers to other plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine_host import hookspec

if TYPE_CHECKING:
    from .session import Session


@hookspec
def session_state_changed(session: Session, previous: str | None, state: str) -> None:
    """A session has entered `state`. `previous` is None for a new one."""
