"""Stand-ins for the engine's names that the host lacks. Using one raises an error that names it."""

from __future__ import annotations

from types import ModuleType
from typing import Any, NoReturn

from engine_host.services.names import MODULE, NAMES


class Missing:
    """Stands in for a function. As in the engine, `hasattr` is true and importing the name works."""

    def __init__(self, label: str) -> None:
        self.label = label

    def __call__(self, *args: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(f"{self.label} is part of KBEngine, but engine-host does not have it")


class MissingAttribute(Missing):
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self()

    def __set__(self, instance: object, value: object) -> None:
        self()


def decorator_module() -> ModuleType:
    """`EntityDef`. A script may import it, as some do without using it."""

    def member(name: str) -> Missing:
        if name.startswith("_"):
            raise AttributeError(name)
        return Missing(f"EntityDef.{name}")

    module = ModuleType("EntityDef")
    vars(module)["__getattr__"] = member
    return module


def cover_functions(component: str, module: Any) -> None:
    """Whatever is exported later replaces its stand-in."""
    for row in NAMES:
        if row.owner == MODULE and row.is_function and component in row.components:
            vars(module).setdefault(row.name, Missing(f"KBEngine.{row.name}"))


def cover_members(component: str, module: Any) -> None:
    """Each host has entity classes of its own, so this marks no other host's."""
    for row in NAMES:
        cls = vars(module).get(row.owner)
        if isinstance(cls, type) and component in row.components and not hasattr(cls, row.name):
            stand_in = Missing if row.is_function else MissingAttribute
            setattr(cls, row.name, stand_in(f"{row.owner}.{row.name}"))
