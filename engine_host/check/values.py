"""What an expression may stand for.

A value is a function or class of the project (its Scope), an Instance of such a class, a Pending
coroutine, or a string. A string is the way to reach something from outside, such as "time.sleep" or
"sqlite3.connect().execute", so that tables can name it whatever alias a script uses.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from engine_host.check.program import Program
from engine_host.check.scopes import Binding, Import, Scope, last_name
from engine_host.check.sources import Source


@dataclass(frozen=True)
class Instance:
    cls: Scope


@dataclass(frozen=True)
class Pending:
    function: Scope


Value: TypeAlias = Scope | Instance | Pending | str
Values: TypeAlias = tuple[Value, ...]

ENTITY, ENTITIES = "KBEngine.Entity()", "KBEngine.entities.values()"
PART_BASE = "KBEngine.EntityComponent"
ENTITY_BASES = frozenset(("KBEngine.Entity", "KBEngine.Proxy", "KBEngine.Space"))

_MAX_VALUES, _MAX_NAME, _MAX_DEPTH = 16, 200, 40
_PATH = "pathlib.Path()"
_PATH_STEPS = """
    .parent .parents[] .resolve() .absolute() .expanduser() .joinpath() .with_name() .with_suffix()
    .iterdir()[] .glob()[] .rglob()[]"""
_ENTITY_SOURCES = """
    entities[] entities.get() entities.values()[] entities.items()[][1] createEntity() createEntityLocally()
    Proxy() Space() EntityComponent() Entity().owner Entity().getComponent()"""
_SAME_AS = {
    **{f"KBEngine.{name}": ENTITY for name in _ENTITY_SOURCES.split()},
    **{f"{ENTITY}.{name}()": ENTITIES for name in ("entitiesInRange", "entitiesInView", "getWitnesses")},
    **{f"{_PATH}{step}": _PATH for step in _PATH_STEPS.split()},
    **dict.fromkeys(("awaitables.Loaded()[0]", "awaitables.Loaded().entity"), ENTITY),
    **dict.fromkeys(("pathlib.Path.cwd()", "pathlib.Path.home()"), _PATH),
}
_HELPER_RESULTS = {
    "awaitables.createEntityAnywhere": ENTITY,
    "awaitables.createEntityFromDBID": "awaitables.Loaded()",
    "entity_walk.Walk": ENTITIES,
}
_PASS_ON = frozenset(
    ("builtins.list", "builtins.tuple", "builtins.sorted", "builtins.reversed", "contextlib.closing")
)


def _merged(groups: Iterable[Iterable[Value]]) -> Values:
    values = tuple(chain.from_iterable(groups))
    return values if len(values) < 2 else tuple(dict.fromkeys(values))[:_MAX_VALUES]


def _step(name: str, step: str) -> Values:
    return (_SAME_AS.get(name + step, name + step),) if len(name) < _MAX_NAME else ()


def _types_in(annotation: ast.expr | None) -> list[ast.expr]:
    match annotation:
        case ast.Name() | ast.Attribute():
            return [annotation]
        case ast.BinOp(one, ast.BitOr(), other):
            return _types_in(one) + _types_in(other)
        case ast.Subscript(generic, inner):
            return _types_in(inner if last_name(generic) == "Optional" else generic)
        case ast.Constant(str(text)):
            with contextlib.suppress(SyntaxError, ValueError):
                return _types_in(ast.parse(text, mode="eval").body)
    return []


class Resolver:
    """Takes no account of order: a name stands for everything that its scope ever gives it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._known: dict[Hashable, Values] = {}
        self._lineages: dict[Scope, list[Scope | str]] = {}
        self._depth = 0

    def _once(self, key: Hashable, work: Callable[[], Values]) -> Values:
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return ()
            self._known[key] = ()  # What a definition in terms of itself sees.
            self._depth += 1
            try:
                self._known[key] = work()
            finally:
                self._depth -= 1
        return self._known[key]

    def of(self, node: ast.expr, scope: Scope) -> Values:
        if isinstance(node, ast.Name):
            return self.named(node.id, scope)
        if node not in self._known:
            return self._once(node, lambda: self._evaluate(node, scope))
        return self._known[node]

    def names(self, node: ast.expr, scope: Scope) -> list[str]:
        return [value for value in self.of(node, scope) if isinstance(value, str)]

    def functions(self, node: ast.expr, scope: Scope) -> list[Scope]:
        """The project's functions that a call of `node` starts."""
        found: list[Value] = []
        for value in self.of(node, scope):
            if isinstance(value, Instance):
                found += self.member(value.cls, "__call__")
            elif isinstance(value, Scope):
                found += self.member(value, "__init__") if value.is_class else (value,)
        return [each for each in found if isinstance(each, Scope) and each.is_function]

    def named(self, name: str, scope: Scope) -> Values:
        home = scope.home_of(name) or scope.module
        known = self._known.get((home, name))
        return self._once((home, name), lambda: self._look_up(name, home)) if known is None else known

    def _look_up(self, name: str, home: Scope) -> Values:
        if name in home.bindings:
            bindings = home.bindings[name]
            redefined = all(isinstance(each.value, Scope) for each in bindings)
            return _merged(map(self._bound, bindings[-1:] if redefined else bindings))
        return self._starred(name, self.program.sources[home.path]) or _step("builtins.", name)

    def _starred(self, name: str, source: Source) -> Values:
        found: list[Values] = []
        for star in source.stars:
            module = self.program.module_name(star, source.path)
            if script := self.program.find(module):
                found.append(self.exported(script, name))
            else:  # A library's names are not known, so it may have any that Python has not.
                found.append(() if hasattr(builtins, name) else _step(module, f".{name}"))
        return _merged(found)

    def exported(self, source: Source, name: str) -> Values:
        return tuple(each for each in self.named(name, source.module) if each != f"builtins.{name}")

    def _bound(self, binding: Binding) -> Values:
        value, scope = binding
        if isinstance(value, Import):
            module = self.program.module_name(value, scope.path)
            return self.attribute(module, value.member) if value.member else (module,)
        if isinstance(value, ast.arg):
            if value.arg == scope.self_name and scope.parent:
                return (scope.parent if "classmethod" in scope.decorators else Instance(scope.parent),)
            return self._annotated(value.annotation, scope.parent or scope)
        if isinstance(value, ast.AnnAssign):
            return self._annotated(value.annotation, scope)
        if isinstance(value, Scope):
            return (value,)
        return self.of(value, scope) if value else ()

    def _annotated(self, annotation: ast.expr | None, scope: Scope) -> Values:
        return _merged(self.result(each) for node in _types_in(annotation) for each in self.of(node, scope))

    def _evaluate(self, node: ast.expr, scope: Scope) -> Values:
        match node:
            case ast.Attribute(ast.Call(ast.Name("super")), name):
                parent = scope.parent
                return self.member(parent, name, inherited=True) if parent and parent.is_class else ()
            case ast.Attribute(owner, name):
                return _merged(self.attribute(each, name) for each in self.of(owner, scope))
            case ast.Call(function, arguments):
                callees = self.of(function, scope)
                if arguments and not _PASS_ON.isdisjoint(callees):
                    return self.of(arguments[0], scope)
                return _merged(map(self.result, callees))
            case ast.Await(inner):
                return _merged(
                    self.returned(each.function) if isinstance(each, Pending) else (each,)
                    for each in self.of(inner, scope)
                )
            case ast.Subscript(inner, ast.Slice()) | ast.NamedExpr(_, inner) | ast.Starred(inner):
                return self.of(inner, scope)
            case ast.Subscript(inner, index):
                exact = f"[{getattr(index, 'value', '')}]" if isinstance(index, ast.Constant) else "[]"
                names = self.names(inner, scope)
                return _merged(_step(each, exact if each + exact in _SAME_AS else "[]") for each in names)
            case ast.BinOp(left, ast.Div(), _):
                return (_PATH,) if _PATH in self.of(left, scope) else ()
            case ast.IfExp(_, first, second):
                return _merged((self.of(first, scope), self.of(second, scope)))
            case ast.BoolOp(_, choices):
                return _merged(self.of(each, scope) for each in choices)
            case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item):
                return (ENTITIES,) if ENTITY in self.of(item, scope) else ()
            case ast.Lambda() if node in scope.children:
                return (scope.children[node],)
        return ()

    def result(self, callee: Value) -> Values:
        """Of calling it."""
        if isinstance(callee, str):
            return _step(callee, "()")
        if not isinstance(callee, Scope) or callee.yields:
            return ()
        if callee.full_name in _HELPER_RESULTS:
            return (_HELPER_RESULTS[callee.full_name],)
        if callee.is_class:
            return (Instance(callee),)
        if callee.is_async:  # An unknown decorator may well start the coroutine itself.
            return (Pending(callee),) if {*callee.decorators} <= {"staticmethod", "classmethod"} else ()
        return self.returned(callee)

    def returned(self, function: Scope) -> Values:
        return self._once(function, lambda: _merged(self.of(each, function) for each in function.returns))

    def attribute(self, owner: Value, name: str) -> Values:
        if isinstance(owner, str):
            script = None if "(" in owner or "[" in owner else self.program.find(owner)
            return (script and self.exported(script, name)) or _step(owner, f".{name}")
        if isinstance(owner, Instance):
            return self._once((owner, name), lambda: self._of_instance(owner.cls, name))
        return self.member(owner, name) if isinstance(owner, Scope) and owner.is_class else ()

    def _of_instance(self, cls: Scope, name: str) -> Values:
        found = [
            self.returned(each) if isinstance(each, Scope) and "property" in each.decorators else (each,)
            for each in self.member(cls, name)
        ]
        for base in self.lineage(cls):
            if isinstance(base, Scope):
                stores = self.program.sources[base.path].stores.get(name, ())
                found += [
                    self._bound(given) for to, given in stores if Instance(base) in self.of(to, given.scope)
                ]
        if values := _merged(found):
            return values
        # A mixin relies on the classes that it is mixed with.
        mixed = _merged(self.member(heir, name) for heir in self.heirs.get(cls, ()))
        libraries = (base for base in self.lineage(cls) if isinstance(base, str))
        made = (ENTITY,) if self.is_entity_class(cls) else _merged(map(self.result, libraries))
        return mixed or _merged(self.attribute(each, name) for each in made)

    def owner_of(self, cls: Scope, name: str, inherited: bool = False) -> Scope | None:
        bases = self.lineage(cls)[inherited:]
        return next((base for base in bases if isinstance(base, Scope) and name in base.bindings), None)

    def member(self, cls: Scope, name: str, inherited: bool = False) -> Values:
        owner = self.owner_of(cls, name, inherited)
        return self.named(name, owner) if owner else ()

    def lineage(self, cls: Scope) -> list[Scope | str]:
        """The class and its bases in the order of look-up. A base that is not understood is "?"."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]
            line: list[Scope | str] = [cls]
            for node in getattr(cls.node, "bases", ()):
                for base in self.of(node, cls.parent or cls) or ("?",):
                    if isinstance(base, Scope) and base.is_class:
                        line += self.lineage(base) if base is not cls else ()
                    else:
                        line.append(base if isinstance(base, str) else "?")
            # A base that several share comes after all of them, as in Python.
            self._lineages[cls] = list(dict.fromkeys(line[::-1]))[::-1]
        return self._lineages[cls]

    @cached_property
    def scopes(self) -> list[Scope]:
        return [scope for source in self.program.scripts.values() for scope in source.scopes]

    @cached_property
    def heirs(self) -> dict[Scope, list[Scope]]:
        """For each class, the entity and component classes that are it or derive from it."""
        heirs = defaultdict(list)
        for cls in self.scopes:
            if cls.is_class and not {PART_BASE, *ENTITY_BASES}.isdisjoint(self.lineage(cls)):
                for base in self.lineage(cls):
                    if isinstance(base, Scope):
                        heirs[base].append(cls)
        return dict(heirs)

    def is_entity_class(self, cls: Scope) -> bool:
        return cls in self.heirs
