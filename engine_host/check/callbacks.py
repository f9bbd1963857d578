"""Script callbacks that the engine cannot call as they are written."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from engine_host.check.context import SIDES, Context, spelling
from engine_host.check.scopes import FunctionNode, Scope
from engine_host.check.values import PART_BASE, Pending, Values
from engine_host.project.callbacks import (
    ENTITY,
    NEX_HOOKS,
    PART,
    PROXY,
    Callback,
    entity_callbacks,
    entry_callbacks,
)

_NEED_A_RUNNING_LOOP = {"asyncio.create_task", "asyncio.get_running_loop"}


def check(context: Context) -> None:
    component, resolver = context.program.component, context.resolver
    entry = context.program.find(context.project.settings.entry_script(component))
    for row in entry_callbacks(component).values() if entry else ():
        for function in _functions(resolver.exported(entry, row.name) if entry else ()):
            _check_callback(context, function, row, len(row.parameters))
    for extension in context.project.extensions:
        if component in extension.entries and (entry := context.program.find(extension.entries[component])):
            for hook in (each for name in NEX_HOOKS for each in _functions(resolver.exported(entry, name))):
                if _gives_coroutine(context, hook):
                    message = f"{hook.title} must be a plain function: Nex never runs a plugin's coroutine"
                    context.report(hook, hook.node, "async-callback", message)
    rows = entity_callbacks(component).values()
    for cls in resolver.heirs if rows else ():
        if cls in resolver.heirs[cls]:
            _check_class(context, cls, list(rows))


def _functions(values: Values) -> Iterator[Scope]:
    return (each for each in values if isinstance(each, Scope) and each.is_function)


def _check_class(context: Context, cls: Scope, rows: list[Callback]) -> None:
    resolver, definitions = context.resolver, context.definitions
    lineage = resolver.lineage(cls)
    is_part = PART_BASE in lineage
    definition = (definitions.parts if is_part else definitions.entities).get(cls.name)
    owners = {ENTITY: True, PART: is_part, PROXY: is_part or "KBEngine.Proxy" in lineage}
    for row in rows:
        for function in _functions(resolver.member(cls, row.name)) if owners[row.owner] else ():
            count = len(row.parameters) + bool(function.self_name)
            _check_callback(context, function, row, count if definition else None)
    for function in _functions(resolver.member(cls, "__init__")):
        if function.is_async:
            context.report(
                function, function.node, "async-callback", f"{function.title} cannot be `async def`"
            )
    side = SIDES.get(context.program.component, "client")
    for name in definition.methods[side] if definition else ():
        for function in _functions(resolver.member(cls, name)):
            _check_loop(context, function)


def _check_callback(context: Context, function: Scope, row: Callback, arguments: int | None) -> None:
    if not row.may_be_async and _gives_coroutine(context, function):
        message = f"{function.title} must be a plain function: the engine needs its answer at once"
        context.report(function, function.node, "async-callback", message)
    else:
        _check_loop(context, function)
    if (
        arguments is not None
        and not row.never
        and not function.decorators
        and not _takes(function, arguments)
    ):
        message = f"{function.title} cannot take the engine's call, {row.name}({', '.join(row.parameters)})"
        context.report(function, function.node, "callback-signature", message)


def _gives_coroutine(context: Context, function: Scope) -> bool:
    return any(isinstance(each, Pending) for each in context.resolver.result(function)) or function.is_async


def _check_loop(context: Context, function: Scope) -> None:
    if _gives_coroutine(context, function) and not context.project.settings.asyncio_repeat_offset:
        message = (
            f"{function.title} never runs as a coroutine while asyncio is off;"
            " set asyncioRepeatOffset to 0.01 in res/server/kbengine.xml"
        )
        context.report(function, function.node, "asyncio-off", message)
    for call in () if function.is_async else function.calls:
        if not _NEED_A_RUNNING_LOOP.isdisjoint(context.resolver.of(call.func, function)) and not any(
            isinstance(each, ast.Try) for each in function.ancestors(call)
        ):
            message = (
                f"{spelling(call)} raises in {function.title}, since no loop is running in a plain callback;"
                " use asyncio.ensure_future or asyncio.get_event_loop"
            )
            context.report(function, call, "no-running-loop", message)


def _takes(function: Scope, count: int) -> bool:
    assert isinstance(function.node, FunctionNode)
    signature, named = function.node.args, len(function.parameters)
    enough = count >= named - len(signature.defaults) and all(signature.kw_defaults)
    return enough and (count <= named or signature.vararg is not None)
