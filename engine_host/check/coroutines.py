"""Coroutines, tasks and sessions that are lost, spun or made too often."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from engine_host.check.context import Context, spelling
from engine_host.check.scopes import Scope, last_name, own_nodes
from engine_host.check.values import Pending, Values

_LOOP = r"asyncio\.(get_event_loop|get_running_loop|new_event_loop|AbstractEventLoop)\(\)"
_SESSION = r"aiohttp(\.client)?\.ClientSession|httpx\.AsyncClient"
_STARTS_TASK = re.compile(
    rf"asyncio(\.tasks)?\.(create_task|ensure_future|gather|shield)|{_LOOP}\.create_task"
)
_MAKES_SESSION = re.compile(rf"{_SESSION}|aiohttp\.request")
_LIBRARY_COROUTINE = re.compile(
    r"(asyncio\.(sleep|wait|wait_for|to_thread|open_connection|start_server|create_subprocess_\w+)"
    r"|asyncio\.(\w*Queue\(\)\.(get|put|join)|(Lock|\w*Semaphore)\(\)\.acquire|(Event|Condition)\(\)\.wait)"
    r"|asyncio\.StreamWriter\(\)\.(drain|wait_closed)"
    rf"|{_LOOP}\.(create_server|create_connection|getaddrinfo|sock_\w+)"
    rf"|({_SESSION})\(\)\.(a?close|get|post|put|patch|delete|request)"
    r"|aiohttp\.ClientSession\(\)\.\w+\(\)\.(json|text|read)"
    r"|aiohttp\.web\.(AppRunner\(\)\.(setup|cleanup)|TCPSite\(\)\.(start|stop)|Request\(\)\.(json|text|read)))"
)
_COROUTINE_MEMBERS = re.compile(r"close|send|throw|cr_\w+|__\w+__")
_RUNS_ONCE = re.compile(r"on\w+(App|DBMgr)(Ready|ShutDown)|onInit|onFinish|plugin_st(art|op)|host_stopping")
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def check(context: Context, scope: Scope) -> None:
    for call in scope.calls:
        _check_call(context, call, scope)
    if scope.is_async:
        for node in scope.parents:
            if isinstance(node, ast.While) and _spins(context, node, scope):
                message = (
                    "this loop never waits: sleep(0) makes it ready again at once; sleep for a real interval"
                )
                sleeps = [each.lineno for each in own_nodes(node) if isinstance(each, ast.Await)]
                context.findings.add(scope.finding(node, "busy-loop", message), max(sleeps))


def _is_coroutine(callees: list[str], results: Values) -> bool:
    """A library's coroutine goes by the name that is called, since its result looks the same once awaited."""
    if any(map(_LIBRARY_COROUTINE.fullmatch, callees)):
        return True
    # What comes from `globals().get(...)` and the like says nothing either way.
    telling = [each for each in results if not (isinstance(each, str) and each.startswith("builtins."))]
    return bool(telling) and all(isinstance(each, Pending) for each in telling)


def _check_call(context: Context, call: ast.Call, scope: Scope) -> None:
    if isinstance(scope.parents[call], ast.Await):
        return
    names, results = context.resolver.names(call.func, scope), context.resolver.of(call, scope)
    on_a_loop = last_name(call) == "create_task" and spelling(call).lower().endswith("loop.create_task()")
    if on_a_loop or any(map(_STARTS_TASK.fullmatch, names)):
        if all(_lets_go(user, "add_done_callback", "set_name") for user in _users(call, scope)):
            message = (
                f"the task from {spelling(call)} is dropped, so nothing cancels it or reads its error;"
                " keep it, or use background_tasks.spawn"
            )
            context.report(scope, call, "dropped-task", message)
    elif _is_coroutine(names, results):
        if all(_lets_go(user) or _wants_a_value(user, used) for user, used in _uses(call, scope)):
            message = f"{spelling(call)} makes a coroutine that never runs; await it, or start it as a task"
            context.report(scope, call, "never-awaited", message)
    elif any(map(_MAKES_SESSION.fullmatch, names)) and _is_short_lived(context, call, scope):
        message = (
            f"{spelling(call)} makes a new connection pool each time;"
            " make one session at start-up and share it, or use shared_http"
        )
        context.report(scope, call, "session-per-request", message)


def _uses(node: ast.expr, scope: Scope, follow: bool = True) -> Iterator[tuple[ast.AST, ast.expr]]:
    """The nodes that take the value of `node`, each with its child that carries it."""
    parent = scope.parents[node]
    match parent:
        case (
            ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) | ast.withitem(_, ast.Name(name))
        ) if follow and scope.is_function and name not in scope.outer_names:
            if isinstance(parent, ast.withitem):
                yield parent, node
            for read, inner in scope.reads.get(name, ()):
                yield from _uses(read, inner, follow=False)
        case ast.ListComp(item) | ast.IfExp(_, item, _) | ast.IfExp(_, _, item) if item is node:
            yield from _uses(parent, scope, follow)
        case ast.BoolOp() if isinstance(scope.parents[parent], ast.Expr | ast.If | ast.While):
            yield from _uses(parent, scope, follow)
        case _:
            yield parent, node


def _users(node: ast.expr, scope: Scope) -> Iterator[ast.AST]:
    return (user for user, _ in _uses(node, scope))


def _lets_go(user: ast.AST, *after: str) -> bool:
    return isinstance(user, ast.Expr) or (isinstance(user, ast.Attribute) and user.attr in after)


def _wants_a_value(user: ast.AST, used: ast.expr) -> bool:
    """Whether the code takes the coroutine for its result."""
    match user:
        case ast.Attribute(_, name):
            return not _COROUTINE_MEMBERS.fullmatch(name)
        case ast.Assign([ast.Tuple()]) | ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.FormattedValue():
            return True
        case ast.Call(ast.Name("print" | "len" | "int" | "str" | "bool")):
            return True
    return any(getattr(user, field, None) is used for field in ("test", "iter")) or (
        isinstance(user, ast.Subscript) and user.value is used
    )


def _is_short_lived(context: Context, call: ast.Call, scope: Scope) -> bool:
    if not scope.is_function:
        return False
    users = list(_users(call, scope))
    entered = [scope.parents[user] for user in users if isinstance(user, ast.withitem)]
    is_closed = any(isinstance(user, ast.Attribute) and user.attr in ("close", "aclose") for user in users)
    is_kept = any(isinstance(user, ast.Assign | ast.Return) for user in users)
    if (
        not entered
        and (is_kept or not is_closed)
        and not all(isinstance(user, ast.Attribute) for user in users)
    ):
        return False  # It is stored, returned or handed on.
    if any(isinstance(each, _LOOPS) for each in scope.ancestors(call)):
        return True
    lasts = (ast.While, ast.AsyncFor, ast.Yield)
    lifetime = [node for block in entered for node in own_nodes(block)] or scope.parents
    if any(isinstance(node, lasts) for node in lifetime):
        return False
    return not _runs_once(context, scope, depth=3)


def _runs_once(context: Context, function: Scope, depth: int) -> bool:
    if _RUNS_ONCE.fullmatch(function.name):
        return True
    callers = context.graph.callers(function) if depth else []
    return bool(callers) and all(
        _runs_once(context, scope, depth - 1)
        and not any(isinstance(n, _LOOPS) for n in scope.ancestors(call))
        for call, scope in callers
    )


def _spins(context: Context, loop: ast.While, scope: Scope) -> bool:
    if not (isinstance(loop.test, ast.Constant) and loop.test.value):
        return False
    nodes = own_nodes(loop)
    waits = [node for node in nodes if isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith | ast.Yield)]
    if not waits or not all(_is_sleep_zero(context, node, scope) for node in waits):
        return False
    # A loop that works through something until it runs out is a job in batches, not a spin.
    changed = {
        spelling(n) for n in nodes if isinstance(n, ast.expr) and isinstance(getattr(n, "ctx", 0), ast.Store)
    }
    changed |= {
        spelling(n.func.value)
        for n in nodes
        if isinstance(n, ast.Call) and _is_work(n, scope)
        if isinstance(n.func, ast.Attribute)
    }
    for node in nodes:
        if isinstance(node, ast.If | ast.ExceptHandler) and any(
            isinstance(each, ast.Break | ast.Return) for each in own_nodes(node)
        ):
            if isinstance(node, ast.ExceptHandler):
                return False
            tested = {spelling(each) for each in ast.walk(node.test) if isinstance(each, ast.expr)}
            ends_with_life = any(each.endswith((".isDestroyed", ".isShuttingDown")) for each in tested)
            if (tested & changed) - {scope.self_name} and not ends_with_life:
                return False
    return True


def _is_work(call: ast.Call, scope: Scope) -> bool:
    """A call in a condition only asks."""
    child: ast.AST = call
    for parent in scope.ancestors(call):
        if isinstance(parent, ast.stmt):
            return getattr(parent, "test", None) is not child
        child = parent
    return True


def _is_sleep_zero(context: Context, node: ast.AST, scope: Scope) -> bool:
    match node:
        case ast.Await(
            ast.Call(function, [delay, *_]) | ast.Call(function, [], [ast.keyword("delay", delay)])
        ):
            delay = scope.origin(delay)
            is_zero = isinstance(delay, ast.Constant) and delay.value == 0
            return is_zero and "asyncio.sleep" in context.resolver.of(function, scope)
    return False
