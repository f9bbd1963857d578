"""Sessions of the simulator, through the collector and pymobiledevice3."""

import psutil
import pytest
from captures import CAPTURE_ON, WORKED_EXAMPLE, archive_of, finish, record, scenario_file, start, wait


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
