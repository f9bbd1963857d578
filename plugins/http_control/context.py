"""What a handler has to work with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine_host import Host

    from ..capture.plugin import Capture
    from .access import Access
    from .config import Config
    from .metrics import Metrics
    from .pages import Site


@dataclass(frozen=True)
class Context:
    host: Host
    config: Config
    access: Access
    capture: Capture
    metrics: Metrics
    site: Site
