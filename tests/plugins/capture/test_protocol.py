import random

import pytest

from engine_host.plugins.capture import protocol

MESSAGES = [
    protocol.Record(udid="00008110-000A", sources=["frames"], extra_sources=[], limits={"stall": 2.5}),
    protocol.Connected("00008110-000A", "小明的 iPhone", "iPhone15,2", "17.5", "tunnel", False),
    protocol.Clock(259200.123456789, 12.5, 1.0, 0.0002),
    protocol.Frame(259200.2, 16.667, None, 12_600_000_000, 12_610_000_000),
    protocol.Sample(259201.0, "sysmon", {"appCpu": 103.5}),
    protocol.Gap(1.0, 2.0, "*", "disconnected", 0),
    protocol.Ended("failed", "locked", "Unlock it."),
]


@pytest.mark.parametrize("seed", range(20))
def test_messages_survive_being_cut_anywhere(seed):
    chance = random.Random(seed)
    stream, decoder, decoded = protocol.encode(MESSAGES), protocol.Decoder(), []
    while stream:
        cut = chance.randint(1, 40)
        decoded += decoder.feed(stream[:cut])
        stream = stream[cut:]
    assert decoded == MESSAGES
    assert list(map(type, decoded)) == list(map(type, MESSAGES))


@pytest.mark.parametrize("junk", [b"Traceback (most recent call last)", b"\xc1", b"\x91\x63", b"\x91\x08"])
def test_junk_is_refused(junk):
    with pytest.raises(protocol.ProtocolError):
        protocol.Decoder().feed(junk)


def test_a_clock_maps_both_ways_at_its_rate():
    clock = protocol.Clock(time=1000.0, host_time=50.0, rate=20.0, error=0.0)
    assert clock.to_host(1040.0) == 52.0
    assert clock.to_device(52.0) == 1040.0


def test_every_metric_has_a_known_owner():
    assert {metric.source for metric in protocol.METRICS.values()} == set(protocol.SOURCES) - {"frames"}
