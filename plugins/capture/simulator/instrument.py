"""What all of the simulated device's DTX services have in common."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from . import dtx
from .clock import TICKS_PER_SECOND
from .phone import Observer, Phone


class Instrument(Observer):
    """One open channel. `SELECTORS` names the method that answers each call."""

    SELECTORS: ClassVar[Mapping[str, str]] = {}

    def __init__(self, phone: Phone, peer: dtx.Peer, channel: int) -> None:
        self.phone = phone
        self.quirks = phone.scenario.quirks
        self.peer = peer
        self.channel = channel

    def send(self, value: object) -> None:
        self.peer.push(self.channel, dtx.OBJECT, dtx.archive(value))

    def acknowledged(self) -> None:
        """The client has answered a message that wanted a reply."""

    def start(self, *_: Any) -> None:
        if self not in self.phone.observers:
            self.phone.observers.append(self)

    def stop(self, *_: Any) -> None:
        if self in self.phone.observers:
            self.phone.observers.remove(self)


class Tap(Instrument):
    SELECTORS: ClassVar = {"setConfig:": "configure", "start": "start", "stop": "stop"}
    config: Mapping[str, Any] = {}

    def configure(self, config: Mapping[str, Any]) -> None:
        self.config = config

    def start(self, *_: Any) -> None:
        self.send(dtx.tap_message(k=0))
        super().start()


def wave(moment: int, mean: float, swing: float, period_s: float) -> float:
    """A load that moves smoothly between `mean - swing` and `mean + swing`."""
    return mean + swing * math.sin(moment / TICKS_PER_SECOND * math.tau / period_s)
