"""Sessions: entities of the service component, with a state machine and a limit on how many run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import hookspecs as hookspecs

if TYPE_CHECKING:
    from engine_host import Host, PluginSettings

    from .registry import Sessions


def create_plugin(host: Host, settings: PluginSettings) -> Sessions:
    from .registry import Sessions

    return Sessions(host, settings)
