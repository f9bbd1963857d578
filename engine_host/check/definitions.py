"""script-mismatch: scripts that the boot would refuse for disagreeing with their definitions."""

from __future__ import annotations

import ast

from engine_host.check.context import SIDES, Context
from engine_host.check.findings import Finding
from engine_host.check.scopes import Scope
from engine_host.check.sources import Source
from engine_host.check.values import ENTITY_BASES, PART_BASE, Instance, Values
from engine_host.project.callbacks import CONVERTER_METHODS
from engine_host.project.definitions import DictSpec, EntityDef, MethodDef, Place

# A definition may declare these for remote calls, and leave the engine to supply them.
_ENGINE_METHODS = frozenset(("destroy", "writeToDB", "teleport", "destroySpace", "destroyCellEntity"))
_ADD_NOTHING = {*ENTITY_BASES, PART_BASE, "builtins.object"}


def check(context: Context) -> None:
    side = SIDES.get(context.program.component)
    definitions = context.definitions
    if side is None:
        return
    for definition in (*definitions.entities.values(), *definitions.parts.values()):
        if side in definition.scripts:
            source = (
                context.program.find(definition.name) or context.program.sources[definition.scripts[side]]
            )
            if cls := _class_of(context, definition, source):
                for method in definition.methods[side].values():
                    _check_method(context, definition, cls, method)
    for spec in definitions.types.values():
        if isinstance(spec, DictSpec) and spec.implemented_by:
            _check_converter(context, spec)


def _report(context: Context, place: Place, message: str) -> None:
    context.findings.add(Finding(place.path, place.line or 1, "script-mismatch", message))


def _lacks(source: Source, name: str, values: Values) -> bool:
    return not (values or source.fault or name in source.module.bindings)


def _class_of(context: Context, definition: EntityDef, source: Source) -> Scope | None:
    name = definition.name
    values = context.resolver.exported(source, name)
    if _lacks(source, name, values):
        _report(context, Place(source.path), f"the script must define a class named {name}")
    cls = next((each for each in values if isinstance(each, Scope) and each.is_class), None)
    bases = {PART_BASE} if definition.is_part else ENTITY_BASES
    if cls and _is_understood(context, cls) and bases.isdisjoint(context.resolver.lineage(cls)):
        _report(context, Place(cls.path, cls.line), f"{name} must be a class derived from {min(bases)}")
    return cls


def _is_understood(context: Context, cls: Scope) -> bool:
    """False if a library's base class, a decorator or a metaclass may add what the source does not show."""
    return all(
        base in _ADD_NOTHING if isinstance(base, str) else not _is_altered(base)
        for base in context.resolver.lineage(cls)
    )


def _is_altered(cls: Scope) -> bool:
    return isinstance(cls.node, ast.ClassDef) and bool(cls.node.decorator_list or cls.node.keywords)


def _has(context: Context, cls: Scope, name: str) -> bool:
    """True unless the class certainly lacks the member."""
    resolver = context.resolver
    if resolver.owner_of(cls, name) or not _is_understood(context, cls):
        return True
    stores = [store for source in context.program.scripts.values() for store in source.stores.get(name, ())]
    patched = [resolver.of(owner, given.scope) for owner, given in stores]
    for source in {context.program.sources[b.path] for b in resolver.lineage(cls) if isinstance(b, Scope)}:
        patched += [
            resolver.of(call.args[0], scope)
            for scope in source.scopes
            for call in scope.calls
            if call.args and "builtins.setattr" in resolver.of(call.func, scope)
        ]
    return any(base in owners for owners in patched for base in resolver.lineage(cls))


def _check_method(context: Context, definition: EntityDef, cls: Scope, method: MethodDef) -> None:
    title, declared = f"{definition.name}.{method.name}", len(method.arguments)
    if method.name not in _ENGINE_METHODS and not _has(context, cls, method.name):
        script = context.findings.place(cls.path, cls.line)
        _report(
            context, method.place, f"{title} is declared here, but the class at {script} does not define it"
        )
    for function in context.resolver.member(cls, method.name):
        if isinstance(function, Scope) and function.is_function and not function.decorators:
            taken = len(function.parameters) - 1
            if taken - declared not in ((0, 1) if method.exposed else (0,)):
                where = context.findings.place(method.place.path, method.place.line or 1)
                message = f"{title} takes {taken} argument(s), but {where} declares {declared}"
                _report(context, Place(function.path, function.line), message)


def _check_converter(context: Context, spec: DictSpec) -> None:
    module, _, name = spec.implemented_by.rpartition(".")
    source = context.program.find(module)
    values = context.resolver.exported(source, name) if source else ()
    faults = []
    if source is None:
        faults.append(f"there is no script named {module}")
    elif _lacks(source, name, values):
        faults.append(f"{module} does not define {name}")
    for value in values:
        cls = value.cls if isinstance(value, Instance) else value
        if isinstance(cls, Scope) and cls.is_class:
            faults += [f"it has no {each}" for each in CONVERTER_METHODS if not _has(context, cls, each)]
    if faults:
        _report(context, spec.place, f"{spec.name} is implemented by {spec.implemented_by}, but {faults[0]}")
