"""Each fault that a device can show, as a bundled scenario, over usbmux and through the tunnel."""

import itertools
import socket

import pytest
from devices import APP, ROUTES, Child, endless, recording, run_job, simulator

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.protocol import (
    Clock,
    Connected,
    Diagnostics,
    Ended,
    Frame,
    Gap,
    Reconnecting,
    Sample,
    SourceState,
)

both_routes = pytest.mark.parametrize("route", ["usbmux", "tunnel"])


def assert_steady(collector, hertz=60):
    """No fault may show as a frame, and time never runs backwards."""
    assert collector.frame_times == pytest.approx([1000 / hertz] * len(collector.frame_times))
    for kind in (Frame, Clock):
        times = [message.time for message in collector.of(kind)]
        assert times
        assert times == sorted(set(times))


@pytest.mark.parametrize(
    ("problem", "route", "step"),
    [
        ("no-usbmuxd", "usbmux", "install and start usbmuxd"),
        ("no-device", "usbmux", "Plug it in"),
        ("not-trusted", "usbmux", "tap Trust"),
        ("not-trusted", "tunnel", "tap Trust"),
        ("locked", "usbmux", "Unlock it"),
        ("locked", "tunnel", "Unlock it"),
        ("developer-mode-off", "usbmux", "Settings > Privacy & Security"),
        ("developer-mode-off", "tunnel", "Settings > Privacy & Security"),
        *[("image-not-mounted", route, "mounter auto-mount") for route in ROUTES],
        ("no-tunnel", "tunneld", "remote tunneld"),
    ],
)
def test_a_device_that_is_not_ready_gets_one_message_with_the_fix(problem, route, step, tmp_path):
    with recording(problem, {"raw": str(tmp_path / "raw")}, ios=ROUTES[route]) as collector:
        ended = collector.finish()
    assert (ended.reason, ended.problem) == ("failed", problem)
    assert step in ended.message
    assert collector.of(Connected) == []
    assert not (tmp_path / "raw").exists()


def test_an_absent_tunneld_is_named_with_its_address():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with recording("ios17-tunneld", {"tunneld": address}) as collector:
            ended = collector.finish()
    assert ended.problem == "no-tunnel"
    assert f"no tunneld answers at {address}" in ended.message


def test_a_usbmuxd_that_never_answers_is_not_waited_for():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        job = protocol.Record(usbmux=f"127.0.0.1:{mute.getsockname()[1]}", limits={"connect": 0.2})
        assert run_job(job).seen[-1].problem == "unresponsive"


@pytest.mark.parametrize(
    ("action", "route"),
    [*[("unplug", route) for route in ROUTES], ("reboot", "usbmux"), ("reboot", "tunnel")],
)
def test_a_device_that_comes_back_goes_on_after_a_marked_gap(action, route):
    scenario = "unplugged" if action == "unplug" else "rebooted"
    with endless(scenario, route, speed=5) as collector:
        collector.until(Reconnecting)
        gap = collector.until(Gap, source="*", cause="disconnected")
        assert collector.until(Frame).time > gap.end
        assert collector.stop().finish() == Ended("stopped")
    assert 1.8 < gap.end - gap.start < 1000
    assert not [frame for frame in collector.of(Frame) if gap.start < frame.time < gap.end]
    assert len(collector.of(Connected)) == 2
    assert collector.diagnostics["reconnectCount"] == 1
    assert_steady(collector)


@both_routes
def test_a_silent_link_is_noticed_and_replaced(route):
    with endless("silent-link", route, events=[{"atS": 0.3, "do": "silence", "forS": 3}]) as collector:
        assert "has not answered" in collector.until(Reconnecting).cause
        collector.until(Gap, cause="disconnected")
        collector.until(Frame)
    assert_steady(collector)


@both_routes
def test_a_device_that_stays_away_ends_the_recording_with_its_frames(route):
    with endless("unplugged-for-good", route, speed=5, limits={"reconnect": 0.3}) as collector:
        ended = collector.finish()
    assert (ended.reason, ended.problem) == ("failed", "disconnected")
    assert "did not come back within 0.3 s" in ended.message
    assert len(collector.frame_times) > 50
    assert_steady(collector)


@pytest.mark.parametrize("scenario", ["unplugged-for-good", "silent-link"])
def test_a_stop_does_not_wait_for_a_lost_device(scenario):
    action = "unplug" if scenario == "unplugged-for-good" else "silence"
    limits = {"reconnect": 1000, "silence": 0.5}
    with endless(scenario, "tunnel", events=[{"atS": 0.1, "do": action}], limits=limits) as collector:
        collector.until(Reconnecting)
        assert collector.stop().finish() == Ended("stopped")
    assert collector.of(Gap, cause="disconnected")


@both_routes
def test_a_tap_that_never_acknowledges_fails_alone(route):
    with endless("tap-never-acknowledges", route) as collector:
        failed = collector.until(SourceState, source="sysmon", state="failed")
        collector.until(Frame)
    assert "did not acknowledge" in failed.cause
    assert [each.state for each in collector.of(SourceState, source="sysmon")] == ["restarting", "failed"]


@both_routes
def test_a_tap_that_stops_is_restarted(route):
    with endless("tap-stops", route, speed=10, limits={"stall": 1}) as collector:
        assert "no sample" in collector.until(SourceState, source="sysmon", state="restarting").cause
        gap = collector.until(Gap, source="sysmon", cause="restarted")
        assert collector.until(Sample, source="sysmon").time > gap.start


@both_routes
@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("trace-stops", "stopped"),
        ("trace-lags", "behind"),
        ("unknown-opcode", "unknown opcode in the word 0x7f00"),
    ],
)
def test_a_broken_frame_tap_is_restarted_and_leaves_a_gap_not_a_jank(scenario, cause, route):
    limits = {"trace-stops": {"probe": 0.5, "lag": 0.5}, "trace-lags": {"lag": 0.3}}.get(scenario, {})
    with endless(scenario, route, speed=10, limits=limits) as collector:
        assert cause in collector.until(SourceState, source="frames", state="restarting").cause
        collector.until(Gap, source="frames", cause="restarted")
        collector.until(Frame)
        collector.stop().finish()
    assert collector.diagnostics["sourceRestartCount"] >= 1
    assert collector.diagnostics["skippedCounts"].get("undecodable trace", 0) == (
        scenario == "unknown-opcode"
    )
    assert_steady(collector)


@both_routes
@pytest.mark.parametrize(
    ("scenario", "method", "cause"),
    [
        ("no-signposts", "kdebug", "no FrameLifetime signposts arrived"),
        ("trace-never-acknowledges", "kdebug", "did not acknowledge"),
        ("counter-only", "counter", "no kdebug events arrived"),
        ("tracer-busy", "counter", "close other profiling tools"),
    ],
)
def test_frames_fall_back_and_say_why(scenario, method, cause, route):
    with endless(scenario, route, speed=10, refreshHz=120) as collector:
        chosen = collector.until(SourceState, lambda state: state.method, source="frames")
        assert (chosen.method, chosen.state) == (method, "running")
        assert cause in chosen.cause
        collector.until(Sample, count=2, source="graphics")
        collector.stop().finish()
    assert collector.values("displayFps")[-1] == 60
    if method == "kdebug":
        assert_steady(collector, 120)
        [unmeasured] = collector.of(Gap, source="frames")
        assert unmeasured.end == pytest.approx(collector.of(Frame)[0].time - 1 / 120, abs=1e-6)
    else:
        assert collector.of(Frame) == collector.of(Gap, source="frames") == []


def test_a_still_screen_is_one_long_frame_and_no_fault():
    with recording("still-screen", speed=4, limits={"probe": 0.3, "lag": 5}) as collector:
        collector.finish()
    assert max(collector.frame_times) == pytest.approx(4000 + 1000 / 60)
    assert 0 in collector.values("displayFps")
    assert collector.of(Gap) == collector.of(SourceState, state="restarting") == []


@both_routes
def test_an_empty_energy_gauge_fails_alone_and_invents_nothing(route):
    with endless("energy-empty", route, {"app": APP}, speed=20) as collector:
        assert "no energy figures" in collector.until(SourceState, source="energy", state="failed").cause
        collector.until(Sample, source="network")
    assert collector.values("appEnergy") == []


def test_a_recording_whose_every_source_fails_ends_with_their_causes():
    with endless(
        "tap-never-acknowledges", job={"sources": ["sysmon"], "limits": {"start": 0.3}}
    ) as collector:
        ended = collector.finish()
    assert ended.problem == "no-sources"
    assert "sysmon (the tap did not" in ended.message


@both_routes
@pytest.mark.parametrize("more", [[], ["no-prev-frame"]])
def test_rows_out_of_order_or_repeated_give_the_right_frames(route, more):
    times = [16.7, 33.4, 8.3, 100.0] * 50
    quirks = ["rows-out-of-order", "rows-repeated", *more]
    changes = {"frameTimesMs": times, "speed": 20, "quirks": quirks, "ios": ROUTES[route], "durationS": 100}
    with recording("rows-out-of-order", **changes) as collector:
        collector.finish()
    assert collector.frame_times == times
    assert collector.diagnostics["skippedCounts"]["repeated row"] == 40


@both_routes
def test_sparse_sysmon_samples_give_true_rates_and_count_the_rest(route):
    with recording("sparse-sysmon", {"app": APP}, speed=50, ios=ROUTES[route]) as collector:
        collector.finish()
    assert len(collector.values("appWakeups")) >= 3
    assert set(map(round, collector.values("appWakeups"))) == {240}
    assert set(map(round, collector.values("systemNetworkIn"))) == {30_000}
    assert min(collector.values("appCpu")) >= 60
    assert min(collector.values("systemCpu")) >= 120
    skipped = collector.diagnostics["skippedCounts"]
    assert skipped["no CPU figure"] == 2
    assert skipped["app not listed"] >= 3


@both_routes
def test_a_log_flood_is_shed_and_counted_and_frames_go_on(route):
    with endless("log-flood", route, limits={"backlog_bytes": 200_000, "restarts": 1}) as collector:
        assert "more than could be decoded" in collector.until(SourceState, state="restarting").cause
        collector.until(SourceState, method="kdebug")
        collector.until(Frame)
        collector.stop().finish()
    assert collector.diagnostics["collectorDroppedBytes"] > 0
    assert collector.of(Gap, source="frames")
    assert_steady(collector, 120)


@both_routes
def test_a_full_queue_accounts_for_every_frame(route):
    with recording("full-queue", durationS=30, ios=ROUTES[route]) as collector:
        assert collector.finish() == Ended("finished")
    dropped = sum(gap.dropped for gap in collector.of(Gap, source="frames"))
    assert dropped > 0
    assert len(collector.frame_times) + dropped == 30 * 120
    assert collector.diagnostics["collectorDropCount"] == sum(gap.dropped for gap in collector.of(Gap))
    assert collector.diagnostics["collectorMaxBuffered"] < 2 * 64
    # Frames and gaps cover the time between them, with nothing over.
    spans = [
        (each.time - each.duration_ms / 1000, each.time) if isinstance(each, Frame) else each[:2]
        for each in collector.seen
        if isinstance(each, Frame) or (isinstance(each, Gap) and each.source == "frames")
    ]
    assert all(abs(after[0] - before[1]) < 1e-6 for before, after in itertools.pairwise(spans))


@both_routes
def test_a_new_collector_takes_over_from_one_that_crashed(route, tmp_path):
    raw = str(tmp_path / "raw")
    with simulator(ios=ROUTES[route]) as device:
        job = protocol.Record(usbmux=device.address.usbmux, raw=raw)
        with Child(protocol.COLLECTOR_COMMAND) as first:
            first.send(job)
            first.until(Diagnostics)
            first.process.kill()
            assert not isinstance(first.finish(), Ended)
        with open(raw, "ab") as file:
            file.write(b"\xc5\x10\x00 a block cut short")
        with Child(protocol.COLLECTOR_COMMAND) as second:
            second.send(job._replace(resume=first.of(Clock)[-1]))
            gap = second.until(Gap, cause="disconnected")
            second.until(Frame)
            second.stop().finish()
    assert gap.start == first.of(Clock)[-1].time < gap.end
    assert_steady(second)
    replay = run_job(protocol.Record(replay=raw))
    assert replay.seen[-1] == Ended("finished")
    assert len(replay.of(Gap, cause="disconnected")) == 1
    assert replay.of(Frame)[-1].time == second.of(Frame)[-1].time
