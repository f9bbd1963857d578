"""The hooks that capture offers to other plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine_host import hookspec

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .samples import Sample
    from .session import CaptureSession
    from .sources import Source


@hookspec
def capture_samples(session: CaptureSession, samples: Sequence[Sample]) -> None:
    """New frames and readings, about four times a second. The recording never waits for this."""


@hookspec
def capture_sources(session: CaptureSession) -> Sequence[Source] | None:
    """Return more sources for a session that is starting."""
