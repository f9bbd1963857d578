import math
import random
import statistics

import pytest
from captures import ORIGIN, SIXTY, WORKED_EXAMPLE, frames, opening, reading

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.metrics.distribution import Distribution
from engine_host.plugins.capture.recording import Recording


def feed(recording, *messages):
    for message in messages:
        recording.handlers[type(message)](message)


def played(*messages, method="signposts"):
    recording = Recording()
    feed(recording, *opening(method=method)[1:], *messages)
    _, _, seconds = recording.fold(last=True)
    return recording.describe(live=False)["summary"], {second["time"]: second for second in seconds}


def test_the_worked_example():
    summary, _ = played(*frames(WORKED_EXAMPLE))
    assert summary == {
        "frames": 100,
        "seconds": 1.883,
        "fps": 53.097,
        "jank": 2,
        "bigJank": 1,
        "stutter": 13.274,
        "frameTimeMeanMs": 18.833,
        "frameTimeP95Ms": 16.667,
        "frameTimeP99Ms": 100,
        "frameTimeMaxMs": 150,
        "jitterMs": 15.573,
        "refreshRate": 60,
        "onePercentLow": 6.667,
        "metrics": {},
    }


@pytest.mark.parametrize(
    ("times", "janks", "big"),
    [
        ([16, 16, 16, 83.35], 0, 0),
        ([16, 16, 16, 84], 0, 0),
        ([16, 16, 16, 84.01], 1, 0),
        ([16, 16, 16, 125], 1, 0),
        ([16, 16, 16, 125.01], 1, 1),
        ([50, 50, 50, 100], 0, 0),
        ([16, 16, 500], 0, 0),
        ([16, 16, 16, 100, 16, 16, 300], 1, 0),
        ([16, 16, 16, 100, 16, 16, 16, 300], 2, 1),
        ([16, 16, 16, 23_500], 1, 1),
    ],
)
def test_jank_thresholds_and_the_history_that_restarts(times, janks, big):
    summary, _ = played(*frames(times))
    assert (summary["jank"], summary["bigJank"]) == (janks, big)


@pytest.mark.parametrize("refresh", [120.0, None])
def test_a_120_hz_panel_reads_120(refresh):
    summary, seconds = played(*frames([1000 / 120] * 600, start=0.004, refresh=refresh))
    assert (summary["fps"], summary["refreshRate"]) == (120, 120)
    assert {second["fps"] for second in seconds.values()} == {120}


def test_a_freeze_is_seconds_of_zero_fps_and_one_capped_stutter():
    _, seconds = played(*frames([*[20] * 25, 3000, *[20] * 50], start=0.01))
    assert [seconds[each]["fps"] for each in (1, 2)] == [0, 0]
    assert "frameTimeMaxMs" not in seconds[1] and seconds[1]["jank"] == 0
    assert (seconds[3]["bigJank"], seconds[3]["stutter"]) == (1, 100)


def test_a_gap_is_no_frame_no_second_and_no_history():
    gap = protocol.Gap(ORIGIN + 0.5, ORIGIN + 4.5, "*", "disconnected", 0)
    summary, seconds = played(*frames([20] * 25), gap, *frames([200, *[20] * 10], start=4.5))
    assert (summary["frames"], summary["seconds"], summary["jank"]) == (36, 0.9, 0)
    assert {time: second["frames"] for time, second in seconds.items()} == {0: 25, 4: 11}
    assert seconds[0]["fps"] == 50


def test_time_out_of_the_foreground_is_left_out():
    states = [(0.2, "dead"), (1.01, "foreground"), (2.01, "background"), (3.01, "foreground")]
    summary, seconds = played(
        *(protocol.AppState(ORIGIN + time, state, 1) for time, state in states),
        *frames([*[20] * 120, 500, *[20] * 55]),
        reading(1.5, appCpu=40),
        reading(2.5, appCpu=1),
    )
    assert (summary["frames"], summary["fps"], summary["jank"]) == (98, 50, 0)
    assert summary["metrics"] == {"appCpu": {"mean": 40, "min": 40, "max": 40, "unit": "%"}}
    assert all(second["fps"] == 50 for second in seconds.values())


def test_what_was_not_measured_is_absent():
    assert played(reading(1, systemCpu=math.nan))[0] == {"frames": 0, "metrics": {}}
    counted = [reading(time, "graphics", displayFps=fps) for time, fps in ((1.2, 60), (2.2, 50))]
    summary, seconds = played(*counted, method="counter")
    assert {**summary, "metrics": None} == {"fps": 55, "jankAvailable": False, "metrics": None}
    assert seconds == {1: {"time": 1, "fps": 60}, 2: {"time": 2, "fps": 50}}


def test_scenes_go_by_time_and_count_a_frame_once():
    recording = Recording()
    feed(recording, *opening()[1:])
    scenes = recording.scenes
    for edge, name, time in [
        ("begin", "a", 0.11),
        ("begin", "a", 0.2),
        ("end", "a", 0.3),
        ("end", "a", 0.51),
    ]:
        getattr(scenes, edge)(name, time)
    scenes.begin("b", 0.71)
    for frame in frames([20] * 50):
        feed(recording, frame)
        recording.fold()
    found = scenes.take_changed(recording.catalog, None)
    assert {name: (each["count"], each["summary"]["frames"]) for name, each in found.items()} == {
        "a": (2, 20),
        "b": (1, 15),
    }


@pytest.mark.parametrize("seed", range(20))
def test_random_frames_agree_with_the_plain_formulas_however_they_are_batched(seed):
    rng = random.Random(seed)
    times = [round(rng.choice([SIXTY] * 20 + [33.3, 90, 140, 1500]) + rng.random(), 4) for _ in range(700)]
    summary, seconds = played(*frames(times))

    history, janks = [], []
    for time in times:
        if len(history) >= 3 and time > 84 and time > 2 * statistics.mean(history[-3:]):
            janks.append(time)
            history = []
        else:
            history.append(time)
    ordered = sorted(times)
    expected = {
        "fps": 700_000 / sum(times),
        "jank": len(janks),
        "bigJank": sum(time > 125 for time in janks),
        "stutter": 100 * sum(janks) / sum(times),
        "frameTimeP95Ms": ordered[664],
        "frameTimeP99Ms": ordered[692],
        "jitterMs": statistics.pstdev(times),
        "onePercentLow": 1000 / statistics.mean(ordered[-7:]),
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert sum(second["frames"] for second in seconds.values()) == 700
    assert sum(second["jank"] for second in seconds.values()) == len(janks)

    recording, batched = Recording(), []
    feed(recording, *opening()[1:])
    for frame in frames(times):
        feed(recording, frame)
        if rng.random() < 0.1:
            batched += recording.fold()[2]
    batched += recording.fold(last=True)[2]
    assert recording.describe(live=False)["summary"] == summary
    assert batched == list(seconds.values())


def test_a_distribution_stays_small():
    rng, distribution = random.Random(1), Distribution(bits=11)
    distribution.add(rng.randrange(8_000_000, 32_000_000) for _ in range(100_000))
    assert len(distribution._bins) <= 2050
    assert distribution.percentiles(50)[0] == pytest.approx(20e6, rel=0.01)
