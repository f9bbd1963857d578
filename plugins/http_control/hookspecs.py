"""The hook through which other plugins add routes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine_host import hookspec

if TYPE_CHECKING:
    from collections.abc import Iterable

    from aiohttp import web

    from engine_host import Host


@hookspec
def http_routes(host: Host) -> Iterable[web.AbstractRouteDef] | None:
    """Return aiohttp route definitions. They get the token check and the limits of the built-in routes."""
