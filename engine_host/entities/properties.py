"""Descriptors that check assignments to an entity.

None has `__get__`, so a read finds the value in the instance's dict and runs no Python code.
"""

from __future__ import annotations

from threading import get_ident
from typing import TYPE_CHECKING, Any

from engine_host.entities.datatypes import DataType, IntegerType
from engine_host.entities.reports import Mismatch
from engine_host.project.definitions import PropertyDef

if TYPE_CHECKING:
    from engine_host.entities.entity import Holder


class ReadOnly:
    """Assigning or deleting it logs and changes nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, holder: Holder, value: Any) -> None:
        holder._eh_type.reports.error(f"{holder._eh_type.name}.{self.name} is read-only")

    def __delete__(self, holder: Holder) -> None:
        holder._eh_type.reports.error(f"{holder._eh_type.name}.{self.name} cannot be deleted")


class Property(ReadOnly):
    """A declared property."""

    def __init__(self, definition: PropertyDef, kind: DataType) -> None:
        super().__init__(definition.name)
        self.definition = definition
        self.type = kind
        self.shown = definition.own_client or definition.other_clients

    def default(self) -> Any:
        return self.type.default(self.definition.default)

    def __set__(self, holder: Holder, value: Any) -> None:
        if holder._eh_thread != get_ident():
            label = f"{holder._eh_type.name}.{self.name}"
            self.type.reports.check_thread(label)
            self.type.reports.error(f"cannot set {label}: the entity is destroyed")
        elif self.store(holder, value) and self.shown:
            holder._eh_changed(self, holder.__dict__[self.name])

    def store(self, holder: Holder, value: Any) -> bool:
        """Check and keep a value, without telling clients."""
        try:
            holder.__dict__[self.name] = self.type.adopt(value)
        except Mismatch as error:
            self.type.reports.error(f"cannot set {holder._eh_type.name}.{self.name}: {error}")
            return False
        return True


def new_property(definition: PropertyDef, kind: DataType) -> Property:
    """Integers that no client sees are set most often, so each gets a setter with its limits built in."""
    general = Property(definition, kind)
    if general.shown or not isinstance(kind, IntegerType):
        return general
    name, low, high = definition.name, kind.low, kind.high

    def set_integer(holder: Holder, value: Any) -> None:
        if type(value) is int and low <= value <= high and holder._eh_thread == get_ident():
            holder.__dict__[name] = value
        else:
            general.__set__(holder, value)

    special: Property = type("Property", (Property,), {"__set__": staticmethod(set_integer)})(
        definition, kind
    )
    return special


class Undeclared:
    """Hides a property that a script class inherits from another entity's class but does not declare."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, holder: Any, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")


class Live(property):
    """A computed, read-only attribute. As in the engine, reading it fails once the entity is destroyed."""

    def __init__(self, name: str, slot: str) -> None:
        def read(holder: Holder) -> Any:
            if holder._eh_thread != get_ident():
                holder._eh_require_live(name)
            return getattr(holder, slot)

        guard = ReadOnly(name)
        super().__init__(read, guard.__set__, guard.__delete__)
