"""Loading plugins and registering them with pluggy, which checks and orders their hooks."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pluggy

from engine_host.dispatch.tasks import pass_on_interrupt
from engine_host.errors import HostError
from engine_host.hooks import discovery, specs
from engine_host.hooks.markers import PROJECT_NAME
from engine_host.log import script_traceback
from engine_host.project.plugin_list import PluginSettings

DEFAULT_HOOK_TIMEOUT = 5.0


@dataclass(eq=False)
class Plugin:
    name: str
    origin: str
    module: Any
    settings: PluginSettings
    object: Any = None
    started: bool = False
    #: Set when its `plugin_stop` is called; it then gets no more notices.
    stopped: bool = False
    #: Set once it has held the thread too often; it then hears only of the stop.
    suspended: bool = False
    errors: int = 0
    timeouts: int = 0
    stalls: int = 0
    dropped: int = 0
    hooks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.timeout = self.settings.number("hookTimeout", DEFAULT_HOOK_TIMEOUT)
        if self.timeout <= 0:
            raise self.settings.error("hookTimeout", "must be above 0")

    def owns(self, file: str) -> bool:
        own = getattr(self.module, "__file__", None) or "\0"
        is_package = hasattr(self.module, "__path__")
        return file.startswith(os.path.dirname(own) + os.sep) if is_package else file == own


def boot_failure(settings: PluginSettings, doing: str, error: BaseException) -> HostError:
    """The one message for a plugin that stops the boot."""
    pass_on_interrupt(error)
    name = settings.plugin
    if isinstance(error, HostError):
        message = (
            error.message
            if re.search(rf"\b{re.escape(name)}\b", error.message)
            else f"plugin {name}: {error.message}"
        )
        return HostError(message, error.path, error.line)
    detail = str(error) if isinstance(error, pluggy.PluginValidationError) else script_traceback(error)
    return HostError(f"plugin {name} failed to {doing}:\n{detail}", settings.path, settings.line)


class Plugins:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager(PROJECT_NAME)
        self.manager.add_hookspecs(specs)
        self.by_name: dict[str, Plugin] = {}

    def __iter__(self) -> Iterator[Plugin]:
        return iter(self.by_name.values())

    def get(self, name: str) -> Any:
        """The object of an enabled plugin, or None."""
        return self.by_name[name].object if name in self.by_name else None

    def describe(self) -> list[dict[str, Any]]:
        keys = ("name", "origin", "hooks", "errors", "timeouts", "stalls", "dropped", "suspended")
        return [{key: getattr(plugin, key) for key in keys} for plugin in self]

    def load(self, host: Any, listed: Mapping[str, PluginSettings], folder: Path, import_module: Any) -> None:
        own = discovery.in_project(folder, import_module)
        for name in listed:
            self._import(name, listed, own, ())
        for plugin in self:
            try:
                self._register(host, plugin)
            except BaseException as error:
                raise boot_failure(plugin.settings, "load", error) from error
        self._check_hook_names()

    def add(self, plugin: Plugin) -> None:
        """Register a plugin that has its object already, and no module."""
        if plugin.name in self.by_name:
            settings = plugin.settings
            raise HostError(f"another enabled plugin is named {plugin.name}", settings.path, settings.line)
        self.by_name[plugin.name] = plugin
        self.manager.register(plugin.object, plugin.name)

    def _import(
        self,
        name: str,
        listed: Mapping[str, PluginSettings],
        own: dict[str, discovery.Found],
        needed_by: tuple[str, ...],
    ) -> None:
        if name in self.by_name:
            return
        settings = listed.get(name, PluginSettings(name))
        chain = " requires ".join((*needed_by, name))
        if name in needed_by:
            raise HostError(f"plugins require each other: {chain}", settings.path, settings.line)
        found = discovery.find(name, own)
        if found is None:
            message = discovery.unknown_plugin(name, own)
            raise HostError(
                f"plugin {chain}: {message}" if needed_by else message, settings.path, settings.line
            )
        try:
            module = found.load()
        except BaseException as error:
            raise boot_failure(settings, "load", error) from error
        requires = getattr(module, "requires", ())
        for required in [requires] if isinstance(requires, str) else requires:
            self._import(required, listed, own, (*needed_by, name))
        self.by_name[name] = Plugin(name, found.origin, module, settings)

    def _register(self, host: Any, plugin: Plugin) -> None:
        module = plugin.module
        self._add_specs(module)
        create = getattr(module, "create_plugin", None)
        plugin.object = create(host, plugin.settings) if create else module
        if inspect.iscoroutine(plugin.object):
            plugin.object.close()
            raise HostError("create_plugin cannot be `async def`; await things in plugin_start")
        if plugin.object is None:
            raise HostError("create_plugin returned None instead of the object that has the hooks")
        self.manager.register(plugin.object, plugin.name)
        plugin.hooks = sorted({hook.name for hook in self.manager.get_hookcallers(plugin.object) or ()})
        if not create and not plugin.hooks:
            for name, kind in inspect.getmembers(module, inspect.isclass):
                if any(self.manager.parse_hookimpl_opts(kind, member) is not None for member in vars(kind)):
                    raise HostError(f"its hooks are in the class {name}, but no create_plugin makes one")

    def _add_specs(self, module: Any) -> None:
        holder = getattr(module, "hookspecs", module)
        functions = [name for name, _ in inspect.getmembers(holder, inspect.isroutine)]
        if any(self.manager.parse_hookspec_opts(holder, name) for name in functions):
            self.manager.add_hookspecs(holder)

    def _undeclared(self) -> list[tuple[str, pluggy.HookImpl]]:
        return [
            (name, impl)
            for name, hook in vars(self.manager.hook).items()
            if not hook.has_spec()
            for impl in hook.get_hookimpls()
            if not impl.optionalhook
        ]

    def _check_hook_names(self) -> None:
        if self._undeclared():
            # A plugin may offer routes, say, in a run that has no HTTP. The hook is then never called.
            for name, found in discovery.first_party().items():
                if name not in self.by_name:
                    try:
                        self._add_specs(found.load())
                    except pluggy.PluginValidationError as error:
                        raise HostError(str(error)) from error
        for name, impl in self._undeclared():
            import difflib

            declared = [each for each, hook in vars(self.manager.hook).items() if hook.has_spec()]
            nearest = difflib.get_close_matches(name, declared, n=1, cutoff=0)[0]
            code = inspect.unwrap(impl.function).__code__
            message = f"plugin {impl.plugin_name}: unknown hook {name}; the nearest is {nearest}"
            raise HostError(message, code.co_filename, code.co_firstlineno)
