"""Sends a game server's ticks, stalls and marks to an engine-host that is recording a phone.

Copy this file into a project's scripts/server_common. It runs on the real KBEngine, with Python 3.7 or
later. Sending goes through `KBEngine.urlopen`, so the tick never waits for the network.
"""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections import deque
from typing import Any, ContextManager, Iterator

import KBEngine

SEND_EVERY = 0.5
RETRY_AFTER = 2.0
ANSWER_WITHIN = 30.0
MAX_WAITING = 4096
MAX_BATCH_BYTES = 32 * 1024
MAX_TEXT = 200


class Sender:
    """Call `tick` from a timer that fires on every game tick.

    `hertz` is the project's gameUpdateHertz, and `server` names this process in the charts. `sent` counts the
    events that reached the host, and `dropped` the rest. Nothing is sent twice.
    """

    def __init__(
        self, url: str, token: str, server: str, hertz: float, session: str = "latest", stallMs: float = 100
    ) -> None:
        if not url.startswith(("http://", "https://")) or "?" in url:
            raise ValueError("url must be like http://HOST:PORT, with no token in it")
        if not hertz > 0:
            raise ValueError("hertz must be the project's gameUpdateHertz")
        self.sent = 0
        self.dropped = 0
        self._url = f"{url.rstrip('/')}/api/sessions/{session}/server-events"
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        self._server = _text(server)
        self._period = 1 / hertz
        self._stall = stallMs / 1000
        # A steady clock in Unix terms, so that setting the system's time does not look like a stall.
        self._epoch = time.time() - time.perf_counter()
        self._waiting: deque[str] = deque()
        self._last_tick: float | None = None
        self._explained_until = 0.0
        self._next_send = 0.0
        self._in_flight: list[str] | None = None
        self._problem = ""

    def tick(self) -> None:
        """Note a game tick. Its lateness is the time since the tick before, less one period."""
        now = self._now()
        if self._last_tick is not None:
            due = self._last_tick + self._period
            self._add("tick", now, latenessMs=_milliseconds(max(0, now - due)))
            unexplained = max(due, self._explained_until)
            if now - unexplained >= self._stall:
                self._add("stall", unexplained, durationMs=_milliseconds(now - unexplained))
        self._last_tick = now
        if now >= self._next_send:
            self._send(now)

    def mark(self, label: object) -> None:
        self._add("mark", self._now(), label=_text(label))

    def watch(self, name: object) -> ContextManager[None]:
        """Time a block, or a function as its decorator. A slow run is a stall, with this name and line."""
        caller = sys._getframe(1)
        return self._watch(_text(name), _text(caller.f_code.co_filename[-MAX_TEXT:]), caller.f_lineno)

    @contextlib.contextmanager
    def _watch(self, name: str, file: str, line: int) -> Iterator[None]:
        began, tick_before = self._now(), self._last_tick
        try:
            yield
        finally:
            ended = self._now()
            # An inner block may have reported the same time, and a block that awaits lets ticks through.
            start = max(began, self._explained_until)
            if ended - start >= self._stall and self._last_tick == tick_before:
                self._explained_until = ended
                self._add(
                    "stall",
                    start,
                    durationMs=_milliseconds(ended - start),
                    callback=name,
                    file=file,
                    line=line,
                )

    def _now(self) -> float:
        return self._epoch + time.perf_counter()

    def _add(self, kind: str, when: float, **details: Any) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self._waiting.popleft()
            self.dropped += 1
        self._waiting.append(json.dumps({"kind": kind, "time": round(when, 6), **details}))

    def _send(self, now: float) -> None:
        if self._in_flight is not None:
            self._settle(self._in_flight, "no answer")
            return
        batch: list[str] = []
        size = 0
        while self._waiting and size < MAX_BATCH_BYTES:
            batch.append(self._waiting.popleft())
            size += len(batch[-1])
        if not batch:
            return

        def answered(code: int, body: str, headers: str, success: bool, url: str) -> None:
            self._settle(batch, "" if code == 200 else f"{code} {body[:MAX_TEXT]}" if code else "no answer")

        self._in_flight = batch
        self._next_send = now + ANSWER_WITHIN
        server, events = json.dumps(self._server), ",".join(batch)
        body = f'{{"server": {server}, "sentAt": {self._now()}, "events": [{events}]}}'
        KBEngine.urlopen(self._url, answered, body.encode(), self._headers)

    def _settle(self, batch: list[str], problem: str) -> None:
        if batch is not self._in_flight:
            return
        self._in_flight = None
        if problem:
            self.dropped += len(batch)
            self._next_send = self._now() + RETRY_AFTER
        else:
            self.sent += len(batch)
            backlog = sum(map(len, self._waiting)) >= MAX_BATCH_BYTES
            self._next_send = 0.0 if backlog else self._now() + SEND_EVERY
        if problem != self._problem:
            self._problem = problem
            print(f"server_events: {self._url}: {problem or 'sending again'}")


def _milliseconds(seconds: float) -> float:
    """The host refuses a whole batch for a time of over an hour, as under a debugger."""
    return round(min(seconds, 3600) * 1000, 3)


def _text(value: object) -> str:
    return str(value)[:MAX_TEXT].encode(errors="replace").decode() or "?"
