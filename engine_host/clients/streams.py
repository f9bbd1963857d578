"""Text and files that a Proxy sends to its client."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from engine_host.clients.background import Background
from engine_host.clients.codes import plain_values
from engine_host.clients.links import Link
from engine_host.components.scripted import ScriptedApp

_DESCRIPTION_BYTES = 255


class Streams:
    def __init__(self, app: ScriptedApp) -> None:
        self._app = app
        self._background = Background(app, "streams")
        self._under_way: set[tuple[int, int]] = set()  # Of a Proxy's id and a stream's.

    def start(self, proxy: Any, method: str, *args: Any, from_file: bool) -> int:
        """Return the stream's id: the one asked for, unless that is in use or not positive."""
        proxy._eh_require_live(method)
        label, values = f"{proxy.className}.{method}", plain_values(args, str, str, int)
        if values is None or len(values[1].encode()) > _DESCRIPTION_BYTES:
            raise self._app.reports.failure(
                f"{label} takes a str, a description of at most {_DESCRIPTION_BYTES} bytes and an int"
            )
        if proxy._eh_link is None:
            raise self._app.reports.failure(f"{label}: it has no client")
        source, description, wanted = values
        stream = next(each for each in count(max(wanted, 1)) if (proxy.id, each) not in self._under_way)
        read: Callable[[], bytes] = source.encode
        if from_file:
            read = Path(self._app.component.KBEngine.getResFullPath(source) or source).read_bytes
        self._under_way.add((proxy.id, stream))
        self._background.run(read, partial(self._finish, proxy, proxy._eh_link, stream, description))
        return stream

    def _finish(self, proxy: Any, link: Link, stream: int, description: str, job: Future[bytes]) -> None:
        self._under_way.remove((proxy.id, stream))
        if failure := job.exception():
            self._app.reports.error(f"stream {stream} of {proxy!r} cannot be read: {failure}")
        success = failure is None and proxy._eh_link is link
        if success:
            self._app.component.send(
                link.target, "client.stream", link.key, stream, description, job.result()
            )
        if not proxy.isDestroyed:
            proxy._eh_world.notify(proxy, "onStreamComplete", stream, success)
