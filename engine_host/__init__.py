"""A KBEngine component host. These names are the whole API for embedders and plugins."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine_host.errors import HostError as HostError
    from engine_host.hooks.markers import hookimpl as hookimpl
    from engine_host.hooks.markers import hookspec as hookspec

# Imported on first use, so that a command loads only what it runs.
_HOMES = {
    "HostError": "errors",
    "hookimpl": "hooks.markers",
    "hookspec": "hooks.markers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'engine_host' has no attribute {name!r}")
    return getattr(importlib.import_module(f"engine_host.{_HOMES[name]}"), name)
