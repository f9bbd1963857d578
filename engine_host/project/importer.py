"""One component's table of script modules, and the `__import__` that fills it."""

from __future__ import annotations

import builtins
import importlib
import importlib.abc
import importlib.util
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

from engine_host.project.pickling import pickle_functions

#: A script module named like a library goes by this prefix in `sys.modules`, so that it never shadows it.
ALIAS = "_script_"

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


class ScriptImporter:
    def __init__(
        self, paths: Sequence[Path], own_builtins: Mapping[str, Any], root: Path | None = None
    ) -> None:
        """A folder under `root` that a script puts on `sys.path` becomes one of its script folders."""
        self.paths = list(paths)
        self._root = os.path.join(os.path.normcase(os.path.abspath(root)), "") if root else "\0"
        self._shared_path = set(sys.path)
        #: By the name that scripts import.
        self.modules: dict[str, ModuleType] = {}
        #: By the name that each has in `sys.modules` while the component is entered.
        self._shown: dict[str, ModuleType] = {}
        self._covered: dict[str, ModuleType] = {}
        #: What a module put in its own place in `sys.modules`.
        self._substitutes: dict[str, Any] = {}
        self._visible = False
        self._thread = threading.get_ident()
        self._outer: ScriptImporter | None = None
        self._loading: set[str] = set()
        self._lock = threading.RLock()
        self._finders: dict[str, machinery.FileFinder] = {}
        self._prefixes: dict[str, str] = {}
        self._libraries: set[str] = set(sys.builtin_module_names)
        self._stand_ins = {
            "builtins": _stand_in(builtins, {**vars(builtins), **own_builtins, "__import__": self._import}),
            "importlib": _stand_in(importlib, {"import_module": self._import_module}),
            "pickle": _stand_in(pickle, pickle_functions(self._entered, self._is_script, self.import_module)),
        }

    def _entered(self) -> bool:
        return self._visible and threading.get_ident() == self._thread

    def _is_script(self, shown_as: str) -> bool:
        prefix = self._prefix(shown_as.removeprefix(ALIAS).partition(".")[0])
        return prefix is not None and shown_as.startswith(prefix)

    def _loaded(self, name: str) -> ModuleType:
        return self._substitutes.get(name, self.modules[name])  # type: ignore[no-any-return]

    def provide(self, name: str, module: ModuleType) -> None:
        """Make `module` one of the component's built-in modules."""
        self._prefixes[name] = ""
        self._register(name, name, module)

    def find(self, name: str) -> Path | None:
        """The file that the script module `name` would be loaded from. Nothing is run."""
        folders: Sequence[str] | None = self._folders()
        spec = None
        for part in name.split("."):
            if not folders or (spec := self._search(part, folders)) is None:
                return None
            folders = spec.submodule_search_locations
        return Path(spec.origin) if spec and spec.origin else None

    def import_module(self, name: str) -> ModuleType:
        """Import as the component's scripts would: their own modules first, then libraries."""
        name = name.removeprefix(ALIAS)
        if name in self.modules and name not in self._loading:
            return self._loaded(name)
        if self._prefix(name.partition(".")[0]) is None:
            return self._stand_ins.get(name) or importlib.import_module(name)
        with self._lock:
            parent, _, child = name.rpartition(".")
            package = self.import_module(parent) if parent else None
            if name not in self.modules:
                spec = self.spec_for(name)
                if spec is None or spec.loader is None:
                    raise ModuleNotFoundError(f"No module named {name!r}", name=name)
                spec.loader.exec_module(importlib.util.module_from_spec(spec))
                if package is not None:
                    setattr(package, child, self._loaded(name))
            return self._loaded(name)

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self.import_module(importlib.util.resolve_name(name, package))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            name = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__"))
        name = name.removeprefix(ALIAS)
        top = name.partition(".")[0]
        if self._prefix(top) is None:
            library = builtins.__import__(name, globals, locals, fromlist or ())
            return self._stand_ins.get(name if fromlist else top, library)
        module = self.import_module(name)
        if not fromlist:
            return self._loaded(top)
        if hasattr(module, "__path__"):
            for child in getattr(module, "__all__", ()) if "*" in fromlist else fromlist:
                if not hasattr(module, child) and self.spec_for(f"{name}.{child}"):
                    setattr(module, child, self.import_module(f"{name}.{child}"))
        return module

    def _added_paths(self) -> list[str]:
        added = (entry for entry in sys.path if entry not in self._shared_path and isinstance(entry, str))
        return [
            entry
            for entry in added
            if os.path.normcase(os.path.abspath(entry) + os.sep).startswith(self._root)
            and "site-packages" not in entry
        ]

    def _folders(self) -> list[str]:
        return [*map(str, self.paths), *map(os.path.abspath, self._added_paths())]

    def claim_paths(self) -> None:
        """Take what scripts added off `sys.path`, where other components and later hosts would find it."""
        for entry in self._added_paths():
            sys.path.remove(entry)
            if (folder := Path(os.path.abspath(entry))) not in self.paths:
                self.paths.append(folder)

    def _search(self, name: str, folders: Sequence[str]) -> machinery.ModuleSpec | None:
        portions: list[str] = []
        for folder in folders:
            if folder not in self._finders:
                self._finders[folder] = machinery.FileFinder(folder, *_LOADERS)
            spec = self._finders[folder].find_spec(name)
            if spec is not None and spec.loader is not None:
                return spec
            portions += (spec and spec.submodule_search_locations) or ()
        namespace = machinery.ModuleSpec(name, None)
        namespace.submodule_search_locations = portions
        return namespace if portions else None

    def _prefix(self, top: str) -> str | None:
        """What goes before a top-level script module's name in `sys.modules`; None for a library."""
        if top in self._prefixes:
            return self._prefixes[top]
        if top in self._libraries:
            return None
        spec = self._search(top, self._folders())
        if spec is None:
            if top in sys.modules:
                self._libraries.add(top)
            return None
        library = machinery.PathFinder.find_spec(top)
        taken = top in sys.stdlib_module_names or bool(library and library.origin not in (None, spec.origin))
        if taken and spec.loader is None:
            return None  # As on one path, a module anywhere wins over a bare folder.
        return self._prefixes.setdefault(top, ALIAS if taken else "")

    def spec_for(self, name: str) -> machinery.ModuleSpec | None:
        prefix = self._prefix(name.partition(".")[0])
        parent = name.rpartition(".")[0]
        folders = getattr(self.modules.get(parent), "__path__", ()) if parent else self._folders()
        if prefix is None or (spec := self._search(name, list(folders))) is None:
            return None
        spec.name = prefix + name
        if isinstance(spec.loader, machinery.SourceFileLoader | machinery.SourcelessFileLoader):
            spec.loader.name = spec.name
        spec.loader = _Loader(self, name, spec.loader)
        return spec

    def execute(self, name: str, module: ModuleType, run: Callable[[ModuleType], None]) -> None:
        shown_as = module.__name__
        is_new = name not in self.modules
        vars(module)["__builtins__"] = vars(self._stand_ins["builtins"])
        self._loading.add(name)
        self._register(name, shown_as, module)
        # A thread may import while the component is not entered, and dataclasses look their module up.
        sys.modules.setdefault(shown_as, module)
        try:
            run(module)
            if self._entered() and sys.modules.get(shown_as, module) is not module:
                self._substitutes[name] = self._shown[shown_as] = sys.modules[shown_as]
        except BaseException:
            if is_new:
                del self.modules[name], self._shown[shown_as]
            raise
        finally:
            self._loading.discard(name)
            if not self._loading:
                self.claim_paths()
            if not (self._visible and name in self.modules) and sys.modules.get(shown_as) is module:
                del sys.modules[shown_as]

    def _register(self, name: str, shown_as: str, module: ModuleType) -> None:
        self.modules[name] = self._shown[shown_as] = module
        if self._visible:
            if sys.modules.get(shown_as, module) is not module:
                self._covered.setdefault(shown_as, sys.modules[shown_as])
            sys.modules[shown_as] = module

    def show(self) -> None:
        """Put the modules in `sys.modules`, where pickle, dataclasses and `mock.patch` look for them."""
        modules = sys.modules
        if not modules.keys().isdisjoint(self._shown.keys()):
            self._covered = {name: modules[name] for name in self._shown.keys() & modules.keys()}
        modules.update(self._shown)
        self._visible, self._thread = True, threading.get_ident()
        self._outer, _FINDER.importer = _FINDER.importer, self

    def hide(self) -> None:
        self._visible = False
        _FINDER.importer = self._outer
        drop = sys.modules.pop
        names: Iterable[str] = tuple(self._shown)
        if self._loading:
            # A thread is importing these, and `execute` takes them away when it has done.
            names = [name for name in names if name.removeprefix(ALIAS) not in self._loading]
        for name in names:
            drop(name, None)
        if self._covered:
            sys.modules.update(self._covered)
            self._covered = {}


def _stand_in(module: ModuleType, members: Mapping[str, Any]) -> ModuleType:
    stand_in = ModuleType(module.__name__)
    vars(stand_in).update(members, __getattr__=lambda name: getattr(module, name))
    return stand_in


class _Loader(importlib.abc.Loader):
    def __init__(self, importer: ScriptImporter, name: str, file_loader: Any) -> None:
        self._importer = importer
        self._name = name
        self._file_loader = file_loader

    def create_module(self, spec: machinery.ModuleSpec) -> ModuleType | None:
        return self._file_loader.create_module(spec) if self._file_loader else None

    def exec_module(self, module: ModuleType) -> None:
        run = self._file_loader.exec_module if self._file_loader else lambda module: None
        self._importer.execute(self._name, module, run)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file_loader, name)


class _Finder(importlib.abc.MetaPathFinder):
    """Lets library code, such as pickle, load a script module of the component that is entered."""

    importer: ScriptImporter | None = None

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        spec = self.importer and self.importer.spec_for(fullname.removeprefix(ALIAS))
        return spec if spec and spec.name == fullname else None


_FINDER = _Finder()
sys.meta_path.insert(0, _FINDER)
