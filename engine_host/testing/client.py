"""A client for tests. It needs no scripts, and records what the server sends it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from engine_host.clients.client_entity import ClientEntity
from engine_host.clients.client_world import ClientWorld
from engine_host.clients.codes import SUCCESS, error, name_of
from engine_host.clients.connection import Connection
from engine_host.entities.containers import FixedArray, FixedDict
from engine_host.entities.entity import EntityComponent
from engine_host.entities.reports import Reports
from engine_host.entities.vectors import Vector
from engine_host.errors import HostError
from engine_host.project.def_reader import load_definitions

if TYPE_CHECKING:
    from engine_host.host.host import Host

_COMPONENT = "client"
_WINDOWS = 2


class Call(NamedTuple):
    """A client method that the server called, on the entity of that id or on its named component."""

    name: str
    args: tuple[Any, ...]
    entity: int
    component: str = ""


class Stream(NamedTuple):
    id: int
    description: str
    data: bytes


class LoginError(Exception):
    """The server refused. `code` is a `KBEngine.SERVER_ERR_*` value, and `data` what came with it."""

    def __init__(self, message: str, code: int, data: bytes) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


def _plain(value: Any) -> Any:
    """The engine's containers and vectors equal nothing but themselves, which is no use in an `assert`."""
    if isinstance(value, FixedArray):
        return [_plain(item) for item in value]
    if isinstance(value, FixedDict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, EntityComponent):
        return Seen(value)
    return value.tuple() if isinstance(value, Vector) else value


class Seen:
    """An entity or a component as the client knows it now. Its attributes read as plain values."""

    __slots__ = ("_holder",)

    def __init__(self, holder: Any) -> None:
        self._holder = holder

    def __getattr__(self, name: str) -> Any:
        return _plain(getattr(self._holder, name))

    def __repr__(self) -> str:
        return repr(self._holder)

    @property
    def properties(self) -> dict[str, Any]:
        return {name: _plain(getattr(self._holder, name)) for name in self._holder._eh_type.own_properties}


def _recorder(name: str) -> Callable[..., None]:
    def record(holder: Any, *args: Any) -> None:
        entity, part = (holder.owner, holder.name) if isinstance(holder, EntityComponent) else (holder, "")
        entity.clientapp.calls.append(Call(name, tuple(map(_plain, args)), entity.id, part))

    return record


def _world_of(host: Host) -> ClientWorld:
    """The host's scriptless clients live in a component that is added at the first login."""
    if _COMPONENT not in host.components:
        # The shared folders hold the classes that a PYTHON value may name.
        paths, own = host.project.script_paths("baseapp"), host.project.folder("baseapp")
        component = host.add_component(_COMPONENT, [path for path in paths if not path.is_relative_to(own)])
        world = ClientWorld(component, load_definitions(host.project), Reports(component))
        for base, script_types in ((ClientEntity, world.script_types), (EntityComponent, world.part_types)):
            for name, script_type in script_types.items():
                script_type.cls = type(
                    name, (base,), {each: _recorder(each) for each in script_type.own_methods}
                )
        component.KBEngine._world = world
        component.handle(
            "account.answer",
            lambda sender, key, code, _, data: world.deliver("on_registered", sender, key, code, data),
        )
    found: ClientWorld = host.components[_COMPONENT].KBEngine._world
    return found


class _Recording(Connection):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.calls: list[Call] = []
        self.streams: list[Stream] = []
        self.registration = SUCCESS
        self.ending: tuple[int, bytes] | None = None
        self.last_player: Any = None

    def register(self) -> None:
        component = self.world.component
        if component.settings.account_registration:
            super().register()
        else:  # Such a project gets its accounts from elsewhere, so this one goes straight to the database.
            request = _COMPONENT, self.view.key, *self.credentials, SUCCESS, b""
            component.send("dbmgr", "account.create", *request)

    def on_registered(self, code: int, data: bytes) -> None:
        self.registration = code
        super().on_registered(code, data)

    def on_closed(self, code: int, data: bytes) -> None:
        self.ending = code, data
        super().on_closed(code, data)

    def on_stream(self, stream: int, description: str, data: bytes) -> None:
        self.streams.append(Stream(stream, description, data))

    def _end(self) -> None:
        self.last_player = self.view.player
        super()._end()


class Client:
    """A logged-in client. Its other attributes are its player's: `id`, `base`, `cell`, properties, ..."""

    __slots__ = ("_awaited", "_connection", "_host", "calls", "streams")

    def __init__(self, host: Host, connection: _Recording) -> None:
        self._host = host
        self._connection = connection
        self._awaited: dict[int, Call] = {}  # By identity, because equal calls are still two calls.
        self.calls = connection.calls
        self.streams = connection.streams

    @property
    def _player(self) -> Any:
        return self._connection.view.player or self._connection.last_player

    def __getattr__(self, name: str) -> Any:
        return getattr(Seen(self._player), name)

    def __repr__(self) -> str:
        return f"<Client {self._connection.credentials[0]} of {self._player!r}>"

    @property
    def connected(self) -> bool:
        return self._connection.is_open

    @property
    def kicked(self) -> str | None:
        """The name of the code with which the server ended the connection, if it did."""
        ending = self._connection.ending
        return None if ending is None else name_of(ending[0])

    @property
    def entities(self) -> dict[int, Seen]:
        """The other entities in view, by id."""
        view = self._connection.view
        return {key: Seen(entity) for key, entity in view.entities.items() if entity is not view.player}

    @property
    def space_data(self) -> dict[str, str]:
        return dict(self._connection.view.space_data)

    def move_to(self, position: Any, direction: Any = None) -> None:
        """Report a new place for the player, as a client does when its user walks."""
        if not (self.connected and self._player.spaceID):
            raise RuntimeError(f"{self!r} cannot move: its player is not in a space")
        self._player.position = position
        if direction is not None:
            self._player.direction = direction
        self._connection.world.walks.report()

    def wait_for(self, name: str, timeout: float = 30) -> Call:
        """Step the host until there is a call of that name which this has not returned before."""

        def find() -> Call | None:
            return next((c for c in self.calls if c.name == name and id(c) not in self._awaited), None)

        self._host.run_until(find, timeout)
        if (call := find()) is None:
            received = ", ".join(dict.fromkeys(each.name for each in self.calls)) or "none"
            raise TimeoutError(f"{self!r} got no call of {name} within {timeout:g} s; its calls: {received}")
        self._awaited[id(call)] = call
        return call

    def disconnect(self) -> None:
        """Leave, and step the host until the server has heard."""
        self._connection.close()
        if self._host.state != "stopped":
            self._host.run_for(0)


def login(
    host: Host,
    name: str,
    password: str | None = None,
    data: bytes = b"",
    register: bool = True,
    *,
    client_type: int = _WINDOWS,
    timeout: float = 30,
) -> Client:
    """Step the host until it is ready and `name` has a player. The password defaults to the bots'."""
    if "loginapp" not in host.components:
        raise HostError("a client cannot log in: start the host with the loginapp among its components")
    if password is None:
        password = host.project.settings.bots_password
    if not (isinstance(name, str) and isinstance(password, str) and isinstance(data, bytes)):
        raise TypeError("login takes the name and password as str, and the data as bytes")
    if not host.run_until(lambda: host.ready, timeout):
        raise TimeoutError(f"onReadyForLogin did not agree within {timeout:g} s")
    connection = _Recording(_world_of(host), name, password, data, client_type)
    connection.open(register)
    if not host.run_until(lambda: connection.view.player or connection.ending, timeout):
        connection.close()
        raise TimeoutError(
            f"{name!r} got no answer within {timeout:g} s: does the interfaces script respond?"
        )
    if connection.ending and connection.last_player is None:
        message = f"{name!r} cannot log in: {name_of(connection.ending[0])}"
        if connection.registration and connection.ending[0] == error("NOT_FOUND_ACCOUNT"):
            message += f", after its registration failed with {name_of(connection.registration)}"
        raise LoginError(message, *connection.ending)
    host.run_for(0)
    return Client(host, connection)
