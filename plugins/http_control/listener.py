"""The listening socket and its connections."""

from __future__ import annotations

import asyncio
import os
import socket

from aiohttp import web
from yarl import URL

from engine_host import HostError

from .config import LOOPBACK, Config
from .replies import error_reply

_GRACE_SECONDS = 0.5
_WILDCARDS = {"0.0.0.0": LOOPBACK, "::": "::1"}


class _Connection(web.RequestHandler):
    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        # aiohttp would log a traceback that quotes the bad line, which may hold the token.
        response = error_reply(status, "the request is not well-formed HTTP, or a line of it is too long")
        response.force_close()
        return response


class _TurnAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class Listener:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._runner: web.AppRunner | None = None
        self._server: asyncio.Server | None = None
        self._socket = _bind(config.address, config.port)
        address, self.port = self._socket.getsockname()[:2]
        self.address = str(address)
        self.url = URL.build(scheme="http", host=_WILDCARDS.get(address, address), port=self.port, path="/")

    async def serve(self, app: web.Application) -> None:
        self._runner = web.AppRunner(app, shutdown_timeout=_GRACE_SECONDS)
        await self._runner.setup()
        self._server = await asyncio.get_running_loop().create_server(self._accept, sock=self._socket)

    async def close(self) -> None:
        (self._server or self._socket).close()
        if self._runner is not None:
            await self._runner.cleanup()

    def _accept(self) -> asyncio.Protocol:
        assert self._runner is not None
        manager = self._runner.server
        if manager is None or len(manager.connections) >= self._config.max_connections:
            return _TurnAway()
        return _Connection(
            manager,
            loop=asyncio.get_running_loop(),
            keepalive_timeout=self._config.idle_timeout,
            lingering_time=2,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
        )


def _bind(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server(socket.getaddrinfo(address, port, family)[0][4], family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number and not isinstance(error, socket.gaierror) else "unknown host"
        raise HostError(
            f"cannot listen on {address}:{port}: {cause}. Choose another with --http HOST:PORT "
            "(port 0 takes a free one)"
        ) from None
