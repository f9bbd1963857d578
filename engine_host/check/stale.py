"""stale-entity: an entity used after an `await`, with no fresh look-up or `isDestroyed` test since."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple, TypeAlias

from engine_host.check.context import Context, spelling
from engine_host.check.entities import CONSTANT_MEMBERS
from engine_host.check.flow import Flow
from engine_host.check.scopes import Scope, last_name

_MAX_CALL_DEPTH = 8
_TABLE = "KBEngine.entities"
_ENTERS_AT_ONCE = re.compile(r"(asyncio|async_timeout)\.(timeout(_at)?|TaskGroup)\(\)")
_GUARDS = ("latest_request.begin", "latest_request.apply")
_ALREADY_DESTROYED = ("onDestroy", "onDetached")


class Doubt(NamedTuple):
    line: int  # Of the await.
    known_dead: bool = False  # A test has said so, and the author is dealing with it.


#: The names whose entities may be gone. A loop's snapshot of entities goes by its expression.
State: TypeAlias = dict[str | ast.expr, Doubt]


class Summary(NamedTuple):
    """What a function does with a parameter whose entity may be gone."""

    uses: bool = True
    tests: bool = False
    leaves_sure: bool = False
    waits: bool = False


class Checker:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._summaries: dict[tuple[Scope, str], Summary] = {}
        self._tied: dict[tuple[Scope, str], bool] = {}
        self._depth = 0

    def check(self, function: Scope) -> None:
        if not function.is_async:
            return
        entities = self.context.entities
        read = {node.id: node for node in function.names}.values()
        names = {
            n.id for n in read if entities.is_entity(n, function) or entities.holds_entities(n, function)
        }
        names = {name for name in names if not self._is_tied(function, name, _MAX_CALL_DEPTH)}
        if function.name in _ALREADY_DESTROYED:
            names.discard(function.self_name or "")
        if not names and not any(last_name(call) in ("values", "items") for call in function.calls):
            return
        walk = _Walk(self, function, names)
        walk.run(function.body, {})
        for (name, line), node in walk.uses.items():
            message = (
                f"{name} may have been destroyed during the await at line {line};"
                f" test {name}.isDestroyed, or look it up again in KBEngine.entities"
            )
            self.context.report(function, node, "stale-entity", message, subject=name)

    def _is_tied(self, function: Scope, name: str, depth: int) -> bool:
        """Whether the coroutine only ever runs in tasks that are cancelled when this entity is destroyed."""
        graph, resolver = self.context.graph, self.context.resolver
        key = function, name
        if key in self._tied or not depth:
            return self._tied.get(key, False)

        def ties(call: ast.Call, scope: Scope) -> bool:
            is_own = name in function.bindings
            given = graph.arguments(call, scope, function).get(name) if is_own else ast.Name(name)
            match scope.parents[call], given:
                case ast.Await(), ast.Name(outer):
                    return self._is_tied(scope, outer, depth - 1)
                case ast.Call(starter, _, keywords), ast.expr() as entity:
                    owners = [spelling(each.value) for each in keywords if each.arg == "entity"]
                    spawns = any(
                        f.full_name == "background_tasks.spawn" for f in resolver.functions(starter, scope)
                    )
                    return spawns and owners in ([spelling(entity)], [f"{spelling(entity)}.owner"])
            return False

        self._tied[key] = False
        callers = graph.callers(function)
        self._tied[key] = bool(callers) and all(ties(*each) for each in callers)
        return self._tied[key]

    def summary(self, function: Scope, name: str) -> Summary:
        key = function, name
        if key not in self._summaries:
            if self._depth >= _MAX_CALL_DEPTH:
                return Summary()
            self._summaries[key] = Summary(uses=False)
            self._depth += 1
            try:
                walk = _Walk(self, function, {name})
                end = walk.run(function.body, {name: Doubt(0)})
            finally:
                self._depth -= 1
            sure = end is not None and name not in end
            self._summaries[key] = Summary((name, 0) in walk.uses, walk.has_tested, sure, function.is_async)
        return self._summaries[key]


class _Walk(Flow[State]):
    def __init__(self, checker: Checker, scope: Scope, names: set[str]) -> None:
        super().__init__()
        self.checker = checker
        self.resolver = checker.context.resolver
        self.entities = checker.context.entities
        self.scope = scope
        self.names: set[str | ast.expr] = {*names}
        #: The first use of each name after each await.
        self.uses: dict[tuple[str, int], ast.expr] = {}
        self.has_tested = False
        self._handovers: dict[ast.Call, list[tuple[str, Summary]]] = {}

    def merge(self, one: State, other: State) -> State:
        merged = {}
        for name in one.keys() | other.keys():
            doubts = [state[name] for state in (one, other) if name in state]
            known_dead = len(doubts) == 2 and all(doubt.known_dead for doubt in doubts)
            merged[name] = Doubt(min(doubt.line for doubt in doubts), known_dead)
        return merged

    def suspend(self, node: ast.expr, state: State) -> State:
        if any(map(_ENTERS_AT_ONCE.fullmatch, self.resolver.names(node, self.scope))):
            return state
        state = self._doubt_all(node, state)
        for name, summary in self._handed(node):
            if summary.leaves_sure:
                state = self._sure(name, state)
        return state

    def _doubt_all(self, node: ast.expr, state: State) -> State:
        # A name that is in doubt already keeps its first await, so that one omission is one finding.
        state = dict.fromkeys(self.names, Doubt(node.lineno)) | state
        self.may_raise(state)
        return state

    def leave(self, items: list[ast.withitem], state: State) -> State:
        for item in items:
            names = self.resolver.names(item.context_expr, self.scope)
            if "asyncio.TaskGroup()" in names:
                state = self._doubt_all(item.context_expr, state)
        return state

    def assign(self, name: str, value: ast.expr | None, state: State) -> State:
        while isinstance(value, ast.Subscript):  # An item is as doubtful as its list.
            value = value.value
        return self._like(name, value.id if isinstance(value, ast.Name) else None, state)

    def _like(self, name: str | ast.expr, model: str | ast.expr | None, state: State) -> State:
        doubt = None if model is None else state.get(model)
        rest = {key: each for key, each in state.items() if key != name}
        return rest | {name: doubt} if doubt and name in self.names else rest

    def begin_loop(self, iterable: ast.expr, state: State) -> State:
        if not self.entities.holds_entities(iterable, self.scope):
            return state
        self.names.add(iterable)
        lists = [each.id for each in ast.walk(iterable) if isinstance(each, ast.Name) and each.id in state]
        return self._like(iterable, lists[0] if lists else None, state)

    def next_item(self, target: ast.expr, iterable: ast.expr, state: State) -> State:
        for each in ast.walk(target):
            if isinstance(each, ast.Name):
                state = self._like(each.id, iterable, state)
        return state

    def decide(self, test: ast.expr, state: State) -> tuple[State, State]:
        if isinstance(test, ast.Attribute) and (name := self._tested(test)):
            dead = {each: Doubt(state[each].line, True) for each in self._aliases(name) if each in state}
            return state | dead, self._sure(name, state)
        state = self.evaluate(test, state)
        asked = self.scope.origin(
            test.value if isinstance(test, ast.Attribute) and test.attr == "valid" else test
        )
        asked = asked.value if isinstance(asked, ast.Await) else asked
        if isinstance(asked, ast.Call):
            functions = self.resolver.functions(asked.func, self.scope)
            if any(each.full_name in _GUARDS for each in functions) and asked.args:
                return self._sure(self._subject(asked.args[0]) or "", state), state
            # Which answer of the project's own test means "alive" is not known, so either will do.
            for name, summary in self._handed(asked):
                state = self._sure(name, state) if summary.tests else state
        return state, state

    def evaluate(self, node: ast.expr, state: State) -> State:
        if isinstance(node, ast.Name | ast.Constant):
            return state
        if not state and not self.scope.is_async:  # Nothing can come into doubt again.
            return state
        if tested := self._tested(node):
            return self._sure(tested, state)
        if isinstance(node, ast.Call):
            return self._call(node, state)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            if node.attr not in CONSTANT_MEMBERS:
                self._use(node.value.id, node, state)
            return state
        return super().evaluate(node, state)

    def _call(self, call: ast.Call, state: State) -> State:
        # `self.apply(await answer())` looks `apply` up before the await, but runs it after.
        for argument in (*call.args, *(each.value for each in call.keywords)):
            state = self.evaluate(argument, state)
        handed = self._handed(call)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if not (isinstance(owner, ast.Name) and any(name == owner.id for name, _ in handed)):
            state = self.evaluate(call.func, state)
        for name, summary in handed:
            if summary.uses:
                self._use(name, call, state)
            elif summary.leaves_sure and not summary.waits:
                state = self._sure(name, state)
        return state

    def _handed(self, call: ast.expr) -> list[tuple[str, Summary]]:
        """The names that a call gives to the project's functions, and what those do with them."""
        if not isinstance(call, ast.Call):
            return []
        if call not in self._handovers:
            self._handovers[call] = [
                (given.id, self.checker.summary(function, parameter))
                for function in self.resolver.functions(call.func, self.scope)
                for parameter, given in self.checker.context.graph.arguments(
                    call, self.scope, function
                ).items()
                if isinstance(given, ast.Name) and given.id in self.names and parameter in function.bindings
            ]
        return self._handovers[call]

    def _use(self, name: str, node: ast.expr, state: State) -> None:
        doubt = state.get(name)
        # Reading a destroyed entity may be meant, for a log line say. Writing to it never is.
        is_meant = doubt and doubt.known_dead and not isinstance(getattr(node, "ctx", None), ast.Store)
        if doubt and not is_meant and not self.entities.holds_entities(ast.Name(name), self.scope):
            first = self.uses.setdefault((name, doubt.line), node)
            if doubt.line <= node.lineno < first.lineno:
                self.uses[name, doubt.line] = node

    def _tested(self, node: ast.expr) -> str | None:
        """The name whose entity an expression asks after."""
        match node:
            case ast.Attribute(owner, "isDestroyed") | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant("isDestroyed"), *_]
            ):
                return self._subject(owner)
        if (key := self._key_in(node)) is None:
            return None
        origin = self.scope.origin(key)
        if isinstance(origin, ast.Attribute) and origin.attr in ("id", "ownerID"):
            return self._subject(origin.value)
        for name in sorted(each for each in self.names if isinstance(each, str)):
            first = self.scope.origin(ast.Name(name))
            if first is not node and (used := self._key_in(first)) and ast.dump(used) == ast.dump(key):
                return name  # It came from a look-up of the same key.
        return None

    def _key_in(self, node: ast.expr) -> ast.expr | None:
        """The id, if this is a look-up in `KBEngine.entities`."""
        match node:
            case (
                ast.Call(ast.Attribute(table, "get" | "has_key"), [key, *_])
                | ast.Subscript(table, key)
                | ast.Compare(key, [ast.In() | ast.NotIn()], [table])
            ) if _TABLE in self.resolver.of(table, self.scope):
                return key
        return None

    def _subject(self, node: ast.expr) -> str | None:
        """A component lives as long as its owner, so `part.owner` counts as `part`."""
        node = node.value if isinstance(node, ast.Attribute) and node.attr == "owner" else node
        return node.id if isinstance(node, ast.Name) else None

    def _aliases(self, name: str) -> list[str]:
        def root(each: str) -> str:
            return self._subject(self.scope.origin(ast.Name(each))) or each

        return [each for each in self.names if isinstance(each, str) and root(each) == root(name)]

    def _sure(self, name: str, state: State) -> State:
        aliases = self._aliases(name)
        self.has_tested |= bool(aliases)
        return {key: doubt for key, doubt in state.items() if key not in aliases}
