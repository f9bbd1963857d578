"""Routes about devices and recordings."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from msgspec.structs import asdict

from .replies import encode, json_reply

if TYPE_CHECKING:
    from .context import Context
    from .inputs import Input, NewMark, NewSession


def stored(name: str) -> Callable[..., Awaitable[object]]:
    """The handler that answers with the capture plugin's query of that name."""

    async def handler(context: Context, request: web.Request, query: Input) -> object:
        return await context.capture.query(name, **request.match_info, **asdict(query))

    handler.__name__ = name
    return handler


async def devices(context: Context, request: web.Request) -> object:
    return {"devices": await context.capture.devices(), "scenarios": context.capture.scenarios()}


async def start(context: Context, request: web.Request, body: NewSession) -> object:
    session = await context.capture.start(**asdict(body))
    return json_reply(session.describe(), 201, {hdrs.LOCATION: f"/api/sessions/{session.id}"})


async def session(context: Context, request: web.Request) -> object:
    return await context.capture.describe(request.match_info["id"])


async def stop(context: Context, request: web.Request) -> object:
    return await context.capture.stop(request.match_info["id"])


async def mark(context: Context, request: web.Request, body: NewMark) -> object:
    return await context.capture.mark(request.match_info["id"], body.label)


async def live(context: Context, request: web.Request) -> object:
    """The feed is pulled only as the client reads, so one that stalls holds no more than a socket buffer."""
    feed = await context.capture.follow(request.match_info["id"])
    response = web.StreamResponse(headers={hdrs.CONTENT_TYPE: "text/event-stream"})
    if request.method == hdrs.METH_HEAD:
        return response
    async for update in feed:
        async with asyncio.timeout(context.config.request_timeout):
            await response.prepare(request)
            await response.write(b"data: " + encode(update) + b"\n\n")
    return response
