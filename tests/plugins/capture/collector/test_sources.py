import asyncio
import contextlib

import pytest
from devices import APP, ROUTES, Child, endless, recording, run_job, simulator

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.protocol import (
    METRICS,
    AppState,
    Clock,
    Device,
    Frame,
    Gap,
    Sample,
    SourceState,
)
from engine_host.plugins.capture.simulator import system
from engine_host.plugins.capture.simulator.phone import Phone
from engine_host.plugins.capture.simulator.scenario import load_scenario, parse_scenario
from engine_host.plugins.capture.simulator.server import listening

each_route = pytest.mark.parametrize("route", ROUTES)


@each_route
def test_every_metric_arrives_from_its_owner_in_its_unit(route):
    with endless("smooth", route, {"app": APP}, speed=20) as collector:
        collector.until(Sample, lambda _: all(map(collector.values, METRICS)))
    assert all(METRICS[name].source == each.source for each in collector.of(Sample) for name in each.values)
    last = {name: collector.values(name)[-1] for name in METRICS}
    assert 60 <= last["appCpu"] <= 120 <= last["systemCpu"] <= 180
    assert last["appCpuNormalized"] == pytest.approx(last["appCpu"] / 6)
    assert last["systemCpuNormalized"] == pytest.approx(last["systemCpu"] / 6)
    assert 560 << 20 <= last["appMemory"] <= 640 << 20
    assert 32 <= last["batteryTemperature"] <= 36
    assert 2600 <= last["batteryPower"] <= 3800
    rates = {"appThreads": 32, "appWakeups": 240, "appNetworkIn": 24_000, "appNetworkOut": 6000}
    assert {name: last[name] for name in rates} == pytest.approx(rates, rel=0.01)
    kinds = [type(message) for message in collector.seen]
    assert kinds.index(Clock) < kinds.index(AppState) < min(kinds.index(Frame), kinds.index(Sample))


@pytest.mark.parametrize("app", [None, "com.example.absent"])
def test_without_a_running_app_there_are_no_app_metrics(app):
    with recording("smooth", {"app": app}, speed=20, durationS=5) as collector:
        collector.finish()
    assert collector.values("systemCpu")
    assert not [name for name, metric in METRICS.items() if metric.per_app and collector.values(name)]
    assert [state.state for state in collector.of(AppState)] == ["dead"] * bool(app)


@each_route
def test_an_app_is_followed_through_a_late_start_the_background_and_a_restart(route):
    with endless("app-restart", route, {"app": APP}, speed=10) as collector:
        restarted = collector.until(AppState, pid=503)
        for source in ("network", "energy"):
            collector.until(Sample, lambda sample: sample.time > restarted.time, source=source)
    states = collector.of(AppState)
    assert [(each.state, each.pid) for each in states] == [
        ("dead", None),
        ("foreground", 502),
        ("background", 502),
        ("foreground", 502),
        ("dead", None),
        ("foreground", 503),
    ]
    start = collector.of(Frame)[0].time - 1 / 60
    assert [each.time - start for each in states[1:]] == pytest.approx([2, 4, 6, 8, 10], abs=0.001)
    assert set(map(round, collector.values("appWakeups"))) == {240}


@pytest.mark.parametrize("route", ["usbmux", "tunnel"])
def test_frames_land_within_5_ms_on_a_clock_that_is_offset_drifts_and_sleeps(route):
    faults = load_scenario("sleepy-clock").clock
    events = [{"atS": 1.2, "do": "sleep", "forS": 1}]
    with endless("sleepy-clock", route, events=events) as collector:
        asleep = collector.until(Gap, cause="asleep")
        after = collector.until(Sample, lambda sample: sample.time > asleep.end, source="sysmon")
        collector.until(Frame, lambda frame: frame.time > after.time)
    assert asleep.end - asleep.start == pytest.approx(1 + 1 / 60)
    assert max(collector.frame_times) < 17
    for message in collector.seen:
        if isinstance(message, Clock):
            clock = message
        elif isinstance(message, Frame):
            truth = (message.time - faults.offset_s) / (1 + faults.drift_ppm / 1e6)
            # On a machine too busy to read a clock quickly, the stated error must own up to it.
            assert abs(clock.to_host(message.time) - truth) < 0.005 + (clock.error > 0.001) * 3 * clock.error


def test_several_devices_record_at_once():
    with contextlib.ExitStack() as stack:
        collectors = {
            ms: stack.enter_context(recording({"frameTimesMs": [ms] * 100, "speed": 4, "ios": ios}))
            for ms, ios in ((10.0, "17.5"), (20.0, "18.1"), (30.0, "27.0"))
        }
        for ms, collector in collectors.items():
            collector.finish()
            assert collector.frame_times == [ms] * 100


async def test_restarted_sources_share_the_one_dvt_connection(tmp_path):
    events = [{"atS": second, "do": "bad-opcode"} for second in (1, 20)]
    phone = Phone(parse_scenario({"speed": 20, "durationS": 40, "events": events}))
    async with listening(phone, str(tmp_path)) as address:
        playing = asyncio.create_task(phone.play())
        collector = await asyncio.to_thread(run_job, protocol.Record(usbmux=address, app=APP))
        await playing
    assert collector.diagnostics["sourceRestartCount"] >= 1
    assert phone.instrument_connections == 1


async def test_notifications_that_name_no_known_state_lead_to_a_look_up(tmp_path, monkeypatch):
    monkeypatch.setitem(system._DESCRIPTIONS, "background", "Unknown")
    phone = Phone(parse_scenario({"events": [{"atS": 0.2, "do": "background"}] * 5}))

    def follow(address):
        with Child(protocol.COLLECTOR_COMMAND) as collector:
            collector.send(protocol.Record(usbmux=address, app=APP))
            collector.until(AppState, count=2)
        return [each.state for each in collector.of(AppState)]

    async with listening(phone, str(tmp_path)) as address:
        playing = asyncio.create_task(phone.play())
        assert await asyncio.to_thread(follow, address) == ["foreground", "background"]
        playing.cancel()


PLUGIN = """
from pymobiledevice3.services.dvt.instruments.device_info import DeviceInfo

async def processes(device):
    print("a stray print")
    async with DeviceInfo(device.dvt) as info:
        while True:
            yield {"processCount": len(await info.proclist()), "pid": device.pid, "unmeasured": None}

async def broken(device):
    yield {"once": 1}
    raise RuntimeError("the meter fell off")
"""


def test_a_plugin_s_source_runs_beside_the_device_and_fails_alone(tmp_path):
    (path := tmp_path / "meter.py").write_text(PLUGIN)
    extra = [(name, str(path), name) for name in ("processes", "broken", "missing")]
    with recording(job={"app": APP, "extra_sources": extra}) as collector:
        assert "the meter fell off" in collector.until(SourceState, source="broken", state="failed").cause
        assert collector.until(Sample, source="processes").values == {"processCount": 41, "pid": 501}
        collector.until(Frame)
    assert "cannot load missing" in collector.of(SourceState, source="missing", state="failed")[0].cause
    assert collector.values("once") == [1, 1, 1]


@pytest.mark.parametrize(
    ("route", "problem"),
    [*[(route, None) for route in ROUTES], ("usbmux", "locked"), ("tunneld", "no-tunnel")],
)
def test_a_listing_says_what_each_device_still_needs(route, problem):
    with simulator(problem or "smooth", ios=ROUTES[route]) as device:
        listed, ended = run_job(protocol.ListDevices(device.address.usbmux)).seen
    known = (
        device.address.udid,
        "Simulated iPhone",
        "iPhone15,2",
        ROUTES[route],
        "USB",
        route,
        True,
        problem,
    )
    assert listed == Device(*known, listed.needs)
    assert bool(listed.needs) == bool(problem)
    assert ended.reason == "finished"


@pytest.mark.parametrize(("scenario", "problem"), [("no-device", None), ("no-usbmuxd", "no-usbmuxd")])
def test_a_listing_of_nothing(scenario, problem):
    with simulator(scenario) as device:
        [ended] = run_job(protocol.ListDevices(device.address.usbmux)).seen
    assert ended.problem == problem


def test_a_udid_is_found_however_it_was_pasted_and_only_that_one():
    with simulator("worked-example") as device:
        job = protocol.Record(usbmux=device.address.usbmux)
        assert "UDID 0000-other" in run_job(job._replace(udid="0000-other")).seen[-1].message
        pasted = f" {device.address.udid.lower().replace('-', '')} "
        assert len(run_job(job._replace(udid=pasted)).frame_times) == 100
