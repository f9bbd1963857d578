"""The Instruments service: one DTX connection, with a channel for each instrument."""

import asyncio
from collections.abc import Mapping
from typing import Any, ClassVar

from . import display, dtx, system
from .instrument import Instrument
from .phone import Phone

MAX_CHANNELS = 1000
# Before iOS 17 the service leaks a descriptor for each connection, and then fails.
MAX_OLD_CONNECTIONS = 250


class ScenarioEnd(Instrument):
    """The one service that no phone has: it says when there is no more to record."""

    SELECTORS: ClassVar = {"notifyOfEnd": "start"}

    def start(self, *_: Any) -> None:
        super().start()
        if self.phone.ended.is_set():
            self.send("end")

    def happened(self, action: str, moment: int) -> None:
        if action == "end":
            self.send("end")


_SERVICES = "com.apple.instruments.server.services"
_GAUGES = "com.apple.xcode.debug-gauge-data-providers"
INSTRUMENTS: Mapping[str, type[Instrument]] = {
    f"{_SERVICES}.activitytracetap": display.ActivityTrace,
    f"{_SERVICES}.coreprofilesessiontap": display.KernelTrace,
    f"{_SERVICES}.graphics.opengl": display.Graphics,
    f"{_SERVICES}.sysmontap": system.Sysmon,
    f"{_SERVICES}.deviceinfo": system.DeviceInfo,
    f"{_SERVICES}.processcontrol": system.ProcessControl,
    f"{_SERVICES}.mobilenotifications": system.Notifications,
    f"{_GAUGES}.Energy": system.Energy,
    f"{_GAUGES}.NetworkStatistics": system.Network,
    "engine-host.simulator": ScenarioEnd,
}


class Control(Instrument):
    """Channel 0, which opens and closes the others."""

    SELECTORS: ClassVar = {"_requestChannelWithCode:identifier:": "open", "_channelCanceled:": "close"}

    def __init__(self, phone: Phone, peer: dtx.Peer) -> None:
        super().__init__(phone, peer, 0)
        self.channels: dict[int, Instrument] = {0: self}

    def open(self, code: int, identifier: str) -> object:
        if identifier not in INSTRUMENTS:
            return dtx.error(f"Unable to find the service {identifier}")
        if not 0 < code < 1 << 31 or code in self.channels or len(self.channels) > MAX_CHANNELS:
            return dtx.error(f"Channel {code} is not available")
        self.channels[code] = INSTRUMENTS[identifier](self.phone, self.peer, int(code))
        return None

    def close(self, code: int) -> None:
        if code and code in self.channels:
            self.channels.pop(code).stop()


async def serve_instruments(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    phone.instrument_connections += 1
    if phone.scenario.version < (17,) and phone.instrument_connections > MAX_OLD_CONNECTIONS:
        return
    peer = dtx.Peer(writer)
    control = Control(phone, peer)
    capabilities = dtx.encode_arguments(
        {"com.apple.private.DTXConnection": 1, **dict.fromkeys(INSTRUMENTS, 1)}
    )
    peer.push(0, dtx.CALL, dtx.archive("_notifyOfPublishedCapabilities:"), capabilities)
    try:
        while True:
            message = await dtx.read_message(reader)
            instrument = control.channels.get(abs(message.channel))
            if message.conversation:
                if instrument:
                    instrument.acknowledged()
                continue
            await phone.responsive.wait()
            if instrument and message.selector in instrument.SELECTORS:
                result = getattr(instrument, instrument.SELECTORS[message.selector])(*message.arguments)
            else:
                result = dtx.error(
                    f"Unable to invoke {message.selector} - it does not respond to the selector"
                )
            if message.wants_reply:
                peer.reply(message, result)
                await writer.drain()
    finally:
        for instrument in control.channels.values():
            instrument.stop()
