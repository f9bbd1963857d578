"""What every component with an entry script has: its `KBEngine` module, and the entry's callbacks."""

from __future__ import annotations

import functools
import inspect
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from threading import get_ident
from types import ModuleType
from typing import Any, Literal

from engine_host.components.app import App
from engine_host.components.constants import CONSTANTS, LOG_LEVELS
from engine_host.components.import_errors import import_failure
from engine_host.components.python37 import restore_dropped_names
from engine_host.components.registry import APPS, features_of
from engine_host.components.watch import Changes, Stamp
from engine_host.entities.reports import Reports
from engine_host.entities.vectors import VECTORS
from engine_host.errors import HostError
from engine_host.project.callbacks import entry_callbacks
from engine_host.runtime.component import Component
from engine_host.storage.client import Database

#: "loaded": the entry script is imported. "init": after `onInit`, with `isReload`. "ready": after the
#: start-up callback. "close": the host is closing.
Event = Literal["loaded", "init", "ready", "close"]


_WITH_RAW_SQL = ("baseapp", "cellapp", "dbmgr", "interfaces")


class ScriptedApp(App):
    def __init__(self, component: Component, data_dir: Path) -> None:
        super().__init__(component, data_dir)
        self.reports = Reports(component)
        self.database = Database(component)
        self._changes = Changes()
        self._reloading = False
        self.entry: ModuleType | None = None
        self.shutting_down = False
        self.listeners: defaultdict[Event, list[Callable[..., object]]] = defaultdict(list)
        self._callbacks = entry_callbacks(self.name)

    def export(self, **functions: Callable[..., Any]) -> None:
        """Add functions to `KBEngine`. Each refuses other threads, and runs as this component."""
        for name, function in functions.items():
            setattr(self.component.KBEngine, name, self._guarded(name, function))

    def _guarded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        component, reports, stage = self.component, self.reports, self.component.stage

        @functools.wraps(function)
        def guarded(*args: Any, **keywords: Any) -> Any:
            if get_ident() != reports.thread:
                reports.check_thread(f"KBEngine.{name}")
            if stage.current is component and not keywords:
                return function(*args)
            return component.call(functools.partial(function, *args, **keywords))

        guarded.__name__, guarded.__qualname__ = name, f"KBEngine.{name}"
        return guarded

    def emit(self, event: Event, *args: Any) -> None:
        for listener in self.listeners[event]:
            listener(*args)

    def fill_module(self) -> None:
        """Add this component's names to `KBEngine`. No script has been imported yet."""
        component = self.component
        # KBEDebug calls these two, and logging from a thread is fine.
        vars(component.KBEngine).update(
            CONSTANTS,
            component=self.name,
            publish=lambda: component.settings.publish_state,
            scriptLogType=self._set_log_type,
        )
        if component.project.scripts != component.project.root:  # The Classic layout.
            restore_dropped_names()
        math = ModuleType("Math")
        vars(math).update({vector.__name__: vector for vector in VECTORS.values()})
        component.scripts.provide("Math", math)
        component.scripts.provide("KBExtra", ModuleType("KBExtra"))
        if self.name in _WITH_RAW_SQL:
            self.export(executeRawDatabaseCommand=self._execute_raw)

    def _execute_raw(
        self, command: Any, callback: Any = None, threadID: int = -1, dbInterfaceName: str = ""
    ) -> None:
        if not isinstance(command, str | bytes) or not (callback is None or callable(callback)):
            raise self.reports.failure("executeRawDatabaseCommand takes SQL text, then a callable or None")

        def answer(result: Any, error: str | None) -> None:
            if callback is not None:
                self.component.invoke(callback, *(result or (None, None, None)), error)
            elif error is not None:
                self.reports.error(f"executeRawDatabaseCommand: {error}")

        self.database.request("db.raw", answer, command if isinstance(command, bytes) else str(command))

    def _set_log_type(self, kind: int) -> None:
        if kind in LOG_LEVELS:
            self.component.log.print_level = LOG_LEVELS[kind]
        else:
            self.reports.error("scriptLogType takes one of the KBEngine.LOG_TYPE_* constants")

    def _set_environment(self) -> None:
        """The process has one environment, so this holds while the component imports and starts."""
        order = str(list(APPS).index(self.name) + 1)
        os.environ.update(KBE_BOOTIDX_GROUP="1", KBE_BOOTIDX_GLOBAL=order, KBE_COMPONENTID=order)
        project = self.component.project
        os.environ["KBE_RES_PATH"] = os.pathsep.join(map(str, project.resource_folders))
        os.environ.setdefault("KBE_ROOT", str(project.root.parent))  # As the engine's start scripts set it.

    def load(self) -> None:
        self._set_environment()
        self.fill_module()
        for feature in features_of(self.name):
            feature.install(self)
        settings = self.component.settings
        name = settings.entry_script(self.name)
        if self.component.scripts.find(name):
            self.entry = self.import_script(name)
        elif error := settings.missing_entry_error(self.name):
            raise error
        self.emit("loaded")
        self.note_files()

    def start(self) -> None:
        self._set_environment()

    def import_script(self, name: str) -> ModuleType:
        try:
            return self.component.scripts.import_module(name)
        except (Exception, SystemExit) as error:
            raise import_failure(name, self.component.scripts.find(name), error) from None

    def defines(self, name: str) -> bool:
        return hasattr(self.entry, name)

    def notify(self, name: str, *args: Any, default: Any = None) -> Any:
        """Call the entry script's callback. One that must be synchronous gives its answer, or FAILED."""
        run = self.component.invoke if self._callbacks[name].may_be_async else self.component.ask
        return run(getattr(self.entry, name), *args) if self.defines(name) else default

    def initialise(self, is_reload: bool) -> None:
        self.notify("onInit", int(is_reload))
        self.emit("init", is_reload)

    def definition_files(self) -> list[Path]:
        return []

    def always_reloaded(self) -> list[str]:
        """The modules that a full reload runs even if their files have not changed."""
        return []

    def adopt_reloaded(self) -> None:
        """Take up the new classes. Raises HostError, with nothing changed, to call the reload off."""

    def _files(self) -> dict[str, str]:
        """Each file that the component has loaded, with its module's name ("" for a definition)."""
        files = {
            vars(module).get("__file__"): name for name, module in self.component.scripts.modules.items()
        }
        return {
            **{file: name for file, name in files.items() if file},
            **dict.fromkeys(map(str, self.definition_files()), ""),
        }

    def note_files(self) -> None:
        self._changes.watch(self._files())

    def changed_files(self) -> dict[str, Stamp]:
        return {} if self.shutting_down else self._changes.among(self._files())

    def reload(self, full: bool) -> None:
        from engine_host.components.reload import run_again

        if self._reloading:
            self.reports.error("reloadScript was called during a reload, and is ignored")
            return
        log, files, changed = self.component.log, self._files(), self.changed_files()
        for file in [file for file in changed if not files[file]]:
            log.warning(f"{file} has changed, but definitions are read only at boot; restart to apply it")
            self._changes.accept({file: changed.pop(file)})
        if not (changed or full):
            return
        wanted = [*(files[file] for file in changed), *(self.always_reloaded() if full else ())]
        self._reloading = True
        try:
            names = run_again(self.component.scripts.modules, wanted, self.adopt_reloaded)
            self._changes.accept(changed)
            log.info(f"reloaded {', '.join(names) or 'no module'}")
            self.initialise(True)
        except HostError as error:
            log.error(f"the reload failed, and the old code goes on running: {error}")
        finally:
            self._reloading = False

    def begin_shutdown(self) -> None:
        self.shutting_down = True

    def script_allows_shutdown(self) -> bool:
        name = "onReadyForShutDown"
        if name not in self._callbacks or self.notify(name, default=True) is True:
            return True
        # An `async def` has just been refused. It can never agree, and waiting would cost the last saves.
        return inspect.iscoroutinefunction(getattr(self.entry, name))

    def close(self) -> None:
        self.emit("close")
