"""One component's clients. They share entity classes and timers, and each has its own view."""

from __future__ import annotations

from functools import partial
from itertools import count
from typing import Any

from engine_host.clients.connection import Connection
from engine_host.clients.inbox import Inbox, LateTick
from engine_host.clients.walks import Walks
from engine_host.entities.entity import Entity
from engine_host.entities.reports import Reports
from engine_host.entities.script_type import ScriptType
from engine_host.entities.world import World
from engine_host.project.callbacks import entity_callbacks
from engine_host.project.definitions import Definitions
from engine_host.runtime.component import Component


class ClientWorld(World):
    def __init__(self, component: Component, definitions: Definitions, reports: Reports) -> None:
        super().__init__(component, "client", definitions, reports)
        self.callbacks = entity_callbacks("bots")
        self.vector = self.types.scalar("VECTOR3")
        self.connections: dict[int, Connection] = {}
        self.next_key = count(1).__next__
        self.walks = Walks(self)
        # Everything goes through the inbox, so that each client gets its messages in order.
        self._inbox = Inbox(component)
        component.tickers.remove(self.timers)
        component.tickers.append(LateTick(component, self._inbox, [self.timers, self.walks]))
        for name in ("registered", "closed", "stream"):
            component.handle(f"client.{name}", partial(self._inbox.put, self.deliver, f"on_{name}"))
        component.handle("client.player", partial(self._inbox.put, self._on_player))
        component.handle("client.world", self._on_world)

    def notify(self, entity: Entity, name: str, *args: Any) -> None:
        # Any callback may disconnect, which destroys every entity of that client at once.
        if not entity.isDestroyed:
            super().notify(entity, name, *args)

    def player_class(self, script_type: ScriptType) -> Any:
        """In the world, a player of type X takes the class PlayerX if its module has one."""
        module = self.component.scripts.modules.get(script_type.name)
        cls = getattr(module, f"Player{script_type.name}", None)
        return cls if isinstance(cls, type) and issubclass(cls, script_type.cls) else script_type.cls

    def deliver(self, method: str, sender: str, key: int, *values: Any) -> None:
        """Pass a message to its connection, unless that has ended."""
        if key in self.connections:
            getattr(self.connections[key], method)(*values)

    def _on_player(self, sender: str, key: int, entity_id: int, type_name: str, state: Any) -> None:
        if key not in self.connections:
            return
        if self.script_types[type_name].cls is None:
            self.reports.error(f'{type_name} cannot be a player: it needs hasClient="true" in entities.xml')
        else:
            self.connections[key].view.set_player(entity_id, type_name, state)

    def _on_world(self, sender: str, batches: list[tuple[int, int, list[Any]]]) -> None:
        for batch in batches:
            self._inbox.put(self._apply, *batch)

    def _apply(self, key: int, player: int, events: list[Any]) -> None:
        if key in self.connections:
            self.connections[key].view.apply(player, events)
