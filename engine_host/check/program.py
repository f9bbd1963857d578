"""The scripts that one component sees, found as its `import` would find them."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from engine_host.check.scopes import Import
from engine_host.check.sources import Source, Sources
from engine_host.hooks.discovery import bundled
from engine_host.project.importer import ScriptImporter

_BUILT_IN = frozenset(("KBEngine", "Math", "KBExtra", "EntityDef", "EngineHost", *sys.builtin_module_names))


class Program:
    def __init__(self, component: str, paths: Sequence[Path], sources: Sources) -> None:
        self.component = component
        self.paths = paths
        self.sources = sources
        self._helpers = bundled("server_common")
        self._importer = ScriptImporter([*paths, self._helpers], {})
        self._found: dict[str, Source | None] = {}
        #: The project's files that this component imports, or that are checked as if it did.
        self.scripts: dict[Path, Source] = {}

    def find(self, name: str) -> Source | None:
        if name not in self._found:
            path = None if name.partition(".")[0] in _BUILT_IN else self._importer.find(name)
            self._found[name] = self.sources[path] if path and path.suffix == ".py" else None
        return self._found[name]

    def is_helper(self, path: Path) -> bool:
        """Whether it is one of the host's own script modules, which are followed but not reported on."""
        return path.parent == self._helpers

    def module_name(self, imported: Import, importer: Path) -> str:
        """The absolute name of the module that an import statement names."""
        if not imported.level:
            return imported.module
        package = importer.parents[min(imported.level, len(importer.parents)) - 1]
        ways = [package.relative_to(root).parts for root in self.paths if package.is_relative_to(root)]
        steps = min(filter(None, ways), key=len, default=())
        return ".".join(filter(None, (*steps, imported.module)))

    def along(self, name: str) -> list[Source]:
        """What importing `name` runs: its packages, then itself."""
        names = accumulate(name.split("."), lambda package, step: f"{package}.{step}")
        return [source for source in map(self.find, names) if source]

    def load(self, sources: Iterable[Source]) -> None:
        """Add these, and all that they import."""
        pending = list(sources)
        while pending:
            source = pending.pop()
            if source.path not in self.scripts and not self.is_helper(source.path):
                self.scripts[source.path] = source
                for each in source.imports:
                    name = f"{self.module_name(each, source.path)}.{each.member}".strip(".")
                    pending += self.along(name) if name else ()
