"""`KBEngine.urlopen`: HTTP with a callback, which needs no asyncio in the component."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from engine_host.components.scripted import ScriptedApp

if TYPE_CHECKING:
    from engine_host.services.http_thread import HttpThread, Reply

_USAGE = "KBEngine.urlopen takes a URL, then optionally a callback, bytes to post, and a dict of str headers"


class UrlOpener:
    def __init__(self, app: ScriptedApp) -> None:
        self._component = app.component
        self._reports = app.reports
        self._thread: HttpThread | None = None
        self._holds: set[Callable[[], None]] = set()
        self._closed = False
        app.listeners["close"].append(self._close)

    def urlopen(self, url: str, *options: Any) -> int:
        callback, body, headers = self._parse(url, options)
        if self._closed:
            raise self._reports.failure("KBEngine.urlopen: the component has stopped")
        if self._thread is None:
            from engine_host.services.http_thread import HttpThread

            self._thread = HttpThread(self._component.settings)
        dispatcher = self._component.dispatcher
        self._holds.add(release := dispatcher.hold())

        def finish(reply: Reply) -> None:
            if self._closed:
                return
            self._holds.remove(release)
            release()
            if reply.fault:
                self._component.log.error(f"KBEngine.urlopen: {reply.fault}")
            if callback is not None:
                success = reply.status == 200 and not reply.fault
                self._component.invoke(callback, reply.status, reply.body, reply.headers, success, url)

        self._thread.request(
            url, body, dict(headers), lambda reply: dispatcher.call_soon_threadsafe(lambda: finish(reply))
        )
        return 0

    def _parse(self, url: object, options: tuple[Any, ...]) -> tuple[Any, bytes, dict[str, str]]:
        headers: dict[str, str]
        match options:
            case () | (_,):
                body, headers = b"", {}
            case (_, bytes() as body):
                headers = {}
            case (_, dict() as headers):
                body = b""
            case (_, bytes() as body, dict() as headers):
                pass
            case _:
                raise self._reports.failure(_USAGE)
        texts = (url, *headers, *headers.values())
        if not all(isinstance(text, str) for text in texts) or (options and not callable(options[0])):
            raise self._reports.failure(_USAGE)
        return options[0] if options else None, body, headers

    def _close(self) -> None:
        self._closed = True
        if self._holds:
            self._component.log.warning(f"{len(self._holds)} urlopen request(s) had no answer at the stop")
        while self._holds:
            self._holds.pop()()
        if self._thread is not None:
            self._thread.close()
