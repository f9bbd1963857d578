"""JSON answers, and the error that becomes one."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec
from aiohttp import web


class Refusal(Exception):
    """A request that cannot be served, and the status that says why."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def encode(value: object) -> bytes:
    """JSON in UTF-8. NaN and the infinities, which JSON lacks, become null."""
    return msgspec.json.encode(value)


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    """Bytes are taken to be JSON already, which is how stored data comes from its worker process."""
    body = value if isinstance(value, bytes) else encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> web.Response:
    # A message may quote a request, whose undecodable bytes arrive as lone surrogates.
    text = message[:1000].encode(errors="replace").decode()
    return json_reply({"error": text, "status": status}, status, headers)
