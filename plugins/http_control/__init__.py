"""The HTTP API and the dashboard."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import hookspecs as hookspecs

if TYPE_CHECKING:
    from engine_host import Host, PluginSettings

requires = ["capture"]


def create_plugin(host: Host, settings: PluginSettings) -> object:
    from .plugin import HttpControl

    return HttpControl(host, settings)
