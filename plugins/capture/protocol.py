"""What the host and its child processes, the collector and the simulator, say to each other.

A child reads one job from its standard input and writes messages to its standard output, as a
stream of msgpack arrays. The end of its input, whether the host closed it or died, stops it.

A field named `time` is device time: seconds on the device's continuous clock, which runs while the
device sleeps. `Clock` maps it to `time.perf_counter`, which all processes on a machine share.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgpack

MAX_MESSAGE_BYTES = 64 * 1024 * 1024

# -P keeps the working directory, which may be a user's project, off the child's import path.
COLLECTOR_COMMAND = (sys.executable, "-P", "-m", f"{__package__}.collector")
SIMULATOR_COMMAND = (sys.executable, "-P", "-m", f"{__package__}.simulator")


class Metric(NamedTuple):
    source: str
    unit: str
    label: str
    per_app: bool = False


METRICS = {
    "displayFps": Metric("graphics", "fps", "Frames per second, by the one-second counter"),
    "gpuDevice": Metric("graphics", "%", "GPU load"),
    "gpuRenderer": Metric("graphics", "%", "GPU renderer load"),
    "gpuTiler": Metric("graphics", "%", "GPU tiler load"),
    "systemCpu": Metric("sysmon", "%", "System CPU, % of one core"),
    "systemCpuNormalized": Metric("sysmon", "%", "System CPU, % of all cores"),
    "systemNetworkIn": Metric("sysmon", "B/s", "System network, received"),
    "systemNetworkOut": Metric("sysmon", "B/s", "System network, sent"),
    "appCpu": Metric("sysmon", "%", "App CPU, % of one core", per_app=True),
    "appCpuNormalized": Metric("sysmon", "%", "App CPU, % of all cores", per_app=True),
    "appMemory": Metric("sysmon", "B", "App memory footprint", per_app=True),
    "appThreads": Metric("sysmon", "threads", "App threads", per_app=True),
    "appWakeups": Metric("sysmon", "1/s", "App wake-ups", per_app=True),
    "appNetworkIn": Metric("network", "B/s", "App network, received", per_app=True),
    "appNetworkOut": Metric("network", "B/s", "App network, sent", per_app=True),
    "appEnergy": Metric("energy", "score", "App energy impact (a score, not watts)", per_app=True),
    "batteryPower": Metric("battery", "mW", "Battery power"),
    "batteryTemperature": Metric("battery", "°C", "Battery temperature"),
}
SOURCES = ("frames", "graphics", "sysmon", "network", "energy", "battery")


def plain_udid(udid: str) -> str:
    """The form in which two spellings of one UDID are equal."""
    return udid.strip().replace("-", "").upper()


# From the host to a child.


class Simulate(NamedTuple):
    """Be a device. `scenario` is the JSON document that `load_scenario` has checked."""

    scenario: Mapping[str, Any]


class ListDevices(NamedTuple):
    """Send a `Device` for each one that usbmuxd knows, then `Ended`."""

    usbmux: str | None = None
    tunneld: str | None = None


class Record(NamedTuple):
    """Record one device, or replay a raw recording."""

    udid: str | None = None  # None: the only device
    usbmux: str | None = None  # None: USBMUXD_SOCKET_ADDRESS, else the system's daemon
    tunneld: str | None = None  # HOST:PORT; None: ENGINE_HOST_TUNNELD, else tunneld's usual address
    app: str | None = None
    sources: Sequence[str] = SOURCES
    # Plugins' sources, as (name, path of a Python file, name of an async generator function in it).
    extra_sources: Sequence[Sequence[str]] = ()
    raw: str | None = None
    replay: str | None = None
    # The last `Clock` of a collector that crashed, so that this one continues its timeline.
    resume: Sequence[float] | None = None
    # Overrides for the fields of `collector.limits.Limits`.
    limits: Mapping[str, float] = {}


# From a child to the host.


class Listening(NamedTuple):
    """The simulator is ready; `usbmux` is the address to give the collector."""

    usbmux: str
    udid: str
    folder: str  # its temporary folder, which it cannot remove if it is killed


class Device(NamedTuple):
    udid: str
    name: str | None
    model: str | None
    ios: str | None
    connection: str  # "USB" or "Network"
    route: str | None  # "usbmux", "tunnel" or "tunneld"
    simulated: bool
    problem: str | None = None  # a key of `collector.faults.FAULTS`; None when it can be recorded
    needs: str | None = None  # the cause and the step that fixes it


class Connected(NamedTuple):
    """Sent at the start and after each reconnection."""

    udid: str
    name: str | None
    model: str | None
    ios: str | None
    route: str
    simulated: bool
    app: str | None = None  # the bundle id being followed, which a replay takes from its recording


class Reconnecting(NamedTuple):
    cause: str


class Clock(NamedTuple):
    """One reading of the device's clock. It precedes all timed messages, then comes every second."""

    time: float
    host_time: float
    rate: float  # device seconds per host second
    error: float  # half the reading's round trip, in host seconds

    def to_host(self, time: float) -> float:
        return self.host_time + (time - self.time) / self.rate

    def to_device(self, host_time: float) -> float:
        return self.time + (host_time - self.host_time) * self.rate


class Frame(NamedTuple):
    """The gap between two consecutive presentations, of which the second came at `time`."""

    time: float
    duration_ms: float
    refresh_hz: float | None
    tap_callback: int  # perf_counter_ns, when the device's batch reached the filter
    filter_matched: int  # perf_counter_ns, when the filter had decoded this frame


class Sample(NamedTuple):
    """Measured values by metric name. What was not measured is absent."""

    time: float
    source: str
    values: Mapping[str, float]


class Gap(NamedTuple):
    """Nothing is known of `source` from `start` to `end`. The history that judges janks restarts."""

    start: float
    end: float
    source: str  # "frames", another source, or "*" for all of them
    cause: str  # "disconnected", "restarted", "dropped", "lost" or "asleep"
    dropped: int  # how many frames or samples the collector dropped in it


class AppState(NamedTuple):
    time: float
    state: str  # "foreground", "background" or "dead"
    pid: int | None


class SourceState(NamedTuple):
    source: str
    state: str  # "running", "restarting" or "failed"
    cause: str | None = None
    # For "frames": "signposts", "kdebug" or "counter", which has displayFps samples and no `Frame`.
    method: str | None = None


class Diagnostics(NamedTuple):
    """This collector's running totals, by their names in a session's diagnostics."""

    values: Mapping[str, Any]


class Ended(NamedTuple):
    """The last message. A stream that closes without it means that the child crashed."""

    reason: str  # "stopped" as asked, "finished" at a scenario's or a recording's end, or "failed"
    problem: str | None = None
    message: str | None = None  # the cause and the step that fixes it


Job = Simulate | ListDevices | Record
Event = (
    Listening
    | Device
    | Connected
    | Reconnecting
    | Clock
    | Frame
    | Sample
    | Gap
    | AppState
    | SourceState
    | Diagnostics
    | Ended
)
Message = Job | Event

_KINDS: tuple[Any, ...] = Message.__args__
_CODES = {kind: code for code, kind in enumerate(_KINDS)}


class ProtocolError(Exception):
    """The stream holds something that is not a message."""


def encode(messages: Iterable[Message]) -> bytes:
    pack = msgpack.Packer().pack
    return b"".join([pack((_CODES[type(message)], *message)) for message in messages])


class Decoder:
    """Turns a byte stream, cut anywhere, back into messages."""

    def __init__(self) -> None:
        self._unpacker = msgpack.Unpacker(max_buffer_size=MAX_MESSAGE_BYTES)

    def feed(self, data: bytes) -> list[Message]:
        try:
            self._unpacker.feed(data)
            return [_KINDS[code](*fields) for code, *fields in self._unpacker]
        except (msgpack.UnpackException, ValueError, TypeError, IndexError) as error:
            raise ProtocolError(f"not a message: {error!r}") from error
