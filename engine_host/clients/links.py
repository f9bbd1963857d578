"""The baseapp's connections: which Proxy has which client, and the traffic between the two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from engine_host.cells.events import CALL, PROPERTY
from engine_host.clients.codes import SUCCESS
from engine_host.entities.properties import Property
from engine_host.entities.reports import Mismatch
from engine_host.entities.world import World


@dataclass(eq=False)
class Link:
    """One client's connection. `target` is the component that holds it, and `key` names it there."""

    target: str
    key: int
    ip: str
    port: int
    client_type: int
    data: bytes
    heard: float  # When its last message came, on the host's clock.
    proxy: Any = None


class Links:
    def __init__(self, world: World) -> None:
        self._world = world
        self._send = world.component.send
        self.now = world.component.dispatcher.clock.now
        self.open: dict[tuple[str, int], Link] = {}
        self.by_player: dict[int, Link] = {}
        world.property_changed = self._on_property
        handle = world.component.handle
        handle("client.call", lambda sender, *call: self._call_client(*call))
        handle("proxy.call", self._on_call)
        handle("proxy.gone", self._on_gone)

    def attach(self, link: Link, proxy: Any) -> None:
        """Make `proxy` the client's player."""
        link.proxy, self.by_player[proxy.id] = proxy, link
        proxy._eh_client = self._world.calls.make(proxy._eh_type, proxy.id, "client", self._call_client)
        proxy._eh_client_type, proxy._eh_login_data = link.client_type, link.data
        state = proxy._eh_type.encode_state(proxy, "base", lambda each: each.own_client)
        self._send(link.target, "client.player", link.key, proxy.id, proxy.className, state)
        self._world.notify(proxy, "onClientEnabled")
        if link.proxy is proxy and proxy._eh_cell is not None:
            self.witness(proxy)

    def detach(self, link: Link) -> Any:
        """Part the link from its Proxy, and return that."""
        proxy, link.proxy = link.proxy, None
        if proxy is not None:
            del self.by_player[proxy.id]
            proxy._eh_client = None
        return proxy

    def hand_over(self, link: Link, proxy: Any) -> None:
        former = self.detach(link)
        former._eh_client_type, former._eh_login_data = 0, b""
        if former._eh_cell is not None:
            self.witness(former)
        self.attach(link, proxy)

    def witness(self, proxy: Any) -> None:
        """Tell the Proxy's cell which client watches through it, or that none does."""
        if link := self.by_player.get(proxy.id):
            self._send("cellapp", "cell.get_witness", proxy.id, link.target, link.key)
        else:
            self._send("cellapp", "cell.lose_witness", proxy.id)

    def kick(self, link: Link, code: int) -> None:
        """End the connection with a reason. Its Proxy is not told."""
        self.detach(link)
        self.open.pop((link.target, link.key), None)
        self._send(link.target, "client.closed", link.key, code, b"")

    def disconnect(self, link: Link) -> None:
        """End the connection. The Proxy hears of it later, as when the client leaves."""
        self._send(link.target, "client.closed", link.key, SUCCESS, b"")
        self._send("baseapp", "proxy.gone", link.target, link.key)

    def _on_gone(self, sender: str, target: str, key: int) -> None:
        # As in the engine, a cell keeps its witness and its `client`, and what it sends is dropped.
        link = self.open.pop((target, key), None)
        if link is not None and (proxy := self.detach(link)) is not None:
            self._world.notify(proxy, "onClientDeath")

    def _tell(self, player: int, *event: Any) -> None:
        if link := self.by_player.get(player):
            self._send(link.target, "client.world", [(link.key, player, [event])])

    def _call_client(self, player: int, part: str, name: str, wire: list[Any]) -> None:
        self._tell(player, CALL, player, part, name, wire)

    def _on_property(self, entity: Any, part: str, changed: Property, value: Any) -> None:
        if entity.id in self.by_player:
            try:
                wire = changed.type.encode(value)
            except Mismatch as error:
                self._world.reports.error(f"{entity.className}.{changed.name} cannot be sent: {error}")
            else:
                self._tell(entity.id, PROPERTY, entity.id, part, changed.name, wire)

    def _on_call(self, sender: str, key: int, player: int, part: str, name: str, wire: list[Any]) -> None:
        link = self.open.get((sender, key))
        if link is None:
            return
        link.heard = self.now()
        if link.proxy is not None and link.proxy.id == player:
            self._world.call_method(link.proxy, part, name, wire, client=player)
        else:
            self._world.reports.warning(f"a client's call of {name} is dropped: {player} is not its player")
