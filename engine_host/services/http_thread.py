"""The thread on which `urlopen` requests run. Its loop is its own, on real time."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from engine_host.project.settings import Settings

MAX_BODY = 64 * 2**20
_JOIN_SECONDS = 3.0


class Reply(NamedTuple):
    status: int = 0
    body: str = ""
    headers: str = ""
    fault: str = ""


class HttpThread:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._tasks: set[asyncio.Task[Reply]] = set()
        self._session: Any = None
        self._thread = threading.Thread(target=self._run, name="urlopen", daemon=True)
        self._thread.start()

    def request(self, url: str, body: bytes, headers: dict[str, str], done: Callable[[Reply], None]) -> None:
        """`done` is called on this thread, unless `close` comes first."""

        def begin() -> None:
            self._tasks.add(task := self._loop.create_task(self._fetch(url, body, headers)))
            task.add_done_callback(end)

        def end(task: asyncio.Task[Reply]) -> None:
            self._tasks.remove(task)
            if not task.cancelled():
                done(task.result())

        self._loop.call_soon_threadsafe(begin)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(_JOIN_SECONDS)

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._loop.close()

    async def _serve(self) -> None:
        await self._stop.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._session is not None:
            await self._session.close()

    def _open_session(self) -> Any:
        import aiohttp  # Here, because the import would hold up the tick.

        settings = self._settings
        timeout = aiohttp.ClientTimeout(
            total=settings.urlopen_timeout or None,
            sock_connect=settings.urlopen_connect_timeout or None,
            sock_read=settings.urlopen_low_speed_time or None,
        )
        # Like the engine's curl: no cookies, no compression, and no queue.
        return aiohttp.ClientSession(
            timeout=timeout,
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept-Encoding", "User-Agent"),
        )

    async def _fetch(self, url: str, body: bytes, headers: dict[str, str]) -> Reply:
        reply, server = Reply(), "the server"
        if body and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        try:
            url = url if "://" in url else f"http://{url}"
            server = urlsplit(url).netloc.rpartition("@")[2]
            self._session = self._session or self._open_session()
            async with self._session.request(
                "POST" if body else "GET", url, data=body or None, headers=headers, allow_redirects=False
            ) as response:
                reply = Reply(response.status, headers=_header_text(response))
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_BODY:
                        return reply._replace(fault=f"{server} sent more than {MAX_BODY // 2**20} MiB")
                return reply._replace(body=content.decode(errors="replace"))
        except Exception as error:
            # A URL's path and query often hold a key, and most of these errors would quote them.
            cause = f": {error}" if isinstance(error, OSError) and hasattr(error, "host") else ""
            return reply._replace(fault=f"the request to {server} failed with {type(error).__name__}{cause}")


def _header_text(response: Any) -> str:
    major, minor = response.version
    lines = [f"HTTP/{major}.{minor} {response.status} {response.reason}"]
    lines += [b": ".join(pair).decode(errors="replace") for pair in response.raw_headers]
    return "\r\n".join(lines) + "\r\n\r\n"
