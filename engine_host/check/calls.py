"""Who calls a function, with what, and where calls lead."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from engine_host.check.scopes import Import, Scope, last_name
from engine_host.check.values import Resolver


class Site(NamedTuple):
    scope: Scope
    node: ast.expr


class CallGraph:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._callers: dict[str, dict[Scope, list[tuple[ast.Call, Scope]]]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[ast.Call, Scope]]]:
        """Only calls of the right name need to be resolved."""
        calls = defaultdict(list)
        for scope in self._resolver.scopes:
            for call in scope.calls:
                name = last_name(call)
                match call.func, scope.module.bindings.get(name):
                    case ast.Name(), [(Import(member=original), _)]:
                        name = original
                calls[name].append((call, scope))
        return dict(calls)

    def callers(self, function: Scope) -> list[tuple[ast.Call, Scope]]:
        if function.name not in self._callers:
            found = self._callers[function.name] = defaultdict(list)
            for call, scope in self._by_name.get(function.name, ()):
                for callee in self._resolver.functions(call.func, scope):
                    found[callee].append((call, scope))
        return self._callers[function.name].get(function, [])

    def arguments(self, call: ast.Call, scope: Scope, function: Scope) -> dict[str, ast.expr]:
        """The expressions that a call gives to the function's parameters, `self` included."""
        given, parameters = list(call.args), function.parameters
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if function.self_name:
            if owner and last_name(owner) == "super" and scope.self_name:
                given.insert(0, ast.copy_location(ast.Name(scope.self_name, ast.Load()), call))
            elif owner is None or "classmethod" in function.decorators or last_name(call) != function.name:
                parameters = parameters[1:]
            elif not any(isinstance(each, Scope) for each in self._resolver.of(owner, scope)):
                given.insert(0, owner)
        plain = next((n for n, each in enumerate(given) if isinstance(each, ast.Starred)), len(given))
        by_place = dict(zip(parameters, given[:plain], strict=False))
        return by_place | {each.arg: each.value for each in call.keywords if each.arg}

    def plain_callees(self, call: ast.Call, scope: Scope) -> list[Scope]:
        return [each for each in self._resolver.functions(call.func, scope) if not each.is_async]

    def nearest_faults(
        self, starts: Iterable[Scope], first_fault: Callable[[Scope], ast.expr | None]
    ) -> dict[Scope, Site]:
        """For each function that leads to a fault, through any depth of plain functions, the nearest one."""
        functions = list(dict.fromkeys(starts))
        seen, callers = set(functions), defaultdict(list)
        found: dict[Scope, Site] = {}
        for function in functions:  # Both lists grow while they are walked.
            if node := first_fault(function):
                found[function] = Site(function, node)
                continue
            for call in function.calls:
                for callee in self.plain_callees(call, function):
                    callers[callee].append(function)
                    if callee not in seen:
                        seen.add(callee)
                        functions.append(callee)
        guilty = list(found)
        for function in guilty:
            for caller in callers[function]:
                if caller not in found:
                    found[caller] = found[function]
                    guilty.append(caller)
        return found
