"""Nex plugins among the host's own. Their hooks are synchronous, and run inside the engine's components."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from engine_host.components.app import App
from engine_host.components.scripted import ScriptedApp
from engine_host.errors import HostError
from engine_host.hooks.markers import hookimpl, hookspec
from engine_host.hooks.plugins import Plugin, Plugins, boot_failure
from engine_host.project.callbacks import NEX_HOOKS
from engine_host.project.layout import Extension, Project
from engine_host.project.plugin_list import PluginSettings


class _Specs:
    @hookspec
    def nex_load(self, app: ScriptedApp) -> None:
        """The project's entry script is imported, and its entity scripts are not."""

    @hookspec
    def nex_init(self, app: ScriptedApp, is_reload: bool) -> None:
        """After the project's `onInit`."""

    @hookspec
    def nex_ready(self, app: ScriptedApp) -> None:
        """After the project's start-up callback."""

    @hookspec
    def nex_fini(self, app: ScriptedApp) -> None:
        """The ticks have ended."""


class _NexPlugin:
    """pluggy calls the last registered first, which suits `onFini`; `trylast` gives the rest load order."""

    def __init__(self, extension: Extension, listed: PluginSettings) -> None:
        self._extension = extension
        self._entries: dict[str, ModuleType] = {}
        # Its code is the game's, so it has no module for the watchdog to suspend or interrupt.
        self.record = Plugin(extension.name, "nex", None, listed, self)

    @hookimpl(trylast=True)
    def nex_load(self, app: ScriptedApp) -> None:
        if name := self._extension.entries.get(app.name):
            try:
                entry = self._entries[app.name] = app.import_script(name)
            except HostError as error:
                raise HostError(
                    f"plugin {self.record.name}: {error.message}", error.path, error.line
                ) from None
            self.record.hooks = sorted(
                {*self.record.hooks, *(hook for hook in NEX_HOOKS if hasattr(entry, hook))}
            )

    @hookimpl(trylast=True)
    def nex_init(self, app: ScriptedApp, is_reload: bool) -> None:
        self._call(app, "onInit", is_reload, stops_boot=not is_reload)

    @hookimpl(trylast=True)
    def nex_ready(self, app: ScriptedApp) -> None:
        self._call(app, "onComponentReady", True, stops_boot=True)

    @hookimpl
    def nex_fini(self, app: ScriptedApp) -> None:
        self._call(app, "onFini", stops_boot=False)

    def _call(self, app: ScriptedApp, name: str, *args: Any, stops_boot: bool) -> None:
        hook = getattr(self._entries.get(app.name), name, None)
        try:
            if hook is not None and inspect.iscoroutine(result := hook(*args)):
                result.close()
                raise TypeError(f"{name} cannot be `async def`: Nex would never run it")
        except (Exception, SystemExit) as error:
            self.record.errors += 1
            if stops_boot:
                raise boot_failure(self.record.settings, f"start, in {name} on {app.name}", error) from error
            app.component.log.exception(f"plugin {self.record.name} failed in {name}", error)


class _Stages:
    """Turns one component's events into calls of the hooks."""

    def __init__(self, app: ScriptedApp, hook: Any) -> None:
        self._app = app
        self._hook = hook
        self._initialised = False
        app.listeners["loaded"].append(lambda: hook.nex_load(app=app))
        app.listeners["init"].append(self._init)
        app.listeners["ready"].append(self._ready)
        app.listeners["close"].append(self._close)

    def _init(self, is_reload: bool) -> None:
        self._initialised = True
        self._hook.nex_init(app=self._app, is_reload=is_reload)

    def _ready(self) -> None:
        if not self._initialised:  # A component without entities has no `onInit` of its own at boot.
            self._init(False)
        self._hook.nex_ready(app=self._app)

    def _close(self) -> None:
        if self._initialised:
            self._hook.nex_fini(app=self._app)


def enable_nex_plugins(project: Project, plugins: Plugins, apps: Sequence[App]) -> None:
    """Call before the apps load."""
    if not project.extensions:
        return
    plugins.manager.add_hookspecs(_Specs)
    for extension in project.extensions:
        listed = PluginSettings(extension.name, project.scripts / "plugins.xml", extension.line)
        plugins.add(_NexPlugin(extension, listed).record)
    folder = project.scripts / "plugins"
    for app in apps:
        if isinstance(app, ScriptedApp):
            _Stages(app, plugins.manager.hook)
            if not (folder / "__init__.py").exists():
                # As a bare folder it would lose to any package named `plugins` on the host's own path.
                package = ModuleType("plugins")
                package.__path__ = [str(folder)]
                app.component.scripts.provide("plugins", package)
