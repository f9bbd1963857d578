"""Checks a whole project: decides which files each component sees, and runs every check on them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine_host.check import blocking, callbacks, coroutines, definitions, settings, stale, threads
from engine_host.check.context import SIDES, Context
from engine_host.check.findings import Code, Finding, Findings
from engine_host.check.plugins import PluginCheck
from engine_host.check.program import Program
from engine_host.check.sources import Sources
from engine_host.errors import HostError
from engine_host.project.def_reader import load_definitions
from engine_host.project.definitions import Definitions, DictSpec
from engine_host.project.layout import FOLDERS, Project, python_files
from engine_host.project.plugin_list import read_nex_plugins
from engine_host.project.settings import KEYS

_SHARED_FOLDERS = ("common", "data", "user_type", "server_common")


class Report(NamedTuple):
    findings: list[Finding]
    scripts: int  # How many were read.


def check_project(path: str | os.PathLike[str], prop: str | None = None) -> Report:
    """Raises HostError only if `path` is not a project."""
    was_collecting = gc.isenabled()
    gc.disable()  # Syntax trees are millions of objects, and none is garbage.
    try:
        return _check(Path(path), prop)
    finally:
        if was_collecting:
            gc.enable()


def _check(path: Path, prop: str | None) -> Report:
    findings, sources = Findings(path.resolve()), Sources()
    project = _open(path, prop, findings)
    if project is None:
        return Report(findings.in_order(), 0)
    settings.check(project.settings, findings)
    _read_nex_plugins(project, findings)
    declared = _definitions(project, findings)

    contexts = []
    for name in (*FOLDERS, "service"):
        paths = project.script_paths(name) or [project.res / "plugins"]
        context = Context(project, declared, Program(name, paths, sources), findings)
        if name == "service":
            PluginCheck(context).check()
        else:
            _load_as_the_boot_does(context)
        for source in context.program.scripts.values():
            if source.fault:
                findings.add(source.fault)
        contexts.append(context)

    # Nothing imports the rest yet. Public projects ship such files that do not even compile.
    seen = {file for context in contexts for file in context.program.scripts}
    for context in contexts:
        context.program.load(sources[file] for file in _other_files(context) if file not in seen)
        seen.update(context.program.scripts)
        _check_scripts(context)
    return Report(findings.in_order(), len(seen))


def _open(path: Path, prop: str | None, findings: Findings) -> Project | None:
    """A bad value is reported and then replaced by its default, so that the other checks still run."""
    defaults: dict[str, str] = {}
    while True:
        try:
            return Project.open(path, prop=prop, overrides=defaults)
        except HostError as error:
            file, key = Path(error.path or path), error.message.partition(" ")[0]
            if file.resolve() == path.resolve() or (prop and file.suffix == ".xml" and not file.exists()):
                raise
            findings.add(Finding.from_error(error, "bad-setting", path))
            if key not in KEYS or key in defaults:
                return None
            defaults[key] = str(KEYS[key].default)


def _read_nex_plugins(project: Project, findings: Findings) -> None:
    faults: list[HostError] = []
    try:
        read_nex_plugins(project, faults)
    except HostError as error:
        faults.append(error)
    for fault in faults:
        findings.add(Finding.from_error(fault, "bad-plugin", project.scripts / "plugins.xml"))


def _definitions(project: Project, findings: Findings) -> Definitions:
    faults: list[HostError] = []
    declared = load_definitions(project, faults)
    for fault in (*faults, *declared.warnings):
        code: Code = "unknown-type" if fault.message.startswith("unknown type") else "bad-definition"
        findings.add(Finding.from_error(fault, code, project.scripts / "entities.xml"))
    # A fault in the definitions may be why the type is absent.
    if not faults and (error := project.account_type_error(declared.entities)):
        findings.add(Finding.from_error(error, "bad-setting", project.scripts / "entities.xml"))
    return declared


def _load_as_the_boot_does(context: Context) -> None:
    project, program, component = context.project, context.program, context.program.component
    entry = project.settings.entry_script(component)
    names = [entry]
    if not program.find(entry) and (error := project.settings.missing_entry_error(component)):
        context.findings.add(Finding.from_error(error, "bad-setting", project.root))
    names += [each.entries[component] for each in project.extensions if component in each.entries]
    side = SIDES.get(component) or ("client" if component == "bots" else None)
    types = (*context.definitions.entities.values(), *context.definitions.parts.values())
    names += [each.name for each in types if side in each.sides]
    if side:
        specs = (each for each in context.definitions.types.values() if isinstance(each, DictSpec))
        names += [each.implemented_by.rpartition(".")[0] for each in specs if each.implemented_by]
    if component in SIDES:
        for file, module in project.imported_at_boot(component).items():
            if file.is_file():
                program.load([program.sources[file]])
                names.append(module.rpartition(".")[0])  # Its package.
    program.load(source for name in names for source in program.along(name))


def _other_files(context: Context) -> Iterator[Path]:
    project, component = context.project, context.program.component
    if component not in FOLDERS:
        yield from filter(Path.is_file, python_files(project.res / "plugins"))
        return
    for root in (project.scripts, *(extension.folder for extension in project.extensions)):
        for folder in (*_SHARED_FOLDERS * (component == "baseapp"), FOLDERS[component]):
            yield from filter(Path.is_file, python_files(root / folder))


def _check_scripts(context: Context) -> None:
    definitions.check(context)
    if context.program.component in FOLDERS:
        callbacks.check(context)
    blocking.check(context)
    stale_check = stale.Checker(context)
    for scope in context.resolver.scopes:
        try:
            coroutines.check(context, scope)
            threads.check(context, scope)
            stale_check.check(scope)
        except RecursionError:
            context.report(scope, scope.node, "bad-script", "this code is nested too deeply to be checked")
