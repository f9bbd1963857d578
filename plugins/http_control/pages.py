"""Serves the dashboard."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from aiohttp import web

from .assets import STATIC, fill_page
from .replies import Refusal

if TYPE_CHECKING:
    from .context import Context

# Windows takes media types from its registry, where .js is often wrong.
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'; "
    "style-src 'self' 'unsafe-inline'"
}
_HEAD = """\
<link rel="stylesheet" href="static/uplot/uPlot.min.css">
<link rel="stylesheet" href="static/style.css">
<script type="module" src="static/dashboard.js"></script>"""


class Site:
    """The files are held in memory, so that a request names an entry and never a path."""

    def __init__(self) -> None:
        self._files = {
            path.relative_to(STATIC).as_posix(): (path.read_bytes(), _MEDIA_TYPES[path.suffix])
            for path in STATIC.rglob("*")
            if path.suffix in _MEDIA_TYPES
        }

    def reply(self, name: str, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
        if name not in self._files:
            raise Refusal(404, f"the dashboard has no file {name!r}")
        return _text_reply(*self._files[name], status, headers)


def _text_reply(
    body: bytes, media_type: str, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    sent = {**_POLICY, **(headers or {})}
    return web.Response(body=body, status=status, headers=sent, content_type=media_type, charset="utf-8")


async def home(context: Context, request: web.Request) -> object:
    data = {}
    if context.access.has_token(request, in_query=True):
        # The browser keeps this run's token rather than the configured one, which would outlive the host.
        data = {
            "token": context.access.run_token,
            "live": [each.describe() for each in context.capture.live()],
        }
    response = _text_reply(fill_page(_HEAD, data), "text/html")
    context.access.grant_page_pass(response)
    return response


async def static(context: Context, request: web.Request) -> object:
    return context.site.reply(request.match_info["file"])
