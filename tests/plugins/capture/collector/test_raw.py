import asyncio
import math
import random
import sys
import zlib

import msgpack
import pytest
from devices import APP, endless, recording, run_job

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.collector import raw
from engine_host.plugins.capture.collector.faults import Fault
from engine_host.plugins.capture.collector.limits import Limits
from engine_host.plugins.capture.collector.outbox import Outbox
from engine_host.plugins.capture.collector.recorder import Recorder
from engine_host.plugins.capture.collector.timeline import Reading, Timeline
from engine_host.plugins.capture.protocol import Diagnostics, Ended, Frame, Record
from engine_host.plugins.capture.simulator.signposts import OTHER_APPS_LOG


def results(collector):
    return [
        each[:3] if isinstance(each, Frame) else each
        for each in collector.seen[:-1]
        if type(each) is not Diagnostics
    ]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "game.raw"
    events = [{"atS": 1, "do": "background"}, {"atS": 2, "do": "unplug", "forS": 1}]
    with endless(
        "default", "tunnel", {"raw": str(path), "app": APP}, speed=10, noisePerFrame=2, events=events
    ) as live:
        live.until(protocol.Gap)
        live.until(Frame, count=150)
        live.stop().finish()
    return path, live


def test_a_replay_gives_the_same_messages(recorded):
    path, live = recorded
    replay = run_job(Record(replay=str(path)))
    assert replay.seen[-1] == Ended("finished")
    assert results(replay) == results(live)
    assert replay.seen[0].app == APP
    for name in ("filterMatchedCount", "skippedCounts", "reconnectCount"):
        assert replay.diagnostics[name] == live.diagnostics[name]


def test_a_fallback_replays_too(tmp_path):
    path = str(tmp_path / "kdebug.raw")
    with recording("no-signposts", {"raw": path}, speed=10, durationS=1e6) as live:
        live.until(Frame, count=50)
        live.stop().finish()
    assert results(run_job(Record(replay=path))) == results(live)
    assert "backboardd" not in repr(list(raw.read_raw(path)))


def test_it_keeps_core_animation_s_rows_and_nothing_of_other_apps(recorded):
    path, _ = recorded
    records = list(raw.read_raw(str(path)))
    assert {record[1]["name"] for record in records if record[0] == "row"} == {"FrameLifetime", "ContextInfo"}
    assert {pid for record in records if record[0] == "sysmon" for pid in record[1].get("Processes", ())} == {
        501
    }
    assert OTHER_APPS_LOG not in repr(records)
    assert "chat" not in repr(records).lower()
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600


def test_an_existing_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("years of work")
    with recording(job={"raw": str(path)}) as collector:
        assert "already exists" in collector.finish().message
    assert path.read_text() == "years of work"


def test_a_file_that_could_not_be_begun_is_not_left_in_the_way(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(Fault, match="too large"):
            raw.RawWriter(str(tmp_path / "game.raw"), resume=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


HEADER = raw.SIGNATURE + b"1\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not a file that `capture --raw` wrote"),
        (b'{"frameTimesMs": [16.7]}', "not a file that `capture --raw` wrote"),
        (raw.SIGNATURE + b"2\n", "it has format 2"),
        (HEADER + b"\xc4\x03abc", "damaged after byte 26"),
        (HEADER + b"\xdd\xff\xff\xff\xff", "damaged"),
        (HEADER + msgpack.packb(zlib.compress(bytes(raw.MAX_BLOCK_BYTES + 1), 1)), "damaged"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_replayed_is_refused_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "game.raw"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(Fault) as raised:
        list(raw.read_raw(str(path)))
    assert cause in str(raised.value)
    assert "game.raw" in str(raised.value)


def test_damage_never_gives_other_records(recorded, tmp_path):
    good, chance = recorded[0].read_bytes(), random.Random(3)
    records = list(raw.read_raw(str(recorded[0])))
    for _ in range(40):
        data = bytearray(good[: chance.choice([len(good), chance.randrange(30, len(good))])])
        data[chance.randrange(len(data))] ^= chance.choice([0, 1, 0x80])
        (path := tmp_path / "damaged.raw").write_bytes(data)
        try:
            read = list(raw.read_raw(str(path)))
        except Fault:
            continue
        assert read == records[: len(read)]


@pytest.mark.parametrize("seed", range(20))
async def test_records_that_no_device_would_send_are_counted_and_skipped(recorded, tmp_path, seed):
    chance = random.Random(seed)
    odd = [None, -1, 0, 2**63, math.nan, math.inf, 1e300, "", "x", b"\xff" * 9, [], [[]], {}, {"a": None}]
    writer = raw.RawWriter(path := str(tmp_path / "odd.raw"), resume=False)
    for record in raw.read_raw(str(recorded[0])):
        if chance.random() < (0.05 if record[0] == "row" else 0.3):
            node = (
                record[1] if isinstance(record[1], dict) and record[1] and chance.random() < 0.7 else record
            )
            node[chance.choice(list(node) if isinstance(node, dict) else range(len(node)))] = chance.choice(
                odd
            )
        writer.write(record)
    writer.flush()
    outbox, sent = Outbox(math.inf), []
    recorder = Recorder(Record(replay=path), Limits(), outbox, asyncio.Event())
    delivery = asyncio.create_task(outbox.deliver(sent.extend, 0))
    assert await recorder.run() == "finished"
    outbox.close(recorder.diagnostics(), Ended("finished"))
    await delivery
    assert any(name.startswith("malformed") for name in sent[-2].values["skippedCounts"])
    assert len(protocol.Decoder().feed(protocol.encode(sent))) == len(sent)
    assert all(each.duration_ms > 0 and math.isfinite(each.time) for each in sent if isinstance(each, Frame))


@pytest.mark.parametrize("field", Reading._fields)
@pytest.mark.parametrize("odd", [math.nan, math.inf, 1e300])
def test_an_impossible_clock_reading_changes_nothing(field, odd):
    timeline, good = Timeline(), Reading(24_000_000, 125, 3, 50.0, 0.001)
    timeline.read(good)
    with pytest.raises(ValueError, match="not a clock reading"):
        timeline.read(good._replace(**{field: odd}))
    assert timeline.seconds(48_000_000) == 2
