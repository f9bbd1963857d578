"""`KBEngine.Proxy`: a base entity that a client can be attached to."""

from __future__ import annotations

import socket
from typing import Any, ClassVar

from engine_host.clients.codes import error
from engine_host.clients.links import Link, Links
from engine_host.clients.streams import Streams
from engine_host.entities.base import BaseEntity
from engine_host.entities.properties import Live


class Proxy(BaseEntity):
    __slots__ = ("_eh_client_type", "_eh_create_data", "_eh_login_data")
    _eh_client_type: int
    _eh_create_data: bytes
    _eh_login_data: bytes
    # Each host sets these on its own subclass.
    _eh_links: ClassVar[Links]
    _eh_streams: ClassVar[Streams]

    hasClient = Live("hasClient", "_eh_has_client")
    clientEnabled = Live("clientEnabled", "_eh_has_client")
    clientAddr = Live("clientAddr", "_eh_address")
    roundTripTime = Live("roundTripTime", "_eh_round_trip")
    timeSinceHeardFromClient = Live("timeSinceHeardFromClient", "_eh_silence")
    _eh_round_trip = 0.0

    def _eh_setup(self) -> None:
        super()._eh_setup()
        self._eh_client_type = 0
        self._eh_create_data = self._eh_login_data = b""

    @property
    def _eh_link(self) -> Link | None:
        return self._eh_links.by_player.get(self.id)

    @property
    def _eh_has_client(self) -> bool:
        return self._eh_client is not None

    @property
    def _eh_address(self) -> tuple[int, int]:
        """As in the engine, both numbers are in network byte order."""
        if (link := self._eh_link) is None:
            return 0, 0
        return int.from_bytes(socket.inet_aton(link.ip), "little"), socket.htons(link.port)

    @property
    def _eh_silence(self) -> float:
        return self._eh_links.now() - link.heard if (link := self._eh_link) else 0.0

    def _eh_got_cell(self) -> None:
        self._eh_links.witness(self)
        if self._eh_has_client:
            self._eh_world.notify(self, "onClientGetCell")

    def _eh_destroyed(self) -> None:
        if link := self._eh_link:
            self._eh_links.kick(link, error("PROXY_DESTROYED"))

    def getClientType(self) -> int:
        return self._eh_client_type

    def getClientDatas(self) -> tuple[bytes, bytes]:
        return self._eh_login_data, self._eh_create_data

    def giveClientTo(self, proxy: Any) -> None:
        self._eh_require_live("giveClientTo")
        reports, link = self._eh_type.reports, self._eh_link
        if not isinstance(proxy, Proxy):
            raise reports.failure(f"{self.className}.giveClientTo takes a Proxy")
        if link is None:
            cause = "it has none"
        elif proxy.isDestroyed:
            cause = "the target is destroyed"
        elif proxy._eh_has_client:
            cause = "the target has a client"
        else:
            self._eh_links.hand_over(link, proxy)
            return
        reports.error(f"{self!r} cannot give its client to {proxy!r}: {cause}")
        self._eh_world.notify(self, "onGiveClientToFailure")

    def disconnect(self) -> None:
        self._eh_type.reports.check_thread(f"{self.className}.disconnect")
        if link := self._eh_link:
            self._eh_links.disconnect(link)

    def streamStringToClient(self, data: str, desc: str = "", id: int = -1, /) -> int:
        return self._eh_streams.start(self, "streamStringToClient", data, desc, id, from_file=False)

    def streamFileToClient(self, resourceName: str, desc: str = "", id: int = -1, /) -> int:
        return self._eh_streams.start(self, "streamFileToClient", resourceName, desc, id, from_file=True)
