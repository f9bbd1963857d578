"""Which components there are, what else each is made of, and which a project gets."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence
from typing import Any

from engine_host.components.app import App
from engine_host.errors import HostError
from engine_host.project.layout import Project

# In start order. Each is imported only if it runs.
APPS = {
    "logger": "components.logger:LoggerApp",
    "dbmgr": "components.dbmgr:DBMgrApp",
    "interfaces": "components.interfaces:InterfacesApp",
    "baseapp": "components.baseapp:BaseApp",
    "cellapp": "components.cellapp:CellApp",
    "loginapp": "clients.loginapp:LoginApp",
    "bots": "clients.bots:BotsApp",
}
NEEDS = {"interfaces": ("dbmgr",), "baseapp": ("dbmgr",), "loginapp": ("baseapp",), "bots": ("loginapp",)}

# Modules whose `install(app)` adds to a component's KBEngine module before any script is imported.
FEATURES = {
    "services.install": tuple(APPS),
    "clients.base_side": ("baseapp",),
    "clients.db_side": ("dbmgr",),
    "clients.interfaces_side": ("interfaces",),
}


def features_of(component: str) -> list[Any]:
    names = [name for name, components in FEATURES.items() if component in components]
    return [importlib.import_module(f"engine_host.{name}") for name in names]


def _has_scripts(project: Project, name: str) -> bool:
    # A plugin's bot scripts only add to a project's own.
    roots = [project.scripts, *(each.folder for each in project.extensions if name != "bots")]
    return any(any((root / project.folder(name).name).rglob("*.py")) for root in roots)


def choose_apps(project: Project, requested: Sequence[str] | None) -> list[type[App]]:
    """The requested components, else those that have scripts, with the ones they cannot do without."""
    for name in requested or ():
        if name not in APPS:
            raise HostError(f"unknown component {name!r}; choose from {', '.join(APPS)}")
    chosen = {name for name in APPS if _has_scripts(project, name)} if requested is None else set(requested)
    for name in reversed(APPS):
        if name in chosen:
            chosen.update(NEEDS.get(name, ()))
    return [pkgutil.resolve_name(f"engine_host.{app}") for name, app in APPS.items() if name in chosen]
