"""Running changed script modules again, while the objects that they made live on."""

from __future__ import annotations

import ast
import contextlib
import gc
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

from engine_host.components.import_errors import import_failure
from engine_host.components.watch import source_of
from engine_host.errors import HostError


def _classes(owner: Any, module_name: str, prefix: str = "") -> Iterator[tuple[str, type]]:
    """The classes that a module defines, nested ones too, by qualified name."""
    for name, member in list(vars(owner).items()):
        if isinstance(member, type) and (member.__module__, member.__qualname__) == (
            module_name,
            prefix + name,
        ):
            yield prefix + name, member
            yield from _classes(member, module_name, f"{prefix}{name}.")


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler) and not isinstance(
            child, ast.FunctionDef | ast.AsyncFunctionDef
        ):
            yield child
            yield from _top_level(child)


def _bound_from(module: ModuleType) -> set[str]:
    """The modules whose old objects this one would go on holding: by `from` import, or as base classes."""
    names = {base.__module__ for _, cls in _classes(module, module.__name__) for base in cls.__mro__}
    # A file that is broken or gone is reported if it has to be compiled.
    with contextlib.suppress(OSError, SyntaxError, ValueError, ImportError):
        path = source_of(module)
        for node in _top_level(ast.parse(path.read_bytes() if path else "")):
            if isinstance(node, ast.ImportFrom):
                names.add(
                    importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
                )
    return names


def _in_order(modules: dict[str, ModuleType], wanted: Iterable[str]) -> list[str]:
    """`wanted` and every module bound to them, each after those that it is bound to."""
    names = {
        **{module.__name__: name for name, module in modules.items()},
        **{name: name for name in modules},
    }
    needs = {
        name: [names[n] for n in sorted(_bound_from(each)) if n in names] for name, each in modules.items()
    }
    stale = modules.keys() & wanted
    while more := {name for name in needs.keys() - stale if not stale.isdisjoint(needs[name])}:
        stale |= more
    order: list[str] = []

    def visit(name: str) -> None:
        if name in stale:
            stale.remove(name)
            for need in needs[name]:
                visit(need)
            order.append(name)

    for name in modules:
        visit(name)
    return order


def _compile(name: str, module: ModuleType) -> CodeType:
    path = source_of(module)
    assert path is not None
    try:
        return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    except OSError as error:
        raise HostError(f"cannot read the script: {error.strerror}", path) from None
    except (SyntaxError, ValueError) as error:
        raise import_failure(name, path, error) from None


def _move_instances(successors: dict[type, type]) -> None:
    """Give every instance its new class. An entity's stored objects need it as much as the entity does."""
    gc.unfreeze()  # The collector does not list frozen objects.
    for instance in gc.get_objects():
        if type(instance) in successors:
            with contextlib.suppress(TypeError):  # Its layout has changed, so it keeps its old class.
                object.__setattr__(instance, "__class__", successors[type(instance)])
    # An old method that is still running, or is held as a callback, may call super().
    for old, new in successors.items():
        for member in vars(old).values():
            code = getattr(member, "__code__", None)
            if isinstance(code, CodeType) and "__class__" in code.co_freevars:
                cell = member.__closure__[code.co_freevars.index("__class__")]
                if cell.cell_contents is old:
                    cell.cell_contents = new


def run_again(modules: dict[str, ModuleType], wanted: Iterable[str], accept: Callable[[], None]) -> list[str]:
    """Run `wanted` and what is bound to them, and return their names.

    If one fails, or `accept` then raises HostError, every module gets its old names back.
    """
    modules = {name: module for name, module in modules.items() if source_of(module)}
    codes = {name: _compile(name, modules[name]) for name in _in_order(modules, wanted)}
    before = {name: dict(vars(modules[name])) for name in codes}
    old_classes = {name: dict(_classes(modules[name], modules[name].__name__)) for name in codes}
    try:
        for name, code in codes.items():
            try:
                exec(code, vars(modules[name]))
            except (Exception, SystemExit) as error:
                raise import_failure(name, source_of(modules[name]), error) from None
        accept()
    except HostError:
        for name, names in before.items():
            vars(modules[name]).clear()
            vars(modules[name]).update(names)
        raise
    _move_instances(
        {
            old_classes[name][qualified]: new
            for name in codes
            for qualified, new in _classes(modules[name], modules[name].__name__)
            if old_classes[name].get(qualified, new) is not new
        }
    )
    return list(codes)
