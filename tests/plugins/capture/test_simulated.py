"""Sessions of the simulator, through the collector and pymobiledevice3."""

import os
import time

import psutil
import pytest
from captures import CAPTURE_ON, WORKED_EXAMPLE, archive_of, finish, record, scenario_file, start, wait

from engine_host.plugins.capture.simulator.scenario import load_scenario


def children_of(session):
    return [psutil.Process(child.pid) for child in (session.link.collector, session.link.simulator)]


def test_a_scenario_gives_exactly_its_frames(boot, either_loop, tmp_path):
    host = boot(CAPTURE_ON)
    session = record(host, scenario=scenario_file(tmp_path, frameTimesMs=WORKED_EXAMPLE, speed=20))
    assert (session["state"], session["simulated"], session["error"]) == ("stopped", True, None)
    figures = [session["summary"][name] for name in ("frames", "fps", "jank", "bigJank", "stutter")]
    assert figures == [100, 53.097, 2, 1, 13.274]
    assert session["diagnostics"]["dataCompleteness"] == "complete"
    assert set(session["diagnostics"]["filterYieldReasonCounts"]) == {"message-limit", "active-time"}


def test_a_speed_beyond_what_can_be_played_does_not_stretch_the_timeline(boot, tmp_path):
    host, began = boot(CAPTURE_ON), time.perf_counter()
    session = record(host, scenario=scenario_file(tmp_path, frameTimesMs=[10], repeat=3000, speed=100_000))
    assert session["summary"]["seconds"] == 30
    # Around the scenario the clock runs at 20 times real time, and it may lead the frames by 10 s.
    assert session["duration"] < 2 * (30 + 10 + 20 * (time.perf_counter() - began))


@pytest.mark.parametrize("ios", ["16.7", "17.5"])
def test_a_mark_lands_within_5_ms_of_its_frame_on_a_clock_that_is_offset_drifts_and_sleeps(
    boot, tmp_path, ios
):
    sleepy = load_scenario("sleepy-clock")
    keys = {
        **sleepy.document,
        "ios": ios,
        "durationS": 1e6,
        "events": [{"atS": 1.2, "do": "sleep", "forS": 1}],
    }
    host = boot(CAPTURE_ON, virtual=False)
    session = start(host, scenario=scenario_file(tmp_path, **keys))
    recording, marked = session.recording, []

    def mark():
        # The machine may take the thread away, so the moment is known only to lie between two readings.
        before, _, after = time.perf_counter(), session.mark("now"), time.perf_counter()
        marked.append((before, after, recording.clock))

    def device_time(moment):
        return sleepy.clock.offset_s + moment * (1 + sleepy.clock.drift_ppm / 1e6) - recording.origin

    wait(host, lambda: session.state == "running")
    session.after(0.05, mark, repeat=True)
    wait(host, lambda: recording.gap_count)
    awake = len(marked)
    wait(host, lambda: len(marked) > awake + 20)
    ended = finish(host, session, stop=True)

    stored = archive_of(host)
    assert [gap["reason"] for gap in stored.timeline(session.id)["gaps"]] == ["asleep"]
    # The frames keep the device's own stamps: one grid of refreshes, before the sleep and after it.
    frames = [each["time"] for each in stored.samples(session.id, 10_000, kind="frame")["samples"]]
    assert all(abs(round((each - frames[0]) * 60) / 60 - (each - frames[0])) < 1e-5 for each in frames)
    assert device_time(marked[0][0]) - 2 < frames[0] < frames[-1] < device_time(time.perf_counter())
    for each, (before, after, clock) in zip(stored.marks(session.id)["marks"], marked, strict=True):
        # On a machine too busy to read a clock quickly or often, the stated error must own up to it.
        overdue = max(0, before - clock.host_time - 1) * 0.01
        allowed = 0.005 + (clock.error > 0.001) * 3 * clock.error + overdue
        assert device_time(before) - allowed < each["time"] < device_time(after) + allowed
        assert ended["clock"]["errorMs"] >= round(clock.error * 1e3, 3)


def test_the_folder_of_a_simulator_that_was_killed_is_removed(boot):
    host = boot(CAPTURE_ON)
    session = start(host)
    wait(host, lambda: session.state == "running")
    folder = session.link._simulator_folder
    children_of(session)[1].kill()
    wait(host, lambda: session.state == "reconnecting")
    assert os.path.isdir(folder)
    finish(host, session, stop=True)
    assert not os.path.exists(folder)


def test_two_sessions_run_at_once_and_leave_no_process(boot):
    host = boot(CAPTURE_ON)
    sessions = [start(host, scenario="smooth"), start(host, scenario="120hz")]
    wait(host, lambda: all(session.summary.frames > 30 for session in sessions))
    processes = [process for session in sessions for process in children_of(session)]
    host.stop()
    assert [(each.state, each.summary.refreshRate) for each in sessions] == [
        ("stopped", 60),
        ("stopped", 120),
    ]
    assert not any(process.is_running() for process in processes)


def test_a_stop_while_starting_is_clean(boot):
    host = boot(CAPTURE_ON)
    for steps in (0, 20):
        session = start(host)
        wait(host, lambda session=session, steps=steps: not steps or session.link.simulator)
        ended = finish(host, session, stop=True)
        assert (ended["state"], ended["diagnostics"]["overallCloseoutStatus"]) == ("stopped", "clean")


def test_a_crashed_collector_is_replaced_and_leaves_a_gap(boot):
    host = boot(CAPTURE_ON)
    session, states = start(host, scenario="smooth"), []
    session.observers.append(lambda: states.append(session.state))
    wait(host, lambda: session.summary.frames > 10)
    children_of(session)[0].kill()
    wait(host, lambda: len(states) == 3)
    before = session.summary.frames
    wait(host, lambda: session.summary.frames > before + 30)
    ended = finish(host, session, stop=True)
    assert states == ["running", "reconnecting", "running", "stopping", "stopped"]
    assert ended["summary"]["frameTimeMaxMs"] < 84
    assert (ended["diagnostics"]["collectorCrashCount"], ended["diagnostics"]["dataCompleteness"]) == (
        1,
        "partial",
    )
    assert any(gap["source"] == "*" for gap in archive_of(host).timeline(session.id)["gaps"])


def test_a_collector_that_keeps_crashing_fails_the_session_with_the_cause(boot, monkeypatch):
    monkeypatch.setattr("engine_host.plugins.capture.link.MAX_CRASHES", 0)
    host = boot(CAPTURE_ON)
    session = start(host)
    wait(host, lambda: session.summary.frames)
    children_of(session)[0].kill()
    ended = finish(host, session)
    assert ended["state"] == "failed" and ended["error"].startswith("the collector crashed: ")
    assert archive_of(host).session(session.id)["summary"]["frames"] > 0


def test_a_collector_that_hangs_is_replaced(boot, monkeypatch):
    monkeypatch.setattr("engine_host.plugins.capture.session.SILENCE_LIMIT", 1.5)
    host = boot(CAPTURE_ON)
    session = start(host)
    wait(host, lambda: session.summary.frames)
    children_of(session)[0].suspend()
    wait(host, lambda: session.state == "reconnecting")
    assert finish(host, session, stop=True)["diagnostics"]["collectorCrashCount"] >= 1


def test_an_unplugged_device_goes_on_in_the_same_session(boot, tmp_path):
    host = boot(CAPTURE_ON)
    events = [{"atS": 0.7, "do": "unplug", "forS": 0.5}]
    session, states = start(host, scenario=scenario_file(tmp_path, events=events)), []
    session.observers.append(lambda: states.append(session.state))
    wait(host, lambda: len(states) == 3 and session.latest.fps)
    ended = finish(host, session, stop=True)
    assert states[:3] == ["running", "reconnecting", "running"]
    assert (ended["summary"]["jank"], ended["diagnostics"]["dataCompleteness"]) == (0, "partial")
    assert [gap["reason"] for gap in archive_of(host).timeline(session.id)["gaps"]] == ["disconnected"]


def test_a_device_that_stays_away_fails_the_session_with_its_data(boot):
    host = boot(CAPTURE_ON)
    ended = record(host, scenario="unplugged-for-good")
    assert ended["state"] == "failed" and "did not come back" in ended["error"]
    [gap] = archive_of(host).timeline(ended["id"])["gaps"]
    assert ended["summary"]["frames"] > 0 and gap["end"] - gap["start"] > 1


def test_the_time_that_an_app_is_away_is_marked_and_left_out(boot):
    host = boot(CAPTURE_ON)
    ended = record(host, scenario="app-restart")
    gaps = archive_of(host).timeline(ended["id"])["gaps"]
    assert [gap["reason"] for gap in gaps] == ["dead", "background", "dead"]
    assert ended["summary"]["frames"] + ended["diagnostics"]["excludedFrameCount"] == 720
    away = sum(gap["end"] - gap["start"] for gap in gaps)
    assert ended["summary"]["seconds"] == pytest.approx(ended["duration"] - away, abs=1)
