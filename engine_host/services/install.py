"""Adds the services to a component's `KBEngine` module, each only where the engine has it."""

from __future__ import annotations

import functools

from engine_host.components.scripted import ScriptedApp
from engine_host.services import missing
from engine_host.services.custom_config import CustomConfig
from engine_host.services.descriptors import Descriptors
from engine_host.services.memory_stream import MemoryStream
from engine_host.services.names import in_module
from engine_host.services.process import APP_FLAGS, Process
from engine_host.services.resources import Resources
from engine_host.services.urlopen import UrlOpener
from engine_host.services.watchers import Watchers

#: The public methods of each are `KBEngine` functions.
_SERVICES = (Process, Resources, CustomConfig, Watchers, Descriptors, UrlOpener)


def install(app: ScriptedApp) -> None:
    module = app.component.KBEngine
    for service_type in _SERVICES:
        service = service_type(app)
        app.export(**{name: getattr(service, name) for name in _functions(service_type, app.name)})
    vars(module).update(APP_FLAGS, MemoryStream=MemoryStream)
    # Components share code, but a script must not come to rely on a name that the engine would not give it.
    for name in [name for name in vars(module) if name[0] != "_" and not in_module(app.name, name)]:
        delattr(module, name)
    missing.cover_functions(app.name, module)
    if in_module(app.name, "entities"):
        app.component.scripts.provide("EntityDef", missing.decorator_module())
    app.listeners["loaded"].append(lambda: missing.cover_members(app.name, module))


@functools.cache
def _functions(service_type: type, component: str) -> list[str]:
    return [name for name in vars(service_type) if name[0] != "_" and in_module(component, name)]
