"""usbmuxd, and the services behind it that speak in property lists: lockdown and diagnostics."""

import asyncio
import plistlib
import socket
import struct
from collections.abc import Callable, Mapping
from typing import Any

from .connections import Service
from .hub import serve_instruments
from .instrument import wave
from .phone import Phone
from .tunnel import serve_tunnel

MAX_PLIST_BYTES = 1 << 16
LOCKDOWN_PORT, INSTRUMENTS_PORT, TUNNEL_PORT, DIAGNOSTICS_PORT = 62078, 50001, 50002, 50003
BAD_COMMAND, BAD_DEVICE, REFUSED = 1, 2, 3

Plist = dict[str, Any]


async def _read_plist(reader: asyncio.StreamReader, size: int) -> Plist:
    if not 0 < size <= MAX_PLIST_BYTES:
        raise ValueError("not a request")
    return dict(plistlib.loads(await reader.readexactly(size)))


async def serve_usbmux(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while True:
        size, _, _, tag = struct.unpack("<4I", await reader.readexactly(16))
        request = await _read_plist(reader, size - 16)
        answer = _answer_usbmux(phone, request)
        body = plistlib.dumps(answer)
        writer.write(struct.pack("<4I", len(body) + 16, 1, 8, tag) + body)
        await writer.drain()
        if request["MessageType"] == "Connect" and answer["Number"] == 0:
            return await PORTS[socket.ntohs(request["PortNumber"])](phone, reader, writer)


def _answer_usbmux(phone: Phone, request: Plist) -> Plist:
    number = BAD_COMMAND
    match request["MessageType"]:
        case "ReadBUID":
            return {"BUID": "SIMULATED"}
        case "ListDevices":
            properties = {"SerialNumber": phone.udid, "ConnectionType": "USB"}
            device = {"MessageType": "Attached", "DeviceID": 1, "Properties": properties}
            return {"DeviceList": [device] * phone.plugged}
        case "ReadPairRecord":
            return {"PairRecordData": plistlib.dumps({"HostID": "SIMULATED", "SystemBUID": "SIMULATED"})}
        case "Connect" if not phone.plugged:
            number = BAD_DEVICE
        case "Connect":
            number = 0 if socket.ntohs(request["PortNumber"]) in PORTS else REFUSED
    return {"MessageType": "Result", "Number": number}


def _plist_service(answer: Callable[[Phone, Plist], Plist]) -> Service:
    async def service(phone: Phone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while True:
            request = await _read_plist(reader, int.from_bytes(await reader.readexactly(4), "big"))
            await phone.responsive.wait()
            body = plistlib.dumps({"Request": request["Request"], **answer(phone, request)})
            writer.write(len(body).to_bytes(4, "big") + body)
            await writer.drain()

    return service


def _answer_lockdown(phone: Phone, request: Plist) -> Plist:
    problem = phone.scenario.problem
    match request["Request"]:
        case "QueryType":
            return {"Type": "com.apple.mobile.lockdown"}
        case "GetValue":
            values = {**phone.values, "DeveloperModeStatus": problem != "developer-mode-off"}
            value = values.get(request["Key"]) if "Key" in request else phone.values
            return {"Error": "MissingValue"} if value is None else {"Value": value}
        case "StartSession" if problem == "not-trusted":
            return {"Error": "InvalidHostID"}
        case "StartSession":
            return {"SessionID": "SIMULATED", "EnableSessionSSL": False}
        case "StartService" if problem == "locked":
            return {"Error": "PasswordProtected"}
        case "StartService":
            port = _service_ports(phone).get(request["Service"])
            return {"Port": port, "EnableServiceSSL": False} if port else {"Error": "InvalidService"}
    return {"Error": "InvalidRequest"}


def _service_ports(phone: Phone) -> dict[str, int]:
    ports = {"com.apple.mobile.diagnostics_relay": DIAGNOSTICS_PORT}
    if phone.scenario.version >= (17, 4):
        ports["com.apple.internal.devicecompute.CoreDeviceProxy"] = TUNNEL_PORT
    if phone.scenario.version < (17,) and phone.scenario.problem != "image-not-mounted":
        ports["com.apple.instruments.remoteserver.DVTSecureSocketProxy"] = INSTRUMENTS_PORT
    return ports


def _answer_diagnostics(phone: Phone, request: Plist) -> Plist:
    now = phone.clock.now()
    battery = {
        "Temperature": round(wave(now, 3400, 200, 600)),
        "Voltage": 4000,
        "InstantAmperage": -round(wave(now, 800, 150, 97)),
    }
    return {"Status": "Success", "Diagnostics": {"IORegistry": battery}}


PORTS: Mapping[int, Service] = {
    LOCKDOWN_PORT: _plist_service(_answer_lockdown),
    INSTRUMENTS_PORT: serve_instruments,
    TUNNEL_PORT: serve_tunnel,
    DIAGNOSTICS_PORT: _plist_service(_answer_diagnostics),
}
