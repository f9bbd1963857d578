"""One pass over a syntax tree, which files its bindings and calls under the scope that they are in."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from engine_host.check.findings import Code, Finding

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Import(NamedTuple):
    module: str
    level: int = 0
    member: str = ""


#: A parameter or an annotated assignment stands for its annotation, and None for what is not known.
Given: TypeAlias = "ast.expr | ast.arg | ast.AnnAssign | Scope | Import | None"


class Binding(NamedTuple):
    """What a name or attribute is given, and the scope in which that is worked out."""

    value: Given
    scope: Scope


class Scope:
    """A module, class, function or lambda. A comprehension belongs to the scope around it."""

    def __init__(self, node: ast.Module | ast.ClassDef | FunctionNode, parent: Scope | None, path: Path):
        self.node = node
        self.parent = parent
        self.path = path
        self.module: Scope = parent.module if parent else self
        self.name: str = getattr(node, "name", "lambda")
        self.is_class = isinstance(node, ast.ClassDef)
        self.is_function = isinstance(node, FunctionNode)
        self.is_async = isinstance(node, ast.AsyncFunctionDef)
        self.yields = False
        self.bindings: dict[str, list[Binding]] = {}
        self.outer_names: dict[str, Scope] = {}  # Declared `global` or `nonlocal`.
        self.children: dict[ast.AST, Scope] = {}
        #: Every node of this scope, with the one above it.
        self.parents: dict[ast.AST, ast.AST] = {}
        self.calls: list[ast.Call] = []
        self.returns: list[ast.expr] = []

    def __repr__(self) -> str:
        return f"<Scope {self.title}>"

    @property
    def title(self) -> str:
        return f"{self.parent.name}.{self.name}" if self.parent and self.parent.is_class else self.name

    @cached_property
    def full_name(self) -> str:
        """By its file's name, which is the same for a helper of the host's and a project's copy of it."""
        return f"{self.path.stem}.{self.title}"

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    @cached_property
    def decorators(self) -> list[str]:
        return [last_name(each) for each in getattr(self.node, "decorator_list", ())]

    @cached_property
    def parameters(self) -> list[str]:
        """The named positional ones."""
        if not isinstance(self.node, FunctionNode):
            return []
        return [each.arg for each in (*self.node.args.posonlyargs, *self.node.args.args)]

    @cached_property
    def self_name(self) -> str | None:
        is_method = self.parent and self.parent.is_class and "staticmethod" not in self.decorators
        return self.parameters[0] if is_method and self.parameters else None

    @cached_property
    def body(self) -> list[ast.stmt]:
        return [ast.Return(self.node.body)] if isinstance(self.node, ast.Lambda) else self.node.body

    @cached_property
    def names(self) -> list[ast.Name]:
        return [node for node in self.parents if type(node) is ast.Name]

    @cached_property
    def reads(self) -> dict[str, list[tuple[ast.Name, Scope]]]:
        """Where each name is read, in nested scopes too."""
        reads = defaultdict(list)
        scopes = [self]
        for scope in scopes:
            scopes += scope.children.values()
            for node in scope.names:
                if isinstance(node.ctx, ast.Load):
                    reads[node.id].append((node, scope))
        return dict(reads)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def origin(self, node: ast.expr) -> ast.expr:
        """The expression behind a name that is given a value only once."""
        if isinstance(node, ast.Name) and (home := self.home_of(node.id)):
            match [value for value, _ in home.bindings[node.id] if not isinstance(value, ast.AnnAssign)]:
                case [ast.expr() as value]:
                    return value
        return node

    def home_of(self, name: str) -> Scope | None:
        """The scope whose binding of `name` this one sees."""
        scope: Scope | None = self
        while scope and not (name in scope.bindings and (scope is self or not scope.is_class)):
            scope = scope.outer_names.get(name, scope.parent)
        return scope

    def finding(self, node: ast.AST, code: Code, message: str) -> Finding:
        return Finding(self.path, getattr(node, "lineno", 1), code, message)


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or str(getattr(node, "id", ""))


def child_nodes(node: ast.AST) -> list[ast.AST]:
    """In source order, short of what runs in a nested scope. Several times faster than ast's own."""
    children: list[Any] = []
    for field in _FIELDS[type(node)]:
        child = getattr(node, field)
        if type(child) is list:
            children += child
        else:
            children.append(child)
    return [child for child in children if type(child) in _FIELDS]


def own_nodes(node: ast.AST) -> list[ast.AST]:
    nodes = child_nodes(node)
    for each in nodes:
        nodes += child_nodes(each)
    return nodes


def item_of(container: ast.expr, index: int | None = None) -> ast.expr:
    return ast.Subscript(container, ast.Constant(index), ast.Load())


def unpack(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each plain target of an assignment, with the expression that it is given."""
    if not isinstance(target, ast.Tuple | ast.List):
        yield (target.value, None) if isinstance(target, ast.Starred) else (target, value)
    elif isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
        for pair in zip(target.elts, value.elts, strict=True):
            yield from unpack(*pair)
    else:
        for index, each in enumerate(target.elts):
            yield from unpack(each, value and item_of(value, index))


class Index:
    """One file's scopes. The walk keeps its own stack, so that long `elif` chains do no harm."""

    def __init__(self, tree: ast.Module, path: Path) -> None:
        self.module = Scope(tree, None, path)
        self.scopes = [self.module]
        self.imports: list[Import] = []
        self.stars: list[Import] = []
        #: `owner.name = value`, by name.
        self.stores: defaultdict[str, list[tuple[ast.expr, Binding]]] = defaultdict(list)
        for scope in self.scopes:  # It grows as nested ones are met.
            self._walk(scope)

    def _walk(self, scope: Scope) -> None:
        pending: list[ast.AST] = [*reversed(scope.body)]
        parents = scope.parents = dict.fromkeys(pending, scope.node)
        while pending:
            node = pending.pop()
            kind = type(node)
            if kind in _HANDLERS:
                _HANDLERS[kind](self, node, scope)
            if _FIELDS[kind]:
                for child in reversed(child_nodes(node)):
                    parents[child] = node
                    pending.append(child)

    def _bind(self, name: str, value: Given, scope: Scope) -> None:
        scope.outer_names.get(name, scope).bindings.setdefault(name, []).append(Binding(value, scope))

    def _give(self, target: ast.expr, value: Given, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, value, scope)
        elif isinstance(target, ast.Attribute):
            self.stores[target.attr].append((target.value, Binding(value, scope)))

    def _assign(self, targets: ast.expr, value: ast.expr | None, scope: Scope) -> None:
        for target, given in unpack(targets, value):
            self._give(target, given, scope)

    def _nested(self, node: ast.ClassDef | FunctionNode, scope: Scope) -> None:
        inner = scope.children[node] = Scope(node, scope, scope.path)
        self.scopes.append(inner)
        if not isinstance(node, ast.Lambda):
            self._bind(node.name, inner, scope)
        if not isinstance(node, ast.ClassDef):
            named = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
            for parameter in named:
                self._bind(parameter.arg, parameter, inner)
            for parameter in filter(None, (node.args.vararg, node.args.kwarg)):
                self._bind(parameter.arg, None, inner)

    def _assignment(self, node: ast.Assign, scope: Scope) -> None:
        for target in node.targets:
            self._assign(target, node.value, scope)

    def _single(self, node: ast.AnnAssign | ast.NamedExpr, scope: Scope) -> None:
        if node.value:
            self._assign(node.target, node.value, scope)
        if isinstance(node, ast.AnnAssign):
            self._give(node.target, node, scope)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.comprehension, scope: Scope) -> None:
        self._assign(node.target, item_of(node.iter), scope)

    def _with(self, node: ast.withitem, scope: Scope) -> None:
        if node.optional_vars:
            self._assign(node.optional_vars, node.context_expr, scope)

    def _named(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar, scope: Scope) -> None:
        if node.name:
            self._bind(node.name, None, scope)

    def _import(self, node: ast.Import, scope: Scope) -> None:
        for each in node.names:
            top = each.name.partition(".")[0]
            self.imports.append(Import(each.name))
            self._bind(each.asname or top, Import(each.name if each.asname else top), scope)

    def _import_from(self, node: ast.ImportFrom, scope: Scope) -> None:
        for each in node.names:
            imported = Import(node.module or "", node.level, each.name.strip("*"))
            self.imports.append(imported)
            if imported.member:
                self._bind(each.asname or each.name, imported, scope)
            else:
                self.stars.append(imported)

    def _outer(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        for name in node.names if scope.parent else ():
            enclosing = scope.parent and isinstance(node, ast.Nonlocal) and scope.parent.home_of(name)
            scope.outer_names[name] = enclosing or scope.module

    def _call(self, node: ast.Call, scope: Scope) -> None:
        scope.calls.append(node)

    def _return(self, node: ast.Return, scope: Scope) -> None:
        if node.value:
            scope.returns.append(node.value)

    def _yield(self, node: ast.AST, scope: Scope) -> None:
        scope.yields = True


_NESTING = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_HANDLERS: dict[type, Callable[[Index, Any, Scope], None]] = {
    **dict.fromkeys(_NESTING, Index._nested),
    **dict.fromkeys((ast.AnnAssign, ast.NamedExpr), Index._single),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.comprehension), Index._loop),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar), Index._named),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Index._outer),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), Index._yield),
    ast.Assign: Index._assignment,
    ast.withitem: Index._with,
    ast.Import: Index._import,
    ast.ImportFrom: Index._import_from,
    ast.Call: Index._call,
    ast.Return: Index._return,
}

_LEAVES = (ast.Name, ast.Constant, ast.Import, ast.ImportFrom, *_NESTING)
_NOT_CODE = ("ctx", "op", "ops", "attr", "type_comment")
_FIELDS: dict[type, list[str]] = {
    kind: [] if kind in _LEAVES else [field for field in kind._fields if field not in _NOT_CODE]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
