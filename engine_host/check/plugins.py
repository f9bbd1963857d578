"""bad-plugin: plugin lists, requirements and hooks that would stop the boot. No plugin is imported."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine_host.check.context import Context
from engine_host.check.findings import Finding
from engine_host.check.scopes import Scope
from engine_host.check.sources import Source
from engine_host.errors import HostError
from engine_host.hooks import discovery, specs
from engine_host.project.plugin_list import read_plugin_list


class PluginCheck:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._list = context.project.res / "plugins.xml"
        self._own = discovery.in_project(context.project.res / "plugins", context.program.find)
        self._origins: dict[str, str] = {}

    def check(self) -> None:
        """Check the list, and load what it enables into the program."""
        try:
            listed = read_plugin_list(self._list)
        except HostError as error:
            self._context.findings.add(Finding.from_error(error, "bad-plugin", self._list))
            return
        for name, settings in listed.items():
            self._enable(name, Finding(self._list, settings.line or 1, "bad-plugin", ""), ())
        self._check_hooks()

    def _enable(self, name: str, at: Finding, needed_by: tuple[str, ...]) -> None:
        findings = self._context.findings
        if name in needed_by:
            chain = " requires ".join((*needed_by, name))
            findings.add(at._replace(message=f"plugins require each other: {chain}"))
        elif name not in self._origins:
            found = discovery.find(name, self._own)
            if found is None:
                findings.add(at._replace(message=discovery.unknown_plugin(name, self._own)))
                return
            self._origins[name] = found.origin
            if name in self._own and (source := self._context.program.find(name)):
                self._context.program.load([source])
                for node in _requirements(source):
                    self._enable(
                        str(node.value), source.module.finding(node, "bad-plugin", ""), (*needed_by, name)
                    )

    def _check_hooks(self) -> None:
        context = self._context
        scripts = list(context.program.scripts.values())
        implementations = [each for each in _marked(scripts, "hookimpl") if not _is_special(each)]
        if not implementations:
            return
        first_party = discovery.bundled("plugins").glob("*/hookspecs.py")
        files = [context.program.sources[path] for path in (*first_party, Path(specs.__file__))]
        hooks = {each.name: _required(each) for each in _marked((*files, *scripts), "hookspec")}
        for function in implementations:
            if function.name in hooks:
                taken = hooks[function.name]
                if extra := [name for name in _required(function) if name not in taken]:
                    message = (
                        f"the hook {function.name} has no argument {extra[0]}; it has {', '.join(taken)}"
                    )
                    context.report(function, function.node, "bad-plugin", message)
            elif "installed" not in self._origins.values():  # Their hooks cannot be known without importing.
                nearest = difflib.get_close_matches(function.name, hooks, n=1, cutoff=0)[0]
                message = f"unknown hook {function.name}; the nearest is {nearest}"
                context.report(function, function.node, "bad-plugin", message)


def _requirements(source: Source) -> list[ast.Constant]:
    listed = source.module.origin(ast.Name("requires"))
    return [item for item in getattr(listed, "elts", ()) if isinstance(item, ast.Constant)]


def _marked(sources: Iterable[Source], marker: str) -> Iterator[Scope]:
    return (scope for source in sources for scope in source.scopes if marker in scope.decorators)


def _is_special(function: Scope) -> bool:
    """Its name need not be a hook's."""
    options = [
        k.arg for each in getattr(function.node, "decorator_list", ()) for k in getattr(each, "keywords", ())
    ]
    return "specname" in options or "optionalhook" in options


def _required(function: Scope) -> list[str]:
    """The parameters that pluggy fills: those with no default."""
    assert isinstance(function.node, ast.FunctionDef | ast.AsyncFunctionDef)
    end = len(function.parameters) - len(function.node.args.defaults)
    return function.parameters[bool(function.self_name) : end]
