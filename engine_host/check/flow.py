"""Walks a function in the order in which it runs, along every branch, loop and handler."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from engine_host.check.scopes import child_nodes, unpack

S = TypeVar("S")

_Loop = ast.While | ast.For | ast.AsyncFor


@dataclass
class _Jumps(Generic[S]):
    breaks: list[S | None] = field(default_factory=list)
    continues: list[S | None] = field(default_factory=list)


class Flow(Generic[S]):
    """A subclass says what a state is and what changes it. None is the state of code that is not reached.

    States are never changed in place. `merge` must only ever move one way, so that loops settle.
    """

    def __init__(self) -> None:
        self._loops: list[_Jumps[S]] = []
        self._heads: dict[ast.AST, S] = {}
        self._raised: list[list[S | None]] = []
        self._returned: list[S | None] = []

    def merge(self, one: S, other: S) -> S:
        raise NotImplementedError

    def suspend(self, node: ast.expr, state: S) -> S:
        """Other code runs while `node` is awaited, entered or iterated."""
        raise NotImplementedError

    def assign(self, name: str, value: ast.expr | None, state: S) -> S:
        raise NotImplementedError

    def begin_loop(self, iterable: ast.expr, state: S) -> S:
        raise NotImplementedError

    def next_item(self, target: ast.expr, iterable: ast.expr, state: S) -> S:
        raise NotImplementedError

    def decide(self, test: ast.expr, state: S) -> tuple[S, S]:
        """The states in which a condition with no `and`, `or` or `not` is true, and false."""
        raise NotImplementedError

    def join(self, states: Iterable[S | None]) -> S | None:
        result = None
        for state in states:
            if state is not None:
                result = state if result is None or result is state else self.merge(result, state)
        return result

    def run(self, body: Sequence[ast.stmt], state: S) -> S | None:
        """The state in which the function returns."""
        return self.join([self.block(body, state), *self._returned])

    def may_raise(self, state: S | None) -> None:
        if self._raised:
            self._raised[-1].append(state)

    def block(self, body: Sequence[ast.stmt], state: S | None) -> S | None:
        for node in body:
            if state is not None:
                state = self._statement(node, state)
        return state

    def _statement(self, node: ast.stmt, state: S) -> S | None:
        match node:
            case ast.If():
                return self._if(node, state)
            case ast.While() | ast.For() | ast.AsyncFor():
                return self._loop(node, state)
            case ast.Try() | ast.TryStar():
                return self._try(node, state)
            case ast.With() | ast.AsyncWith():
                return self._with(node, state)
            case ast.Match(subject, cases):
                state = self.evaluate(subject, state)
                entered = [self.branch(case.guard, state)[0] if case.guard else state for case in cases]
                ends = [self.block(case.body, each) for case, each in zip(cases, entered, strict=True)]
                always = isinstance(last := cases[-1].pattern, ast.MatchAs) and not last.pattern
                return self.join([*ends, None if always and not cases[-1].guard else state])
            case ast.Assert(test):
                return self.branch(test, state)[0]
            case ast.Assign(targets, value):
                state = self.evaluate(value, state)
                for target in targets:
                    state = self.store(target, value, state)
                return state
            case ast.AnnAssign(target, _, ast.expr() as value):
                return self.store(target, value, self.evaluate(value, state))
            case ast.AugAssign(target, _, value):
                return self.evaluate(target, self.evaluate(value, state))
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self._jump(node, self.children(node, state))
                return None
        return self.children(node, state)

    def _jump(self, node: ast.stmt, state: S) -> None:
        self.may_raise(state)  # A `finally` sees every way out.
        if isinstance(node, ast.Return):
            self._returned.append(state)
        elif isinstance(node, ast.Break):
            self._loops[-1].breaks.append(state)
        elif isinstance(node, ast.Continue):
            self._loops[-1].continues.append(state)

    def _if(self, node: ast.If, state: S) -> S | None:
        ends = []
        while True:
            when_true, state = self.branch(node.test, state)
            ends.append(self.block(node.body, when_true))
            match node.orelse:
                case [ast.If() as following]:
                    node = following
                case _:
                    return self.join([*ends, self.block(node.orelse, state)])

    def _loop(self, node: _Loop, state: S) -> S | None:
        if not isinstance(node, ast.While):
            state = self.begin_loop(node.iter, self.evaluate(node.iter, state))
        # Starting from the last visit's head keeps nested loops from taking exponential time.
        head = self.merge(self._heads.get(node, state), state)
        while True:
            jumps: _Jumps[S] = _Jumps()
            self._loops.append(jumps)
            inside, done = self._enter(node, head)
            again = self.join([head, self.block(node.body, inside), *jumps.continues])
            self._loops.pop()
            if again is None or again == head:
                self._heads[node] = head
                return self.join([self.block(node.orelse, done), *jumps.breaks])
            head = again

    def _enter(self, node: _Loop, head: S) -> tuple[S, S | None]:
        if isinstance(node, ast.While):
            inside, done = self.branch(node.test, head)
            return inside, None if isinstance(node.test, ast.Constant) and node.test.value else done
        if isinstance(node, ast.AsyncFor):
            head = self.suspend(node.iter, head)
            return self.store(node.target, None, head), head
        return self.next_item(node.target, node.iter, head), head

    def _try(self, node: ast.Try | ast.TryStar, state: S) -> S | None:
        self._raised.append([state])
        end = self.block(node.body, state)
        caught = self.join(self._raised[-1])
        end = self.join([self.block(node.orelse, end), *(self.block(h.body, caught) for h in node.handlers)])
        self.may_raise(self.block(node.finalbody, self.join(self._raised.pop())))
        return self.block(node.finalbody, end)

    def _with(self, node: ast.With | ast.AsyncWith, state: S) -> S | None:
        for item in node.items:
            state = self.evaluate(item.context_expr, state)
            if isinstance(node, ast.AsyncWith):
                state = self.suspend(item.context_expr, state)
            if item.optional_vars:
                state = self.store(item.optional_vars, None, state)
        end = self.block(node.body, state)
        return end if end is None or isinstance(node, ast.With) else self.leave(node.items, end)

    def leave(self, items: list[ast.withitem], state: S) -> S:
        """The end of an `async with` block."""
        raise NotImplementedError

    def store(self, targets: ast.expr, value: ast.expr | None, state: S) -> S:
        for target, given in unpack(targets, value):
            is_name = isinstance(target, ast.Name)
            state = self.assign(target.id, given, state) if is_name else self.evaluate(target, state)  # type: ignore[attr-defined]
        return state

    def branch(self, test: ast.expr, state: S) -> tuple[S, S]:
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self.branch(inner, state)[::-1]
            case ast.BoolOp(operator, [first, *rest]):
                goes_on = isinstance(operator, ast.Or)  # An index: `or` goes on where its part is false.
                pair = self.branch(first, state)
                settled = pair[not goes_on]
                for part in rest:
                    pair = self.branch(part, pair[goes_on])
                    settled = self.merge(settled, pair[not goes_on])
                return (settled, pair[1]) if goes_on else (pair[0], settled)
        return self.decide(test, state)

    def evaluate(self, node: ast.expr, state: S) -> S:
        match node:
            case ast.Await(inner):
                return self.suspend(inner, self.evaluate(inner, state))
            case ast.NamedExpr(target, value):
                return self.store(target, value, self.evaluate(value, state))
            case ast.BoolOp(operator, [*tests, last]):
                when_true, when_false = self.branch(ast.BoolOp(operator, tests), state)
                goes_on, ends = (
                    (when_false, when_true) if isinstance(operator, ast.Or) else (when_true, when_false)
                )
                return self.merge(ends, self.evaluate(last, goes_on))
            case ast.IfExp(test, one, other):
                when_true, when_false = self.branch(test, state)
                return self.merge(self.evaluate(one, when_true), self.evaluate(other, when_false))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self.join([self._statement(_as_loop(node), state)]) or state
        return self.children(node, state)

    def children(self, node: ast.AST, state: S) -> S:
        for child in child_nodes(node):
            state = (
                self.evaluate(child, state) if isinstance(child, ast.expr) else self.children(child, state)
            )
        return state


def _as_loop(node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> ast.stmt:
    made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    inner: ast.stmt = ast.Expr(ast.Tuple(made, ast.Load()))
    for each in reversed(node.generators):
        if each.ifs:
            inner = ast.If(ast.BoolOp(ast.And(), each.ifs), [inner], [])
        inner = (ast.AsyncFor if each.is_async else ast.For)(each.target, each.iter, [inner], [])
    return inner
