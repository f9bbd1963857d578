"""One row of the route table, and how a request becomes a call of its handler."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import web

from .access import Needs
from .replies import Refusal, json_reply

if TYPE_CHECKING:
    from .context import Context


@dataclass(frozen=True)
class Route:
    """The handler is called as `handler(context, request)`, plus `query=` and `body=` where declared.

    It returns a response, or a value to send as JSON.
    """

    method: str
    path: str
    handler: Callable[..., Awaitable[object]]
    summary: str
    query: type[msgspec.Struct] | None = None
    body: type[msgspec.Struct] | None = None
    reply: Any = None
    """The type of a JSON answer, from `answers`."""
    media: tuple[str, ...] = ()
    """The media types of any other answer."""
    status: int = 200
    errors: tuple[int, ...] = ()
    """The statuses particular to this route."""
    needs: Needs = Needs.TOKEN
    streams: bool = False
    """A stream may last as long as its client keeps reading."""

    async def serve(self, context: Context, request: web.Request) -> web.StreamResponse:
        inputs = {}
        if self.query:
            inputs["query"] = _read_query(request, self.query)
        if self.body:
            inputs["body"] = await _read_body(request, self.body)
        result = await self.handler(context, request, **inputs)
        return result if isinstance(result, web.StreamResponse) else json_reply(result, self.status)


def _read_query(request: web.Request, shape: type[msgspec.Struct]) -> msgspec.Struct:
    values = dict(request.query)
    if len(values) < len(request.query):
        raise Refusal(400, "bad query: a parameter is given more than once")
    try:
        return msgspec.convert(values, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refusal(400, f"bad query: {error}") from None


async def _read_body(request: web.Request, shape: type[msgspec.Struct]) -> msgspec.Struct:
    # The media type is not checked: `curl -d` mislabels JSON, and the token already rules out forged forms.
    data = await request.read()
    try:
        return msgspec.json.decode(data.decode("utf-8-sig").strip() or "{}", type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(400, f"bad JSON body: {error}") from None
