"""Encoded messages between components: all that passes from one to another."""

from __future__ import annotations

import math
from collections import deque
from typing import Protocol

from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.runtime.stage import Actor, Stage

_MESSAGES_A_TURN = 2000


class Receiver(Actor, Protocol):
    def receive(self, message: bytes) -> None:
        """Handle one message. The receiver is current on the stage."""


class Transport(Protocol):
    def attach(self, name: str, receiver: Receiver) -> None: ...

    def reaches(self, name: str) -> bool: ...

    def send(self, name: str, message: bytes) -> None:
        """Deliver later, in sending order. Raises KeyError for a component that is not running."""


class LocalTransport:
    """Carries messages inside the process, as a worker of the Dispatcher."""

    def __init__(self, dispatcher: Dispatcher, stage: Stage) -> None:
        self._now = dispatcher.clock.now
        self._stage = stage
        self._receivers: dict[str, Receiver] = {}
        self._queue: deque[tuple[Receiver, bytes]] = deque()
        #: False while scripts are loading, and once the components have closed.
        self.delivering = False
        dispatcher.workers.append(self)

    def attach(self, name: str, receiver: Receiver) -> None:
        self._receivers[name] = receiver

    def reaches(self, name: str) -> bool:
        return name in self._receivers

    def send(self, name: str, message: bytes) -> None:
        self._queue.append((self._receivers[name], message))

    def due(self, since: float) -> float:
        return since if self._queue and self.delivering else math.inf

    def run(self, deadline: float) -> None:
        queue, stage, now = self._queue, self._stage, self._now
        before = stage.enter(queue[0][0])
        try:
            for _ in range(_MESSAGES_A_TURN):
                receiver, message = queue.popleft()
                if receiver is not stage.current:
                    stage.switch(receiver)
                receiver.receive(message)
                if not queue or now() >= deadline:
                    break
        finally:
            stage.leave(before)
