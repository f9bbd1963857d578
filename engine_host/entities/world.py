"""One component's entities: making and destroying them, and calling their scripts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from engine_host.dispatch.timers import TickTimers
from engine_host.entities.calls import Calls
from engine_host.entities.composites import TypeTable
from engine_host.entities.entity import Entity, EntityComponent, Holder
from engine_host.entities.properties import Property
from engine_host.entities.reports import Mismatch, Reports
from engine_host.entities.script_type import ScriptType
from engine_host.project.callbacks import entity_callbacks
from engine_host.project.definitions import Definitions, Side
from engine_host.runtime.component import Component

# A base and its cell share an id, so entities that have only a cell count from far above.
_FIRST_ID: dict[Side, int] = {"base": 1, "cell": 1_000_000_001, "client": 1}


class World:
    def __init__(self, component: Component, side: Side, definitions: Definitions, reports: Reports) -> None:
        self.component = component
        self.side = side
        self.definitions = definitions
        self.reports = reports
        self.entities: dict[int, Any] = component.entities
        self.next_id = count(_FIRST_ID[side]).__next__
        self.callbacks = entity_callbacks(component.name)
        #: Told (entity, entity component's name or "", property, value) when one that clients see is set.
        self.property_changed: Callable[[Any, str, Property, Any], None] = lambda *change: None
        self.timers = TickTimers(component.dispatcher, component)
        component.tickers.append(self.timers)
        self.calls = Calls(self)
        self.types = TypeTable(reports, self.calls)
        for spec in definitions.types.values():
            self.types.get(spec)
        self.part_types = {name: ScriptType(self, each) for name, each in definitions.parts.items()}
        self.script_types = {name: ScriptType(self, each) for name, each in definitions.entities.items()}
        component.handle("entity.call", self._on_call)

    def script_type(self, name: Any, caller: str) -> ScriptType:
        """The type that a script named. Fails unless it has a class on this side."""
        script_type = self.script_types.get(name) if isinstance(name, str) else None
        if script_type is None:
            raise self.reports.failure(f"{caller}: there is no entity type {name!r} in entities.xml")
        if script_type.cls is None:
            raise self.reports.failure(f"{caller}: {name} has no {self.side} part")
        return script_type

    def build(self, script_type: ScriptType, entity_id: int) -> Any:
        """An entity with its defaults and components. It is not listed, and no `__init__` has run."""
        entity = script_type.allocate()
        entity.__dict__["id"] = entity_id
        entity._eh_timers = entity._eh_events = None
        entity._eh_parts = ()
        for name, part_type in script_type.own_parts.items():
            part = entity.__dict__[name] = part_type.allocate()
            part.__dict__.update(name=name, owner=entity, ownerID=entity_id)
            entity._eh_parts += (part,)
        entity._eh_setup()
        return entity

    def apply(self, holder: Holder, params: Mapping[str, Any]) -> None:
        """Set attributes as a creation's `params` do. Clients are not told."""
        script_type = holder._eh_type
        for name, value in params.items():
            if name in script_type.own_properties:
                script_type.own_properties[name].store(holder, value)
            elif name in script_type.parts:
                if name in script_type.own_parts and isinstance(value, dict):
                    self.apply(holder.__dict__[name], value)
            else:
                self.component.invoke(setattr, holder, name, value)

    def start(self, entity: Any) -> None:
        """Run the `__init__` methods, then `onAttached`."""
        invoke = self.component.invoke
        for part in entity._eh_parts:
            invoke(part.__init__)
        if type(entity).__init__ is not Holder.__init__:
            invoke(entity.__init__)
        for part in entity._eh_parts:
            self.tell(part, "onAttached", entity)
        for observer in self.component.entity_observers:
            observer(True, entity)

    def begin_destroy(self, entity: Any) -> None:
        """Unlist the entity and tell its scripts. Its properties can still be set until `end_destroy`."""
        self.entities.pop(entity.id, None)
        entity.__dict__["isDestroyed"] = True
        for part in entity._eh_parts:
            self.tell(part, "onDetached", entity)
        self.notify(entity, "onDestroy")

    def end_destroy(self, entity: Any) -> None:
        if entity._eh_timers is not None:
            entity._eh_timers.cancel_all()
        entity._eh_thread = 0
        entity._eh_events = None
        for part in entity._eh_parts:
            part.__dict__["isDestroyed"] = True
            part._eh_thread = 0
        for observer in self.component.entity_observers:
            observer(False, entity)

    def tell(self, holder: Holder, name: str, *args: Any) -> Any:
        """Call one object's callback, if it has it. One that must be synchronous gives its answer."""
        callback = getattr(holder, name, None)
        if callback is None:
            return None
        run = self.component.invoke if self.callbacks[name].may_be_async else self.component.ask
        return run(callback, *args)

    def notify(self, entity: Entity, name: str, *args: Any) -> None:
        """Call a callback on the entity and its components, until one of them destroys it."""
        parts = entity._eh_parts
        if not parts:
            self.tell(entity, name, *args)
            return
        for holder in (*parts, entity) if self.callbacks[name].parts_first else (entity, *parts):
            if holder._eh_thread:
                self.tell(holder, name, *args)

    def _on_call(self, sender: str, entity_id: int, part: str, name: str, wire: list[Any]) -> None:
        entity = self.entities.get(entity_id)
        if entity is None:
            self.reports.error(f"the call of {name} is dropped: entity {entity_id} has no {self.side} here")
        else:
            self.call_method(entity, part, name, wire)

    def call_method(self, entity: Any, part: str, name: str, wire: list[Any], client: int = 0) -> None:
        """Run a declared method. `client` is the calling player's id, and allows only exposed methods."""
        holder = entity.__dict__.get(part) if part else entity
        known = not part or isinstance(holder, EntityComponent)
        method = holder._eh_type.own_methods.get(name) if known else None
        if method is None or (client and not (method.exposed and len(wire) == len(method.types))):
            label = ".".join(filter(None, (entity.className, part, name)))
            self.reports.error(f"{label} is no {'exposed ' if client else ''}{self.side} method")
            return
        if not method.plain:
            try:
                wire = [kind.decode(value) for kind, value in zip(method.types, wire, strict=True)]
            except Mismatch as error:
                self.reports.error(f"the call of {entity.className}.{name} is dropped: {error}")
                return
        if method.takes_caller:
            wire = [client or entity.id, *wire]
        function = getattr(holder, name)
        try:
            result = function(*wire)
        except BaseException as error:
            self.component.failed(function, error)
        else:
            if result is not None:
                self.component.adopt(function, result)
