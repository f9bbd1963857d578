"""One HTTP client for the component, with a timeout, a concurrency limit and a size limit.

    profile = await shared_http.get_json("https://accounts.example/profile", params={"id": dbid})

This file needs only aiohttp, so it can be copied to a project on KBEngine-Nex.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp


class HttpError(Exception):
    """A request failed, timed out or was refused. `status` is 0 if no whole answer came."""

    def __init__(self, message: str, response: Response | None = None) -> None:
        super().__init__(message)
        self.response = response
        self.status = response.status if response else 0


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes
    charset: str | None

    def text(self) -> str:
        return self.body.decode(self.charset or "utf-8")

    def json(self) -> Any:
        return json.loads(self.text().removeprefix("\ufeff"))


class Client:
    """Make one of your own for a service that needs other limits, or must not share the common ones."""

    def __init__(self, *, timeout: float = 10.0, limit: int = 32, max_bytes: int = 16 * 2**20) -> None:
        if not (timeout > 0 and limit > 0 and max_bytes > 0):
            raise ValueError("timeout, limit and max_bytes must be above 0")
        self.timeout = timeout
        self.max_bytes = max_bytes
        self._slots = asyncio.Semaphore(limit)
        self._session: aiohttp.ClientSession | None = None
        self._keeper: asyncio.Task[None] | None = None

    async def request(
        self, method: str, url: str, *, timeout: float | None = None, check: bool = True, **options: Any
    ) -> Response:
        """Takes aiohttp's options. The timeout includes the wait for a free slot. Unless `check` is false,
        a status of 400 or above raises HttpError too."""
        timeout = self.timeout if timeout is None else timeout
        # Paths and queries often hold a key, so messages name only the server.
        label = (
            f"{method} to {url.partition('://')[2].partition('/')[0].partition('?')[0].rpartition('@')[2]}"
        )
        try:
            async with asyncio.timeout(timeout), self._slots:
                response = await self._fetch(label, method, url, options)
        except TimeoutError:
            raise HttpError(f"{label} had no answer within {timeout:g} s") from None
        except aiohttp.ClientError as error:
            cause = f": {error}" if isinstance(error, aiohttp.ClientConnectorError) else ""
            raise HttpError(f"{label} failed with {type(error).__name__}{cause}") from None
        if check and response.status >= 400:
            raise HttpError(f"{label} was answered with status {response.status}", response)
        return response

    async def get_json(self, url: str, **options: Any) -> Any:
        return _json(await self.request("GET", url, **options))

    async def post_json(self, url: str, value: Any, **options: Any) -> Any:
        return _json(await self.request("POST", url, json=value, **options))

    async def close(self) -> None:
        """Close the connections. A later request opens new ones."""
        keeper, session, self._keeper, self._session = self._keeper, self._session, None, None
        if keeper is not None and session is not None:
            keeper.cancel()
            await session.close()

    async def _fetch(self, label: str, method: str, url: str, options: dict[str, Any]) -> Response:
        async with self._open().request(method, url, **options) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > self.max_bytes:
                    raise HttpError(f"{label} was answered with more than {self.max_bytes} bytes")
            return Response(response.status, response.headers, bytes(body), response.charset)

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None or self._session.closed:
            # One client serves every player, so it must not keep one player's cookies for the next.
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
            )
            self._keeper = asyncio.create_task(_close_when_cancelled(self._session), name="shared_http")
        return self._session


async def _close_when_cancelled(session: aiohttp.ClientSession) -> None:
    async with session:
        await asyncio.Event().wait()


def _json(response: Response) -> Any:
    try:
        return response.json() if response.body else None
    except (ValueError, LookupError) as error:
        raise HttpError(f"the answer is not JSON: {error}", response) from None


# Kept if the scripts are reloaded, so that its connections are not lost and its limit still holds.
client: Client = globals().get("client") or Client()
request = client.request
get_json = client.get_json
post_json = client.post_json
close = client.close
