"""EntityCalls: references to an entity's other parts, whose method calls become messages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from threading import get_ident
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from engine_host.entities import revive
from engine_host.entities.datatypes import DataType
from engine_host.entities.entity import Entity
from engine_host.entities.reports import Mismatch
from engine_host.project.definitions import Side

if TYPE_CHECKING:
    from engine_host.entities.script_type import Method, ScriptType
    from engine_host.entities.world import World

#: Carries one call: (entity id, entity component's name or "", method name, wire arguments).
Route: TypeAlias = Callable[[int, str, str, list[Any]], None]


class Kind(NamedTuple):
    side: Side  # Whose methods it has.
    target: str  # The component that the message goes to first.
    message: str
    hops: dict[str, str]


KINDS = {
    "base": Kind("base", "baseapp", "entity.call", {"cell": "cell_via_base", "client": "client"}),
    "cell": Kind("cell", "cellapp", "entity.call", {"base": "base_via_cell", "client": "client_via_cell"}),
    "client": Kind("client", "baseapp", "client.call", {}),
    "cell_via_base": Kind("cell", "baseapp", "entity.call_cell", {"base": "base"}),
    "base_via_cell": Kind("base", "cellapp", "entity.call_base", {"cell": "cell"}),
    "client_via_cell": Kind("client", "cellapp", "entity.call_client", {}),
}


class RemoteMethods:
    """Subclasses, one for each entity type and kind, hold the declared methods."""

    __slots__ = ("_id", "_route")
    _type: ClassVar[ScriptType]
    _kind: ClassVar[str]

    def __init__(self, entity_id: int, route: Route) -> None:
        self._id = entity_id
        self._route = route

    @property
    def id(self) -> int:
        return self._id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._kind} of {self._type.name} {self._id}>"


class EntityCall(RemoteMethods):
    __slots__ = ()

    def getComponent(self, typeName: str, all: bool = False) -> Any:
        found = tuple(getattr(self, name) for name, part in self._type.parts.items() if part.name == typeName)
        return found if all else next(iter(found), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return revive.reference, (self._type.name, self._id, self._kind)


class EntityComponentCall(RemoteMethods):
    __slots__ = ()
    _part: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._type.world.calls.make(self._type, self._id, self._kind), self._part)


def _remote_method(world: World, part: str, method: Method, label: str) -> Callable[..., None]:
    name, reports = method.name, world.reports
    encoders = [kind.encode for kind in method.types]
    count = len(encoders)
    first = encoders[0] if count == 1 else None

    def call(self: RemoteMethods, *args: Any) -> None:
        if get_ident() != reports.thread:
            reports.check_thread(label)
        if len(args) != count:
            if not (method.takes_caller and len(args) == count + 1):
                reports.error(f"{label} takes {count} argument(s), not {len(args)}; the call is dropped")
                return
            args = args[1:]  # Between cells the engine wants a caller's id in front, and ignores it.
        try:
            if first is not None:
                wire = [first(args[0])]
            else:
                wire = [encode(value) for encode, value in zip(encoders, args, strict=False)]
        except Mismatch as error:
            reports.error(f"{label}: {error}; the call is dropped")
            return
        self._route(self._id, part, name, wire)

    call.__name__, call.__qualname__ = name, label
    return call


class Calls(DataType):
    """Makes one component's EntityCalls. It is also the ENTITYCALL type: (type name, id, kind) or None."""

    immutable = True

    def __init__(self, world: World) -> None:
        super().__init__("ENTITYCALL", world.reports)
        self._world = world
        self._classes: dict[tuple[str, str], type[EntityCall]] = {}
        self._routes: dict[str, Route] = {}

    def make(self, script_type: ScriptType, entity_id: int, kind: str, route: Route | None = None) -> Any:
        """An EntityCall of one of KINDS. Given `route`, its calls go there instead of to their component."""
        cls = self._classes.get((script_type.name, kind))
        if cls is None:
            cls = self._classes[script_type.name, kind] = self._build(script_type, kind)
        return cls(entity_id, route or self.route(kind))

    def route(self, kind: str) -> Route:
        if kind not in self._routes:
            component, (_, target, message, _) = self._world.component, KINDS[kind]
            self._routes[kind] = (
                partial(component.send, target, message)
                if component.reaches(target)
                else lambda _, __, name, ___: self.reports.error(f"{name} is dropped: no {target} is running")
            )
        return self._routes[kind]

    def _members(self, owner: ScriptType, part: str, kind: str) -> dict[str, Any]:
        world, side = self._world, KINDS[kind].side
        script_type = owner.parts[part] if part else owner
        members: dict[str, Any] = {"__slots__": (), "_type": owner, "_kind": kind}
        for name, method in script_type.methods[side].items():
            if method.exposed or world.side != "client":
                label = ".".join(filter(None, (owner.name, side, part, name)))
                members[name] = _remote_method(world, part, method, label)
        return members

    def _build(self, script_type: ScriptType, kind: str) -> type[EntityCall]:
        members = self._members(script_type, "", kind)
        for part in script_type.parts:
            own = {**self._members(script_type, part, kind), "_part": part}
            cls = type("EntityComponentCall", (EntityComponentCall,), own)
            members[part] = property(partial(lambda cls, call: cls(call._id, call._route), cls))
        for name, onward in () if self._world.side == "client" else KINDS[kind].hops.items():
            members[name] = property(partial(lambda to, call: self.make(script_type, call._id, to), onward))
        return type("EntityCall", (EntityCall,), members)

    def adopt(self, value: Any) -> Any:
        if value is None or isinstance(value, (EntityCall, Entity)):
            return value
        raise self.mismatch(value, "an entity, an EntityCall or None")

    def encode(self, value: Any) -> Any:
        return None if self.adopt(value) is None else value.__reduce__()[1]

    def decode(self, wire: Sequence[Any] | None) -> Any:
        """A reference that comes home turns back into the entity."""
        if wire is None:
            return None
        name, entity_id, kind = wire
        world = self._world
        if world.side == "client" or name not in world.script_types:
            return None
        entity = world.entities.get(entity_id) if kind == world.side else None
        if entity is not None and entity._eh_type.name == name:
            return entity
        return self.make(world.script_types[name], entity_id, kind)

    def default(self, text: str = "") -> None:
        return None
