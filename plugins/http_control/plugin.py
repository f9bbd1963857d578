"""Starts and stops the server with the host."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
from typing import TYPE_CHECKING, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from engine_host import HostError, hookimpl

from .access import Access
from .config import Config
from .context import Context
from .guard import Guard, add_safe_headers
from .listener import Listener
from .metrics import Metrics
from .pages import Site
from .route import Route
from .routes import ROUTES

if TYPE_CHECKING:
    from engine_host import Host, PluginSettings

    from ..capture.plugin import Capture


class HttpControl:
    url = ""
    """The address to open, with a token that lasts as long as this run. Set once the plugin has started."""

    def __init__(self, host: Host, settings: PluginSettings) -> None:
        self._config = Config.read(settings)
        self._running = contextlib.AsyncExitStack()

    @hookimpl
    async def plugin_start(self, host: Host) -> None:
        listener = Listener(self._config)
        access = Access(self._config, listener.port)
        capture = cast("Capture", host.plugins.get("capture"))
        metrics = Metrics(host, capture)
        context = Context(host, self._config, access, capture, metrics, Site())
        try:
            await listener.serve(await _application(context))
        except BaseException:
            await listener.close()
            raise
        self._running.push_async_callback(listener.close)
        self._running.callback(host.monitor.subscribe(metrics.observe))
        if not ipaddress.ip_address(listener.address).is_loopback:
            host.service.log.warning(
                f"HTTP listens on {listener.address} without TLS, so the token travels in the clear"
            )
        self.url = str(listener.url.with_query(token=access.run_token))
        host.announce(self.url)

    @hookimpl
    async def plugin_stop(self) -> None:
        await self._running.aclose()


async def _application(context: Context) -> web.Application:
    handlers: dict[Handler, Route] = {functools.partial(route.serve, context): route for route in ROUTES}
    app = web.Application(
        middlewares=[Guard(context, handlers).middleware], client_max_size=context.config.max_body_bytes
    )
    app.on_response_prepare.append(add_safe_headers)
    app.add_routes(web.route(route.method, route.path, handler) for handler, route in handlers.items())
    for definitions in await context.host.hooks.call("http_routes", host=context.host):
        _add_plugin_routes(app, definitions)
    return app


def _add_plugin_routes(app: web.Application, definitions: object) -> None:
    taken = {(route.method, route.resource.canonical) for route in app.router.routes() if route.resource}
    try:
        for definition in definitions:  # type: ignore[attr-defined]
            # aiohttp would accept the second route and never serve it.
            if isinstance(definition, web.RouteDef) and (definition.method, definition.path) in taken:
                raise ValueError(f"{definition.method} {definition.path} exists already")
            definition.register(app.router)
    except (AttributeError, AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise HostError(
            f"the http_routes hook returned {definitions!r}, which cannot be added: {error}"
        ) from None
