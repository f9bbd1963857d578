"""One client's side of registering, logging in and leaving."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine_host.clients.view import View

if TYPE_CHECKING:
    from engine_host.clients.client_world import ClientWorld

_ADDRESS = "127.0.0.1"
_PORTS = range(1024, 65536)


class Connection:
    """It can be opened again after it has ended, each time under a new key and with an empty view."""

    def __init__(self, world: ClientWorld, name: str, password: str, data: bytes, client_type: int) -> None:
        self.world = world
        self.credentials = name, password, data
        self.client_type = client_type
        self.view = View(world, 0, self)

    @property
    def is_open(self) -> bool:
        return self.view.key in self.world.connections

    def open(self, register: bool) -> None:
        self.view = View(self.world, self.world.next_key(), self)
        self.world.connections[self.view.key] = self
        (self.register if register else self.log_in)()

    def register(self) -> None:
        self.world.component.send("loginapp", "login.register", self.view.key, *self.credentials)

    def log_in(self) -> None:
        key = self.view.key
        address = _ADDRESS, _PORTS[key % len(_PORTS)]
        self.world.component.send(
            "loginapp", "login.login", key, *self.credentials, self.client_type, address
        )

    def close(self) -> None:
        if self.is_open:
            self.world.component.send("loginapp", "login.gone", self.view.key)
            self._end()

    def _end(self) -> None:
        del self.world.connections[self.view.key]
        self.view.close()

    def on_registered(self, code: int, data: bytes) -> None:
        """The account may be there from before, so the login is tried whatever the result."""
        self.log_in()

    def on_closed(self, code: int, data: bytes) -> None:
        """The server refused the login, or ended the connection."""
        self._end()

    def on_stream(self, stream: int, description: str, data: bytes) -> None:
        """The engine's bots ignore streams too."""
