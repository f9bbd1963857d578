"""Routes about devices and recordings."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from msgspec import to_builtins
from msgspec.structs import asdict

from .replies import encode, json_reply

if TYPE_CHECKING:
    from .context import Context
    from .inputs import Export, Input, NewMark, NewSession, ServerEvents

_CHUNK_BYTES = 256 * 1024
_EXPORTS = {
    "csv": ("csv", "text/csv"),
    "json": ("json", "application/json"),
    "trace": ("trace.json", "application/json"),
}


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
        await _send(context, request, response, b"data: " + encode(update) + b"\n\n")
    return response


async def server_events(context: Context, request: web.Request, body: ServerEvents) -> object:
    return await context.capture.add_server_events(request.match_info["id"], to_builtins(body))


async def export(context: Context, request: web.Request, query: Export) -> object:
    session_id = (await context.capture.describe(request.match_info["id"]))["id"]
    suffix, media_type = _EXPORTS[query.format]
    path = Path(tempfile.mkdtemp(prefix="engine-host-"), f"{session_id}.{suffix}")
    try:
        await context.capture.export(session_id, query.format, path)
        response = web.StreamResponse(
            headers={hdrs.CONTENT_DISPOSITION: f'attachment; filename="{path.name}"'}
        )
        response.content_type, response.content_length = media_type, path.stat().st_size
        with path.open("rb") as file:
            while request.method != hdrs.METH_HEAD and (
                chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES)
            ):
                await _send(context, request, response, chunk)
        return response
    finally:
        await _remove(path.parent)


async def _remove(folder: Path) -> None:
    """Freeing a large file takes milliseconds, so a thread does it, unless a stop cancels the job."""
    try:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


async def _send(context: Context, request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    async with asyncio.timeout(context.config.request_timeout):
        await response.prepare(request)
        await response.write(data)
