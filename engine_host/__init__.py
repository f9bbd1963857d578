"""A KBEngine component host. These names are the whole API for embedders and plugins."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine_host.dispatch.clock import VirtualClock as VirtualClock
    from engine_host.dispatch.fairness import FairnessGate as FairnessGate
    from engine_host.dispatch.monitor import ServerEvent as ServerEvent
    from engine_host.entities.service import ServiceEntity as ServiceEntity
    from engine_host.errors import HostError as HostError
    from engine_host.hooks.markers import hookimpl as hookimpl
    from engine_host.hooks.markers import hookspec as hookspec
    from engine_host.hooks.specs import EntityInfo as EntityInfo
    from engine_host.host.host import Host as Host
    from engine_host.paths import data_root as data_root
    from engine_host.project.plugin_list import PluginSettings as PluginSettings
    from engine_host.runtime.component import Component as Component

# Imported on first use, so that a command loads only what it runs.
_HOMES = {
    "Component": "runtime.component",
    "EntityInfo": "hooks.specs",
    "FairnessGate": "dispatch.fairness",
    "Host": "host.host",
    "HostError": "errors",
    "PluginSettings": "project.plugin_list",
    "ServerEvent": "dispatch.monitor",
    "ServiceEntity": "entities.service",
    "VirtualClock": "dispatch.clock",
    "data_root": "paths",
    "hookimpl": "hooks.markers",
    "hookspec": "hooks.markers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'engine_host' has no attribute {name!r}")
    return getattr(importlib.import_module(f"engine_host.{_HOMES[name]}"), name)
