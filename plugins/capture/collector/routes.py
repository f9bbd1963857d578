"""Finding a device, and the three routes to its Instruments service."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from pymobiledevice3 import exceptions, usbmux
from pymobiledevice3.lockdown import LockdownClient, create_using_usbmux
from pymobiledevice3.lockdown_service_provider import LockdownServiceProvider
from pymobiledevice3.services.dvt.instruments.dvt_provider import DvtProvider

from ..protocol import Connected, Device, plain_udid
from .faults import Fault, describe

CLOSE_TIMEOUT = 1.0
_PROBLEMS: dict[type[Exception], str] = {
    exceptions.ConnectionFailedToUsbmuxdError: "no-usbmuxd",
    exceptions.NoDeviceConnectedError: "no-device",
    exceptions.DeviceNotFoundError: "no-device",
    exceptions.PasswordRequiredError: "locked",
    exceptions.NotPairedError: "not-trusted",
    exceptions.PairingError: "not-trusted",
    exceptions.InvalidServiceError: "image-not-mounted",
}


@contextlib.asynccontextmanager
async def explained(timeout: float) -> AsyncIterator[None]:
    """Limit a wait, and turn whatever goes wrong in it into a `Fault`."""
    try:
        async with asyncio.timeout(timeout):
            yield
    except Fault:
        raise
    except TimeoutError:
        raise Fault("unresponsive", f"{timeout:.3g}") from None
    except Exception as error:
        problem = next((name for kind, name in _PROBLEMS.items() if isinstance(error, kind)), None)
        raise (Fault(problem) if problem else Fault("connection", describe(error))) from error


async def _attached() -> dict[str, usbmux.MuxDevice]:
    # A device on both USB and Wi-Fi is listed twice; USB wins.
    devices = sorted(await usbmux.list_devices(), key=lambda device: device.is_usb)
    return {device.serial: device for device in devices}


async def find_device(udid: str | None) -> str:
    attached = list(await _attached())
    if udid is not None:
        attached = [serial for serial in attached if plain_udid(serial) == plain_udid(udid)]
    if not attached:
        raise Fault("no-device", f" with the UDID {udid}" if udid else "")
    if len(attached) > 1:
        raise Fault("several-devices", ", ".join(attached))
    return attached[0]


class Link:
    """The connections to one device. It has one DVT connection, since old systems leak each."""

    lockdown: LockdownClient
    dvt: DvtProvider

    def __init__(self, tunneld: str | None) -> None:
        self.device: Connected | None = None
        self._tunneld = tunneld
        self._closers: list[Callable[[], Awaitable[Any]]] = []

    async def open(self, udid: str) -> Connected:
        # Pairing would wait for a dialog, and is the user's decision.
        self.lockdown = lockdown = await create_using_usbmux(udid, autopair=False)
        self._closers.append(lockdown.close)
        values = lockdown.all_values
        version = tuple(int(part) for part in lockdown.product_version.split(".")[:2])
        route = "usbmux" if version < (17,) else "tunneld" if version < (17, 4) else "tunnel"
        self.device = Connected(
            udid,
            values.get("DeviceName"),
            values.get("ProductType"),
            values.get("ProductVersion"),
            route,
            simulated="EngineHostSimulator" in values,
        )
        if not lockdown.paired:
            raise Fault("not-trusted")
        if version >= (16,) and not await lockdown.get_developer_mode_status():
            raise Fault("developer-mode-off")
        provider: LockdownServiceProvider = lockdown
        if route == "tunnel":
            provider = await self._open_tunnel(udid)
        elif route == "tunneld":
            provider = await self._ask_tunneld(udid, values.get("EngineHostTunneld"))
        self.dvt = DvtProvider(provider)
        self._closers.append(self.dvt.close)
        await self.dvt.connect()
        return self.device

    async def close(self) -> None:
        while self._closers:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(self._closers.pop()(), CLOSE_TIMEOUT)

    async def _open_tunnel(self, udid: str) -> LockdownServiceProvider:
        from pymobiledevice3.remote.userspace_tunnel import UserspaceRsdTunnel

        tunnel = UserspaceRsdTunnel(udid, autopair=False, remotepairing_fallback=False)
        self._closers.append(tunnel.aclose)
        return await tunnel.aopen()

    async def _ask_tunneld(self, udid: str, simulators: str | None) -> LockdownServiceProvider:
        from pymobiledevice3.remote.remote_service_discovery import RemoteServiceDiscoveryService
        from pymobiledevice3.tunneld.api import TUNNELD_DEFAULT_ADDRESS, get_tunneld_tunnels

        host, port = TUNNELD_DEFAULT_ADDRESS
        if address := self._tunneld or simulators or os.environ.get("ENGINE_HOST_TUNNELD"):
            host, _, digits = address.strip().rpartition(":")
            if not host or not digits.isdecimal():
                raise Fault("bad-setting", f"The address of tunneld must be HOST:PORT, not {address!r}")
            port = int(digits)
        try:
            tunnels = (await get_tunneld_tunnels((host, port))).get(udid)
        except exceptions.TunneldConnectionError:
            raise Fault("no-tunnel", f"no tunneld answers at {host}:{port}") from None
        if not tunnels:
            raise Fault("no-tunnel", "tunneld has none for this device")
        discovery = RemoteServiceDiscoveryService((tunnels[0]["tunnel-address"], tunnels[0]["tunnel-port"]))
        self._closers.append(discovery.close)
        await discovery.connect()
        return discovery


async def list_devices(tunneld: str | None, timeout: float) -> AsyncIterator[Device]:
    """Try each device as far as recording would, one at a time, since a process has one tunnel."""
    async with explained(timeout):
        attached = await _attached()
    for udid, entry in attached.items():
        link = Link(tunneld)
        problem = needs = None
        try:
            async with explained(timeout):
                await link.open(udid)
        except Fault as fault:
            problem, needs = fault.problem, str(fault)
        finally:
            await link.close()
        _, name, model, ios, route, simulated, _ = link.device or Connected(udid, None, None, None, "", False)
        yield Device(udid, name, model, ios, entry.connection_type, route or None, simulated, problem, needs)
