"""An entity type as one component sees it: its definition, bound to that component's types and class."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from engine_host.entities.datatypes import DataType
from engine_host.entities.entity import Holder
from engine_host.entities.properties import Property, ReadOnly, Undeclared, new_property
from engine_host.entities.reports import Mismatch
from engine_host.errors import HostError
from engine_host.project.definitions import SIDES, EntityDef, PropertyDef, Side

if TYPE_CHECKING:
    from engine_host.entities.world import World

Select = Callable[[PropertyDef], bool]


@dataclass
class Method:
    name: str
    types: tuple[DataType, ...]
    exposed: bool
    plain: bool  # Its wire arguments need no decoding.
    takes_caller: bool = False  # The script's method has a first parameter for the caller's id.


class _PartSlot(ReadOnly):
    """The attribute that holds an entity component."""


def _shield_own_members(cls: Any) -> None:
    """A script's `__setattr__` must not see the host's own members, which are set before any property."""
    scripts = cls.__setattr__

    def __setattr__(holder: Holder, name: str, value: Any) -> None:
        own = name.startswith("_eh_") or name == "__dict__"
        (object.__setattr__ if own else scripts)(holder, name, value)

    if scripts is not object.__setattr__ and getattr(scripts, "__code__", None) is not __setattr__.__code__:
        cls.__setattr__ = __setattr__


class ScriptType:
    def __init__(self, world: World, definition: EntityDef) -> None:
        self.world = world
        self.reports = world.reports
        self.definition = definition
        self.name = definition.name
        self.cls: Any = None  # None if the type has no script on this side.
        self.parts = {name: world.part_types[part.definition.name] for name, part in definition.parts.items()}
        self.properties: dict[Side, dict[str, Property]] = {}
        self.methods: dict[Side, dict[str, Method]] = {}
        for side in SIDES:
            make = Property if side != world.side or side == "client" else new_property
            declared = definition.properties[side]
            self.properties[side] = {n: make(p, world.types.get(p.type)) for n, p in declared.items()}
            self.methods[side] = {}
            for name, method in definition.methods[side].items():
                types = tuple(map(world.types.get, method.arguments))
                self.methods[side][name] = Method(name, types, method.exposed, all(t.plain for t in types))
        self.own_properties = self.properties[world.side]
        self.own_methods = self.methods[world.side]
        self.own_parts = {n: part for n, part in self.parts.items() if world.side in part.definition.sides}
        self._template: dict[str, Any] = {"className": self.name, "isDestroyed": False}
        self._template.update((n, p.default()) for n, p in self.own_properties.items() if p.type.immutable)
        self._made_afresh = [each for each in self.own_properties.values() if not each.type.immutable]

    def check(self, cls: Any, base: type) -> dict[str, bool]:
        """Raise HostError unless `cls` fits the definition. Return which methods take a caller's id."""
        if not (isinstance(cls, type) and issubclass(cls, base)):
            message = f"{self.name} must be a class derived from KBEngine.{base.__name__}"
            raise HostError(message, self.world.component.scripts.find(self.name))
        takes_caller = {}
        for name, method in self.own_methods.items():
            place = self.definition.methods[self.world.side][name].place
            function = getattr(cls, name, None)
            if not callable(function):
                script = self.world.component.scripts.find(self.name)
                raise place.error(f"{self.name}.{name} is declared here, but {script} does not define it")
            if str(getattr(function, "__module__", "")).startswith("engine_host."):
                takes_caller[name] = False  # The engine cannot count a built-in method's arguments.
                continue
            extra = len(inspect.getfullargspec(function).args) - 1 - len(method.types)
            if extra not in ((0, 1) if method.exposed else (0,)):
                code = getattr(function, "__code__", None)
                where = f"{code.co_filename}:{code.co_firstlineno}" if code else "the script"
                raise place.error(
                    f"{self.name}.{name} is declared with {len(method.types)} argument(s),"
                    f" but {where} takes {len(method.types) + extra}"
                )
            takes_caller[name] = extra == 1
        return takes_caller

    def bind(self, cls: Any, base: type) -> None:
        """Make `cls` this type's class, and give it the declared properties."""
        for name, takes_caller in self.check(cls, base).items():
            self.own_methods[name].takes_caller = takes_caller
        for name, descriptor in self.own_properties.items():
            setattr(cls, name, descriptor)
        for name in self.own_parts:
            setattr(cls, name, _PartSlot(name))
        _shield_own_members(cls)
        self.cls = cls

    def hide_inherited(self) -> None:
        """Call once every type is bound: a class may derive from another type's, with other properties."""
        for ancestor in self.cls.__mro__[1:]:
            for name, member in list(vars(ancestor).items()):
                if isinstance(member, Property | _PartSlot) and name not in vars(self.cls):
                    setattr(self.cls, name, Undeclared(name))

    def allocate(self) -> Any:
        """An instance with default properties. Its `__init__` has not run."""
        holder = object.__new__(self.cls)
        holder.__dict__ = values = self._template.copy()
        holder._eh_type = self
        holder._eh_thread = self.reports.thread
        for each in self._made_afresh:
            values[each.name] = each.default()
        return holder

    def default_state(self, side: Side) -> dict[str, Any]:
        """One side's default values, with a nested dict for each entity component."""
        state = {name: each.default() for name, each in self.properties[side].items()}
        state.update((n, part.default_state(side)) for n, part in self.parts.items() if part.properties[side])
        return state

    def encode_state(
        self, source: Any, side: Side, select: Select | None = None, faults: list[str] | None = None
    ) -> dict[str, Any]:
        """The wire form of one side's properties, from an entity or a dict shaped like `default_state`.

        A value that cannot be encoded is logged, noted in `faults` and left out.
        """
        values = source.__dict__ if isinstance(source, Holder) else source
        wire = {}
        for name, each in self.properties[side].items():
            if name in values and (select is None or select(each.definition)):
                try:
                    wire[name] = each.type.encode(values[name])
                except Mismatch as error:
                    self.reports.error(f"{self.name}.{name} cannot be sent or saved: {error}")
                    if faults is not None:
                        faults.append(name)
        for name, part in self.parts.items():
            if isinstance(values.get(name), Holder | dict):
                wire[name] = part.encode_state(values[name], side, select, faults)
        return wire

    def decode_state(
        self, wire: Mapping[str, Any], side: Side, faults: list[str] | None = None
    ) -> dict[str, Any]:
        """The reverse of `encode_state`. Keys that are not declared are passed through."""
        state, properties = {}, self.properties[side]
        for name, value in wire.items():
            if name in self.parts:
                inner: list[str] = []
                state[name] = self.parts[name].decode_state(value, side, inner)
                if faults is not None:
                    faults += [f"{name}.{fault}" for fault in inner]
                continue
            try:
                state[name] = properties[name].type.decode(value) if name in properties else value
            except Mismatch as error:
                self.reports.error(f"{self.name}.{name} cannot be read, so it has its default: {error}")
                if faults is not None:
                    faults.append(name)
        return state
