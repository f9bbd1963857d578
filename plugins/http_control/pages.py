"""What the printed URL opens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiohttp import web
from msgspec import Raw

from . import host_api
from .replies import json_reply

if TYPE_CHECKING:
    from .context import Context


async def home(context: Context, request: web.Request) -> object:
    return json_reply(
        {
            "status": await host_api.status(context, request),
            "recent": Raw(await context.capture.query("sessions", limit=10)),
        }
    )
