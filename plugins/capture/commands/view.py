"""The live view of `engine-host capture`: a panel on a terminal, and otherwise a line a second."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import TextIO

from ..samples import Json
from . import text

_BARS = " ▁▂▃▄▅▆▇█"
_HISTORY = 60

Show = Callable[[Json], None]


@contextlib.contextmanager
def live_view(stream: TextIO, quiet: bool) -> Iterator[tuple[Show, TextIO]]:
    """A function that shows each update of the feed, and a stream for messages meanwhile."""
    if not stream.isatty():
        yield (lambda update: None) if quiet else _Lines(stream).show, stream
        return
    from rich.console import Console
    from rich.file_proxy import FileProxy
    from rich.live import Live
    from rich.text import Text

    console, panel = Console(file=stream), _Panel()
    options = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False, "transient": True}
    with Live(console=console, **options) as live:  # type: ignore[arg-type]

        def show(update: Json) -> None:
            live.update(Text(panel.draw(update), no_wrap=True, overflow="ellipsis"), refresh=True)

        yield show, FileProxy(console, stream)  # type: ignore[misc]


class _Lines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._state = ""

    def show(self, update: Json) -> None:
        session = update["session"]
        if session["state"] != self._state and session["state"] in ("running", "reconnecting"):
            print(text.heading(session), file=self._stream, flush=True)
        self._state = session["state"]
        for second in update["seconds"][-1:]:
            label = " [simulated]" if session["simulated"] else ""
            print(f"{second['time']:6} s  {text.headline(second)}{label}", file=self._stream, flush=True)


class _Panel:
    def __init__(self) -> None:
        self._fps: deque[float] = deque(maxlen=_HISTORY)

    def draw(self, update: Json) -> str:
        session = update["session"]
        latest = session["latest"] or {}
        self._fps.extend(second["fps"] for second in update["seconds"] if "fps" in second)
        top = max(self._fps, default=0) or 1
        bars = "".join(_BARS[round(fps / top * (len(_BARS) - 1))] for fps in self._fps)
        rows = [
            ("FPS now", f"{text.amount(latest.get('fps')):7}{bars}"),
            ("So far", text.headline(session["summary"])),
        ]
        rows += text.readings(session, latest.get("metrics", {}))
        return f"{text.heading(session)}\n{text.table(rows, '  ')}\nCtrl-C stops the recording."
