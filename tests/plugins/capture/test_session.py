"""A session's life, on messages that the tests write."""

import asyncio
import time

import pytest
from captures import (
    CAPTURE_ON,
    SIXTY,
    WORKED_EXAMPLE,
    archive_of,
    finish,
    frames,
    opening,
    record,
    start,
    wait,
)

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture import session as session_module
from engine_host.plugins.capture.link import Crashed
from engine_host.plugins.capture.request import Request
from engine_host.plugins.sessions.errors import BadRequest, UnknownSession, WrongState


def with_plugin(source):
    return {
        "res/plugins.xml": "<root><plugin>capture</plugin><plugin>mine</plugin></root>",
        "res/plugins/mine.py": source,
    }


def test_a_session_ends_stopped_and_reads_back_the_same(boot):
    host = boot(CAPTURE_ON)
    session = record(host, [*opening(), *frames(WORKED_EXAMPLE)], name="first")
    assert (session["state"], session["simulated"], session["name"]) == ("stopped", True, "first")
    assert [session["summary"][name] for name in ("frames", "jank", "bigJank")] == [100, 2, 1]
    diagnostics = session["diagnostics"]
    assert (diagnostics["dataCompleteness"], diagnostics["overallCloseoutStatus"]) == ("complete", "clean")
    assert diagnostics["deliveredEventCount"] == diagnostics["consumedEventCount"] == 104
    assert list(diagnostics["layerLatency"]) == [
        "filterMatched",
        "subscriptionEnqueue",
        "subscriptionDequeue",
        "adapterYield",
        "ingressAccepted",
    ]
    assert archive_of(host).session(session["id"]) == session
    assert [path.suffix for path in (host.data_root / "sessions").iterdir()] == [".sqlite"]


def test_a_backlog_larger_than_the_queue_loses_nothing(boot):
    session = record(boot(CAPTURE_ON), [*opening(), *frames([SIXTY] * 20_000)])
    assert session["summary"]["frames"] == 20_000
    assert session["diagnostics"]["pumpSuspensionCount"] > 0
    assert session["diagnostics"]["pumpQueueMaxDepth"] <= 2048
    assert session["diagnostics"]["dataCompleteness"] == "complete"


def test_answers_that_come_after_a_stop_do_not_revive_it(boot):
    host = boot(CAPTURE_ON)
    states = []
    messages = [lambda: session.stop(), *opening(), *frames([SIXTY] * 5), protocol.Reconnecting("late")]
    session = start(host, messages)
    session.observers.append(lambda: states.append(session.state))
    assert finish(host, session)["summary"]["frames"] == 5
    assert states == ["stopping", "stopped"]


def test_a_new_collectors_counters_add_to_the_old_ones(boot):
    def counters(count, most):
        values = {"filterYieldReasonCounts": {"active-time": count}, "filterMaxBurstMessageCount": most}
        return protocol.Diagnostics({**values, "collectorDropCount": count})

    host = boot(CAPTURE_ON)
    messages = [*opening(), counters(1, 9), counters(2, 9), Crashed("gone"), opening()[0], counters(3, 4)]
    diagnostics = record(host, messages)["diagnostics"]
    assert diagnostics["filterYieldReasonCounts"] == {"active-time": 5}
    assert (diagnostics["filterMaxBurstMessageCount"], diagnostics["collectorCrashCount"]) == (9, 1)
    assert diagnostics["dataCompleteness"] == "partial"
    assert host.plugins.get("capture").totals[True]["dropped"] == 5


def test_a_collector_that_never_ends_is_given_up_with_the_data_kept(boot, monkeypatch):
    monkeypatch.setattr(session_module, "CLOSEOUT_BUDGET", 3.2)
    host = boot(CAPTURE_ON)
    session = start(host, [*opening(), *frames([SIXTY] * 7), lambda: asyncio.sleep(3600)])
    wait(host, lambda: session.state == "running")
    ended = finish(host, session, stop=True)
    assert (ended["state"], ended["summary"]["frames"]) == ("stopped", 7)
    assert ended["diagnostics"]["overallCloseoutStatus"] == "graceful_stop_timeout"
    assert ended["diagnostics"]["dataCompleteness"] == "partial"


def test_a_script_that_blocks_during_the_drain_costs_no_samples(boot):
    host = boot(CAPTURE_ON, virtual=False)

    def block_soon():
        session.stop()
        asyncio.get_running_loop().call_later(0.001, time.sleep, 0.7)

    session = start(host, [*opening(), *frames([SIXTY] * 4000), block_soon])
    ended = finish(host, session)
    assert (ended["summary"]["frames"], ended["diagnostics"]["ingressUndrained"]) == (4000, 0)


def test_plugins_get_every_sample_and_one_that_raises_harms_nothing(boot):
    host = boot(
        with_plugin("""
        from engine_host import hookimpl
        seen = []

        @hookimpl
        async def capture_samples(session, samples):
            seen.extend(samples)
            raise RuntimeError("oops")
        """)
    )
    session = record(host, [*opening(), *frames(WORKED_EXAMPLE)])
    host.run_for(0.1)
    seen = host.plugins.get("mine").seen
    assert [sample.values["frameTimeMs"] for sample in seen if sample.values["jank"]] == [100, 150]
    assert len(seen) == 100 and session["diagnostics"]["dataCompleteness"] == "complete"
    assert "plugin mine failed in capture_samples" in host.log_text()


def test_what_a_slow_plugin_misses_is_counted_and_still_stored(boot, monkeypatch):
    monkeypatch.setattr(session_module, "PLUGIN_BACKLOG", 2)
    host = boot(
        with_plugin("""
        import asyncio
        from engine_host import hookimpl
        seen = []
        go = asyncio.Event()

        @hookimpl
        async def capture_samples(samples):
            seen.extend(samples)
            await go.wait()
        """)
    )
    session = record(host, [*opening(), *frames([SIXTY] * 5000)])
    plugin = host.plugins.get("mine")
    host.service.call(plugin.go.set)
    host.run_for(1)
    assert 0 < session["diagnostics"]["pluginDropCount"] == 5000 - len(plugin.seen)
    assert (session["summary"]["frames"], session["diagnostics"]["dataCompleteness"]) == (5000, "partial")


def test_added_sources_are_recorded_refused_or_marked_failed(boot):
    host = boot(
        with_plugin("""
        from engine_host import hookimpl
        from engine_host.plugins.capture.sources import Source

        async def players(session):
            for count in (2, 4):
                yield {"players": count}

        async def broken(session):
            yield {"other": 1}

        @hookimpl
        def capture_sources():
            return [
                Source("lobby", {"players": ("players", "Players online")}, players),
                Source("thief", {"appCpu": ("%", "CPU")}, players),
                Source("app", {"level": ("", "Level")}, players),
                Source("broken", {"mine": ("", "Mine")}, broken),
            ]
        """)
    )
    session = start(host, opening(time.perf_counter()), ends=False)
    wait(host, lambda: "players" in session.summary.metrics and "broken failed" in host.log_text())
    ended = finish(host, session, stop=True)
    assert ended["summary"]["metrics"] == {"players": {"mean": 3, "min": 2, "max": 4, "unit": "players"}}
    assert ended["sources"]["broken"] == {
        "state": "failed",
        "cause": "ValueError: 'other' is not among its metrics",
    }
    assert "'app' is refused: another source has that name" in host.log_text()
    assert "'thief' is refused: the metric 'appCpu' belongs to the source 'sysmon'" in host.log_text()
    assert archive_of(host).timeline(ended["id"])["series"]["players"]["value"] == [2, 4]


def test_a_stalled_reader_of_the_feed_is_told_what_it_missed(boot):
    host = boot(CAPTURE_ON)
    go = asyncio.Event()
    session = start(host, [*opening(), go.wait, *frames([SIXTY] * 3000)])
    feed = host.complete(host.plugins.get("capture").follow(session.id))

    async def rest():
        return [update async for update in feed]

    async def first():
        return await anext(feed)

    assert host.complete(first())["samples"] == []
    host.service.call(go.set)
    finish(host, session)
    [last] = host.complete(rest())
    assert (last["session"]["state"], len(last["samples"]), last["missed"]) == ("stopped", 1024, 1976)


def test_requests_are_refused_by_kind(boot, either_loop, tmp_path):
    host = boot(CAPTURE_ON)
    capture = host.plugins.get("capture")
    ended = record(host, opening())["id"]
    (tmp_path / "mine.json").write_text("{}")
    refusals = [
        (BadRequest, lambda: capture.start(scenario=str(tmp_path / "mine.json"))),
        (BadRequest, lambda: capture.start("0000", scenario="default")),
        (BadRequest, lambda: capture.start(duration=float("nan"))),
        (BadRequest, lambda: capture.start(name="\ud800")),
        (BadRequest, lambda: capture.start(7)),
        (BadRequest, lambda: capture.query("samples", id=ended, cursor="x")),
        (UnknownSession, lambda: capture.describe("../../etc")),
        (UnknownSession, lambda: capture.stop("ffff")),
        (WrongState, lambda: capture.stop(ended)),
        (WrongState, lambda: capture.mark(ended, "late")),
    ]
    for kind, request in refusals:
        with pytest.raises(kind):
            host.complete(request())
    assert not capture.live()


def test_a_phone_has_one_session_at_a_time(boot):
    host = boot(CAPTURE_ON)
    start(host, opening(), ends=False, device="0000")
    start(host, opening(), ends=False, device="0001")
    start(host, opening(), ends=False, device="00AB-01")
    for device in ("0000", " 00ab01\n", None):
        with pytest.raises(WrongState, match="already recording"):
            start(host, opening(), device=device)


def test_names_are_taken_as_they_were_pasted():
    request = Request.checked(" SIM ", app="com.example.game\r\n")
    assert (request.device, request.needs_phone, request.job.app) == ("sim", False, "com.example.game")


def test_a_stop_while_reconnecting_marks_the_gap(boot):
    host = boot(CAPTURE_ON)
    messages = [*opening(time.perf_counter() - 10), *frames([20] * 50), protocol.Reconnecting("unplugged")]
    ended = record(host, messages)
    [gap] = archive_of(host).timeline(ended["id"])["gaps"]
    assert gap["start"] == 1 and gap["end"] >= 10
    assert (ended["diagnostics"]["dataCompleteness"], ended["latest"]["metrics"]) == ("partial", {})


def test_another_servers_events_are_placed_whatever_its_clock_says(boot):
    host = boot(CAPTURE_ON)
    capture = host.plugins.get("capture")
    began = time.perf_counter() - 10
    session = start(host, opening(began), ends=False)
    wait(host, lambda: session.state == "running")

    def send(*events, **changes):
        body = {"server": "baseapp1", "sentAt": 500.0, "events": list(events), **changes}
        return host.complete(capture.add_server_events(session.id, body))

    stall = {"kind": "stall", "time": 496.0, "durationMs": 300, "callback": "onTimer"}
    for bad in (
        {"kind": []},
        {**stall, "durationMs": None},
        {**stall, "time": 496e3},
        {"kind": "mark", "time": 1},
        7,
    ):
        with pytest.raises(BadRequest):
            send(stall, bad)
    with pytest.raises(BadRequest):
        send(stall, server="host")
    before = time.perf_counter()
    ticks = [{"kind": "tick", "time": moment, "latenessMs": 3} for moment in (495.0, 494.0, 1.0)]
    assert send(stall, *ticks, {"kind": "mark", "time": 497.0, "label": "wave"}) == {"accepted": 4}
    after = time.perf_counter()

    timeline = archive_of(host).timeline(session.id)
    [placed], [mark] = timeline["stalls"], timeline["marks"]
    assert before - began - 4 <= placed["time"] <= after - began - 4
    assert (placed["server"], mark["time"] - placed["time"]) == ("baseapp1", pytest.approx(1, abs=1e-5))
    remote = timeline["servers"]["baseapp1"]["ticks"]
    assert (remote["latenessMs"], remote["durationMs"]) == ([3, 3], [None, None])


def test_a_script_that_stalls_is_on_the_timeline_with_its_line(boot):
    script = """
        import time

        def slow():
            time.sleep(0.3)
    """
    host = boot({**CAPTURE_ON, "scripts/base/kbemain.py": script}, virtual=False)
    session = start(host, opening(time.perf_counter()), ends=False)
    wait(host, lambda: session.state == "running")
    base = host.components["baseapp"]
    host.dispatcher.call_soon(lambda: base.invoke(base.scripts.import_module("kbemain").slow))
    host.run_for(0.6)
    finish(host, session, stop=True)
    timeline = archive_of(host).timeline(session.id, end=3600)
    assert any((each.get("line"), each["durationMs"] >= 300) == (4, True) for each in timeline["stalls"])
    assert max(timeline["servers"]["host"]["ticks"]["latenessMs"]) > 100
