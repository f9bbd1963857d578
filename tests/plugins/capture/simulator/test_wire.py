"""The simulator's bytes: against the library, against real devices' bytes, and against junk."""

import asyncio
import contextlib
import plistlib
import random
import socket
import struct
from pathlib import Path

import pytest
from bpylist2 import archiver
from devices import Child, run_job
from pymobiledevice3.services.dvt.instruments.activity_trace_tap import ActivityTraceTap

from engine_host.plugins.capture.collector.interpreter import Interpreter
from engine_host.plugins.capture.collector.taps import unarchive
from engine_host.plugins.capture.protocol import COLLECTOR_COMMAND, Frame, Record
from engine_host.plugins.capture.simulator import bytecode, dtx, hub, tunnel, usbmux
from engine_host.plugins.capture.simulator.phone import Phone, Presentation
from engine_host.plugins.capture.simulator.scenario import parse_scenario
from engine_host.plugins.capture.simulator.server import listening
from engine_host.plugins.capture.simulator.signposts import SignpostWriter

# Bytes captured from real iPhones: test data of danielpaulus/go-ios (MIT), kept outside the project.
REAL = Path(__file__).parents[5] / "shared" / "data" / "go-ios"
needs_real_bytes = pytest.mark.skipif(not REAL.is_dir(), reason="the captures from real devices are absent")


class Chunks(ActivityTraceTap):
    """The library's decoder on bytes at hand."""

    channel = property(lambda self: self)

    def __init__(self, *chunks):
        super().__init__(None)
        self.chunks = list(chunks)

    async def receive_message(self):
        if not self.chunks:
            raise EOFError
        return self.chunks.pop(0)

    async def rows(self):
        rows = []
        with contextlib.suppress(EOFError):
            async for row in self:
                rows.append(row)
        return rows


async def read(data):
    reader = asyncio.StreamReader()
    reader.feed_data(data)
    return await dtx.read_message(reader)


async def test_any_number_survives_a_push():
    chance = random.Random(5)
    numbers = [
        0,
        1,
        2**64 - 1,
        *(chance.getrandbits(chance.randint(1, 64)) << 8 & 2**64 - 1 for _ in range(500)),
    ]
    tap = Chunks(b"".join(map(bytecode.push_number, numbers)))
    await tap.rows()
    assert [int.from_bytes(item, "little") for item in tap.stack] == numbers


@pytest.mark.parametrize("cut", [1, 7, 10_000])
async def test_the_library_reads_the_rows_wherever_the_stream_is_cut(cut):
    phone = Phone(parse_scenario({"noisePerFrame": 2}))
    writer = SignpostWriter(phone.scenario, phone.clock)
    # 0x25 is "%", which the row templates must not trip over.
    stream = writer.opening + writer.rows(Presentation(0x2525252525, 0x25, 0x2525000000))
    tap = Chunks(*(stream[start : start + cut] for start in range(0, len(stream), cut)))
    begin, end, log, context = await tap.rows()
    assert (begin.event_type, end.event_type, end.name) == ("Begin", "End", "FrameLifetime")
    assert int.from_bytes(end.time, "little") == 0x2525252525
    assert (log.subsystem, context.name) == ("com.example.chat", "ContextInfo")


@needs_real_bytes
async def test_the_trace_opens_with_a_real_device_s_very_bytes():
    real = (REAL / "unknown-d-h-h-message.bin").read_bytes()
    assert dtx.encode_message(0x12, 0, -2, dtx.DATA, bytecode.opening()) == real
    tap = Chunks(real[48:])
    assert await tap.rows() == []
    assert {table.name: tuple(table.columns) for table in tap.tables} == bytecode.TABLES


@needs_real_bytes
async def test_real_dtx_messages_are_read_and_written_alike():
    request = await read((REAL / "requestChannelWithCode").read_bytes())
    assert (request.selector, request.wants_reply) == ("_requestChannelWithCode:identifier:", True)
    assert request.arguments[0] == 1
    greeting = await read((REAL / "notifyOfPublishedCapabilites").read_bytes())
    assert greeting.arguments[0]["com.apple.private.DTXConnection"] == 1
    acknowledgement = (REAL / "dtactivitytapmessage.bin").read_bytes()
    assert dtx.encode_message(5, 0, -1, dtx.OBJECT, acknowledgement[48:]) == acknowledgement
    assert unarchive(dtx.archive(dtx.tap_message(k=0))) == unarchive(acknowledgement[48:])


@needs_real_bytes
def test_a_real_time_mapping_places_absolute_ticks_on_the_continuous_clock():
    notice = unarchive((REAL / "dttapstatusmessage.bin").read_bytes())
    clocks = []
    interpreter = Interpreter(clocks.append)
    interpreter.feed("mapping", notice["info"])
    interpreter.feed("clock", 28483226158831, 125, 3, 0.0, 0.0)
    assert clocks[0].time == pytest.approx(86049763493672 / 24e6, abs=1e-6)


@needs_real_bytes
@pytest.mark.parametrize(
    "name",
    [
        "DTSysmonTapMessage.bin",
        "DTTapHeartbeatMessage.bin",
        "dttapmessage.bin",
        "dtcpuclusterinfo.bin",
        "uint64-key-dictionary.bin",
    ],
)
@pytest.mark.parametrize("kind", [dtx.DATA, dtx.OBJECT])
async def test_real_noise_on_every_channel_costs_no_frame(name, kind, tmp_path):
    noise = (REAL / name).read_bytes()
    phone = Phone(parse_scenario({"frameTimesMs": [20.0] * 50, "speed": 5}))

    async def pester():
        while True:
            for instrument in phone.observers:
                if not isinstance(instrument, hub.ScenarioEnd):
                    instrument.peer.push(instrument.channel, kind, noise)
            await asyncio.sleep(0.02)

    async with listening(phone, str(tmp_path)) as address, asyncio.TaskGroup() as tasks:
        tasks.create_task(phone.play())
        pestering = tasks.create_task(pester())
        collector = await asyncio.to_thread(run_job, Record(usbmux=address, app=phone.scenario.app))
        pestering.cancel()
    assert collector.frame_times == [20.0] * 50
    assert collector.diagnostics["sourceRestartCount"] == 0


def mux(**request):
    body = plistlib.dumps(request)
    return struct.pack("<4I", len(body) + 16, 1, 8, 1) + body


def lockdown(**request):
    body = plistlib.dumps(request, fmt=plistlib.FMT_BINARY)
    return struct.pack(">I", len(body)) + body


def call(channel, selector, *arguments):
    return dtx.encode_message(
        1, 0, channel, dtx.CALL, archiver.archive(selector), dtx.encode_arguments(*arguments), True
    )


def packet(flags, sequence=0, data=b""):
    segment = (
        struct.pack(">HHIIBBHHH", 4000, tunnel.DISCOVERY_PORT, sequence, 1, 5 << 4, flags, 9999, 0, 0) + data
    )
    return struct.pack(">IHBB32x", 6 << 28, len(segment), 6, 64) + segment


def conversations(chance):
    """Well-formed openings on each port, with arguments of the wrong kinds."""
    odd = [0, -1, 1e300, float("inf"), "", "x", [], [1, "a", []], {}, {"ur": "soon", "procAttrs": [1, "a"]}]
    identifier, instrument = chance.choice(list(hub.INSTRUMENTS.items()))
    calls = [call(1, chance.choice(list(instrument.SELECTORS)), chance.choice(odd)) for _ in range(4)]
    return {
        usbmux.LOCKDOWN_PORT: lockdown(Request="GetValue", Key=chance.choice(odd))
        + lockdown(Request="StartService"),
        usbmux.DIAGNOSTICS_PORT: lockdown(Request=chance.choice(odd)),
        usbmux.INSTRUMENTS_PORT: call(0, "_requestChannelWithCode:identifier:", 1, identifier)
        + b"".join(calls),
        usbmux.TUNNEL_PORT: b"CDTunnel\0\2{}"
        + packet(2)
        + packet(16, 1, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" * 2),
    }


async def test_a_device_that_has_been_sent_junk_still_records(tmp_path):
    chance, failures = random.Random(11), []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: failures.append(context))
    phone = Phone(parse_scenario({"ios": "17.5", "durationS": 1e6, "speed": 20}))

    async def send_junk(address):
        phone.begin()
        for _ in range(600):
            port, talk = chance.choice(list(conversations(chance).items()))
            data = bytearray(mux(MessageType="Connect", PortNumber=socket.htons(port)) + talk)
            for _ in range(chance.choice([0, 1, 1, 5])):
                data[-chance.randint(1, chance.choice([len(talk), len(talk), len(data)]))] = chance.randrange(
                    256
                )
            host, _, number = address.partition(":")
            reader, writer = await (
                asyncio.open_connection(host, number) if number else asyncio.open_unix_connection(host)
            )
            with contextlib.suppress(OSError), contextlib.closing(writer):
                writer.write(data)
                await asyncio.sleep(0.001)
                writer.write_eof()
                await reader.read()
        assert phone.observers == []

    async with listening(phone, str(tmp_path)) as address:
        playing = asyncio.create_task(phone.play())
        await send_junk(address)
        assert await asyncio.to_thread(first_frame, address) == pytest.approx(1000 / 60)
        assert not playing.done()
        playing.cancel()
    assert failures == []


def first_frame(address):
    with Child(COLLECTOR_COMMAND) as collector:
        collector.send(Record(usbmux=address))
        return collector.until(Frame).duration_ms
