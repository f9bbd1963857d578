"""What every request passes through: access, the limits, and errors as JSON."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from engine_host import HostError

from ..sessions.errors import BadRequest, LimitReached, UnknownSession, WrongState
from .access import Needs
from .replies import Refusal, error_reply

if TYPE_CHECKING:
    from .context import Context
    from .route import Route

SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES: dict[type[HostError], int] = {
    BadRequest: 400,
    UnknownSession: 404,
    WrongState: 409,
    LimitReached: 429,
}


class Guard:
    def __init__(self, context: Context, routes: Mapping[Handler, Route]) -> None:
        self._context = context
        self._config = context.config
        self._log = context.host.service.log
        self._routes = routes
        self._limits = {"requests": self._config.max_requests, "streams": self._config.max_streams}
        self._active: Counter[str] = Counter()

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        began = time.perf_counter()
        route = self._routes.get(request.match_info.handler)
        needs = route.needs if route else Needs.TOKEN
        try:
            self._context.access.check(request, needs)
            if needs is Needs.NOTHING:
                # Strangers must not use up the slots, and a busy host is still a healthy one.
                response = await handler(request)
            else:
                response = await self._within_limits(request, handler, bool(route and route.streams))
        except Exception as error:
            response = self._explain(request, error)
        self._context.metrics.count_request(request, response.status, time.perf_counter() - began)
        if self._config.access_log:
            # The query is left out, since the sign-in URL has the token there.
            self._log.info(
                f"{request.remote} {request.method} {request.rel_url.raw_path!a} {response.status}"
            )
        return response

    async def _within_limits(
        self, request: web.Request, handler: Handler, streams: bool
    ) -> web.StreamResponse:
        if (request.content_length or 0) > self._config.max_body_bytes:
            raise web.HTTPRequestEntityTooLarge(self._config.max_body_bytes, request.content_length or 0)
        kind = "streams" if streams else "requests"
        if self._active[kind] >= self._limits[kind]:
            raise Refusal(
                503, f"busy: the limit is {self._limits[kind]} {kind} at once", {"Retry-After": "1"}
            )
        self._active[kind] += 1
        try:
            async with asyncio.timeout(None if streams else self._config.request_timeout):
                response = await handler(request)
                # Sent from here, so that a client that does not read holds its slot and meets the deadline.
                await response.prepare(request)
                await response.write_eof()
                return response
        finally:
            self._active[kind] -= 1

    def _explain(self, request: web.Request, error: Exception) -> web.StreamResponse:
        response = self._reply_for(request, error)
        if request.writer.output_size and request.transport is not None:
            # Part of an answer has gone out. Only a broken connection tells the client that it is not whole.
            request.transport.abort()
        return response

    def _reply_for(self, request: web.Request, error: Exception) -> web.Response:
        match error:
            case Refusal(status=401) if request.path == "/" and "text/html" in request.headers.get(
                hdrs.ACCEPT, ""
            ):
                return self._context.site.reply("sign_in.html", 401, error.headers)
            case Refusal():
                return error_reply(error.status, str(error), error.headers)
            case HostError():
                status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
                return error_reply(status, str(error))
            case web.HTTPRequestEntityTooLarge():
                return error_reply(413, f"the body is over the limit of {self._config.max_body_bytes} bytes")
            case web.HTTPException() if error.status < 400:
                raise error
            case web.HTTPException():
                own_text = error.text and error.text != f"{error.status}: {error.reason}"
                message = str(error.text) if own_text else f"{error.reason}: {request.method} {request.path}"
                headers = {k: v for k, v in error.headers.items() if k != hdrs.CONTENT_TYPE}
                return error_reply(error.status, message, headers)
            case TimeoutError():
                late, status = ("answer", 504) if request.content.is_eof() else ("request", 408)
                return error_reply(status, f"the {late} took over {self._config.request_timeout:g} s")
            case HttpProcessingError() | web.RequestPayloadError():
                return error_reply(400, "the request's body is not well-formed HTTP")
            case ConnectionError() if request.transport is None or request.transport.is_closing():
                return error_reply(400, "the client went away")
        self._log.exception(f"{request.method} {request.rel_url.raw_path!a} failed", error)
        return error_reply(500, "internal error; the host's log has the traceback")


async def add_safe_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in SAFE_HEADERS.items():
        response.headers.setdefault(name, value)
