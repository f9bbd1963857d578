"""entity-in-thread: an entity, or the KBEngine API, handed to another thread."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from engine_host.check.context import Context, spelling
from engine_host.check.entities import CONSTANT_MEMBERS
from engine_host.check.scopes import Scope, last_name
from engine_host.check.values import ENTITY

_STARTS_THREAD = re.compile(
    r"asyncio\.to_thread|threading\.(Thread|Timer)|_thread\.start_new_thread"
    r"|concurrent\.futures\.[\w.]*Executor\(\)\.(submit|map)"
    r"|multiprocessing\.(pool\.ThreadPool|dummy\.Pool)\(\)\.(apply|map|starmap)(_async)?"
)
# KBEDebug calls the first two, and logging from a thread is fine.
_ENGINE_API = re.compile(r"KBEngine\.(?!scriptLogType|publish|component|[A-Z])\w+")
_ENTITY_CALLS = ("base", "cell", "client", "allClients", "otherClients")


def check(context: Context, scope: Scope) -> None:
    for call in scope.calls:
        names = context.resolver.names(call.func, scope)
        for callee in context.resolver.of(call.func, scope):
            if isinstance(callee, Scope) and callee.is_class:  # A subclass of Thread.
                names += [base for base in context.resolver.lineage(callee) if isinstance(base, str)]
        if last_name(call) == "run_in_executor" or any(map(_STARTS_THREAD.fullmatch, names)):
            handed = [*call.args, *(each.value for each in call.keywords)]
            if fault := next((text for each in handed for text in _faults(context, each, scope)), None):
                message = (
                    f"{spelling(call)} {fault}; give a thread plain data, and apply its result afterwards"
                )
                context.report(scope, call, "entity-in-thread", message)


def _faults(context: Context, node: ast.expr, scope: Scope) -> Iterator[str]:
    resolver = context.resolver
    functions = [each for each in resolver.of(node, scope) if isinstance(each, Scope) and each.is_function]
    if _is_engine_object(context, node, scope, functions):
        yield f"hands {spelling(node)} to another thread"
    found = context.graph.nearest_faults(functions, lambda function: _first_touch(context, function))
    for inner, culprit in (found[each] for each in functions if each in found):
        yield f"runs code in another thread that uses {spelling(culprit)} at {context.place(inner, culprit)}"
    inside: list[ast.expr] = []
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        inside = node.elts
    elif isinstance(node, ast.Dict):
        inside = node.values
    elif isinstance(node, ast.Call) and last_name(node) in ("partial", "Functor", "dict"):
        inside = [*node.args, *(each.value for each in node.keywords)]
    for each in inside:
        yield from _faults(context, each, scope)


def _is_engine_object(context: Context, node: ast.expr, scope: Scope, functions: list[Scope]) -> bool:
    entities, names = context.entities, context.resolver.names(node, scope)
    if entities.is_entity(node, scope) or entities.holds_entities(node, scope):
        return True
    if any(map(_ENGINE_API.fullmatch, names)):
        return True
    if any(name.startswith(f"{ENTITY}.{call}.") for name in names for call in _ENTITY_CALLS):
        return True
    if not (isinstance(node, ast.Attribute) and entities.is_entity(node.value, scope)):
        return False
    is_method = any(each.self_name and "classmethod" not in each.decorators for each in functions)
    return is_method or node.attr in (*_ENTITY_CALLS, "writeToDB", "destroy", "addTimer")


def _first_touch(context: Context, function: Scope) -> ast.expr | None:
    """Its first use of the KBEngine API, or of an entity that it closes over."""
    if context.program.is_helper(function.path):
        return None
    touches = []
    for node in function.parents:
        if not isinstance(node, ast.Name | ast.Attribute):
            continue
        is_free = isinstance(node, ast.Name) and node.id not in function.bindings
        is_harmless = getattr(function.parents[node], "attr", None) in CONSTANT_MEMBERS
        is_api = any(map(_ENGINE_API.fullmatch, context.resolver.names(node, function)))
        if is_api or (is_free and not is_harmless and context.entities.is_entity(node, function)):
            touches.append(node)
    return min(touches, key=lambda node: (node.lineno, node.col_offset), default=None)
