"""What entities and entity components have on every side.

The host's own members start with `_eh_`, to stay clear of whatever names scripts choose.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident
from typing import TYPE_CHECKING, Any

from engine_host.dispatch.timers import TimerSet
from engine_host.entities import revive
from engine_host.entities.properties import Property, ReadOnly

if TYPE_CHECKING:
    from engine_host.entities.script_type import ScriptType

_MISSING: Any = object()


class Holder:
    """Holds declared properties: an entity or an entity component."""

    __slots__ = ("__dict__", "__weakref__", "_eh_thread", "_eh_type")
    _eh_thread: int  # The host's thread while it lives, then 0: one comparison guards against both.
    _eh_type: ScriptType

    className: Any = ReadOnly("className")
    isDestroyed: Any = ReadOnly("isDestroyed")

    def __init__(self, *args: Any) -> None:
        """Scripts call this. Everything exists by then, so it must reset nothing."""

    def _eh_changed(self, changed: Property, value: Any) -> None:
        raise NotImplementedError

    def _eh_require_live(self, member: str) -> None:
        """Fail, as the engine does, on a destroyed entity; raise RuntimeError on another thread."""
        if self._eh_thread != get_ident():
            label = f"{self._eh_type.name}.{member}"
            self._eh_type.reports.check_thread(label)
            raise self._eh_type.reports.failure(f"{label}: the entity is destroyed")

    def _eh_is_live(self, member: str) -> bool:
        """Like `_eh_require_live`, for the calls that only log."""
        try:
            self._eh_require_live(member)
        except SystemError:
            return False
        return True


class Entity(Holder):
    __slots__ = ("_eh_events", "_eh_parts", "_eh_timers")
    _eh_events: dict[str, list[Callable[..., object]]] | None
    _eh_parts: tuple[EntityComponent, ...]
    _eh_timers: TimerSet | None

    id: Any = ReadOnly("id")

    def _eh_setup(self) -> None:
        """Give a subclass's slots their first values. It runs before any script sees the entity."""

    def _eh_changed(self, changed: Property, value: Any) -> None:
        self._eh_type.world.property_changed(self, "", changed, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return revive.reference, (self._eh_type.name, self.id, self._eh_type.world.side)

    def __repr__(self) -> str:
        return f"<{self.className} {self.id}>"

    def _eh_timer_set(self) -> TimerSet:
        if self._eh_timers is None:
            self._eh_timers = TimerSet(self._eh_type.world.timers)
        return self._eh_timers

    def addTimer(self, first: Any = _MISSING, repeat: Any = _MISSING, userArg: Any = _MISSING, /) -> Any:
        if self._eh_thread != get_ident() and not self._eh_is_live("addTimer"):
            return None
        try:
            if isinstance(userArg, int) and -2147483648 <= userArg <= 2147483647:
                if first < 0:
                    self._eh_type.reports.warning(f"addTimer: a negative delay ({first}) counts as 0")
                target = _EveryPart(self) if self._eh_parts else self
                return (self._eh_timers or self._eh_timer_set()).add(first, repeat, target, userArg)
        except (TypeError, OverflowError):
            pass
        self._eh_type.reports.error(
            f"{self.className}.addTimer takes three arguments: first and repeat in seconds, and a 32-bit int"
        )
        return None

    def delTimer(self, timerID: Any = _MISSING, /) -> int:
        if self._eh_thread != get_ident():
            self._eh_type.reports.check_thread(f"{self.className}.delTimer")
        timers = self._eh_timers or self._eh_timer_set()
        if isinstance(timerID, int):
            return timers.cancel(timerID)
        if timerID == "All":
            timers.cancel_all()
            return 0
        self._eh_type.reports.error(f'{self.className}.delTimer takes a timer\'s id or "All"')
        return -1

    def getComponent(self, typeName: str, all: bool = False) -> Any:
        found = tuple(part for part in self._eh_parts if part._eh_type.name == typeName)
        return found if all else next(iter(found), None)

    def _eh_listeners(self, event: str) -> list[Callable[..., object]]:
        if self._eh_events is None:
            self._eh_events = {}
        return self._eh_events.setdefault(event, [])

    def registerEvent(self, name: str, callback: Callable[..., object]) -> bool:
        if not self._eh_is_live("registerEvent"):
            return False
        listeners = self._eh_listeners(name)
        if not callable(callback) or any(each is callback for each in listeners):
            self._eh_type.reports.error(
                f"registerEvent({name!r}) needs a callable that is not yet registered"
            )
            return False
        listeners.append(callback)
        return True

    def deregisterEvent(self, name: str, callback: Callable[..., object]) -> bool:
        self._eh_type.reports.check_thread(f"{self.className}.deregisterEvent")
        listeners = self._eh_listeners(name)
        if callback not in listeners:
            return False
        listeners.remove(callback)
        return True

    def fireEvent(self, name: str, *args: Any) -> bool:
        if self._eh_is_live("fireEvent") and self._eh_events:
            for callback in tuple(self._eh_events.get(name, ())):
                self._eh_type.world.component.invoke(callback, *args)
        return True


class _EveryPart:
    """The target of a timer whose entity has components, which all hear it."""

    __slots__ = ("entity",)

    def __init__(self, entity: Entity) -> None:
        self.entity = entity

    def onTimer(self, timer_id: int, argument: int) -> None:
        self.entity._eh_type.world.notify(self.entity, "onTimer", timer_id, argument)


def _through_owner(name: str) -> property:
    """The component's own view of one of its owner's EntityCalls."""

    def read(part: EntityComponent) -> Any:
        call = getattr(part.owner, name)
        return None if call is None else getattr(call, part.name)

    return property(read)


class EntityComponent(Holder):
    __slots__ = ()

    name: Any = ReadOnly("name")
    owner: Any = ReadOnly("owner")
    ownerID: Any = ReadOnly("ownerID")
    base = _through_owner("base")
    cell = _through_owner("cell")
    client = _through_owner("client")
    allClients = _through_owner("allClients")
    otherClients = _through_owner("otherClients")

    def _eh_changed(self, changed: Property, value: Any) -> None:
        self._eh_type.world.property_changed(self.owner, self.name, changed, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.owner, self.name)

    def __repr__(self) -> str:
        return f"<{self.className} {self.name} of {self.owner!r}>"

    def clientEntity(self, entityID: int) -> Any:
        call = self.owner.clientEntity(entityID)
        return None if call is None else getattr(call, self.name)

    def addTimer(self, *args: Any) -> Any:
        return Entity.addTimer(self.owner, *args)

    def delTimer(self, *args: Any) -> int:
        return Entity.delTimer(self.owner, *args)
