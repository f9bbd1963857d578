import csv
import json
import random
import time
from collections import defaultdict
from itertools import pairwise

import psutil
import pytest
from captures import (
    CAPTURE_ON,
    ORIGIN,
    SIXTY,
    archive_of,
    finish,
    frames,
    opening,
    reading,
    record,
    start,
    wait,
)

from engine_host import ServerEvent
from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.archive.thinning import Thinner
from engine_host.plugins.sessions.errors import BadRequest, UnknownSession

LABELS = ["=cmd|' /c calc'!A1", "+1", " @SUM(A1)", "1-2", '老板 "boss", 2\nlines']


@pytest.fixture
def story(boot):
    """Twelve seconds, 100 s ago: janks at 2.1 s and 6.3 s, a stall by the second, and a gap from 8 s."""
    host = boot(CAPTURE_ON)
    host.monitor.publish = lambda event: None  # Only the events below are to be on this timeline.
    began = time.perf_counter() - 100
    session = start(host, opening(began), ends=False)
    wait(host, lambda: session.state == "running")
    side = session.server_side
    side.begin_scene(1, "phone", began + 1.01)
    side.end_scene(1, began + 3.01)
    side.begin_scene(2, "=server", began + 2.5)
    side.observe(ServerEvent("stall", began + 5.7, 0.25, {"callback": "onTimer", "file": "a.py", "line": 7}))
    side.observe(ServerEvent("tick", began + 5.7, 0.25, {"lateness": 0.001}))
    side.observe(ServerEvent("tick", began + 5.95, 0.001, {"lateness": 0.15}))
    side.observe(ServerEvent("gc", began + 4, 0.004, {"generation": 2}))
    for offset, duration in ((4.01, 0.001), (4.011, 0.003), (4.012, 0.002)):
        side.observe(ServerEvent("pump", began + offset, duration, {"component": "baseapp"}))
    side.mark("spawn wave", began + 6.1)
    for index, label in enumerate(LABELS):
        side.mark(label, began + 7.5 + index)
    for message in [
        *frames([*[20] * 100, 100, *[20] * 200, 200, *[20] * 85]),
        protocol.Gap(ORIGIN + 8, ORIGIN + 10, "*", "disconnected", 0),
        *frames([20] * 100, start=10),
        *(reading(second + 0.5, appCpu=10 * second) for second in (0, 1, 2, 10)),
    ]:
        host.complete(session.pipeline.put(message))
    finish(host, session, stop=True)
    return archive_of(host)


def test_a_jank_lists_what_coincides_with_it(story):
    alone, shared = story.timeline("latest")["janks"]
    assert (alone["frameTimeMs"], alone["big"], alone["coincides"]) == (100, False, [])
    stall, mark = shared["coincides"]
    assert (stall["callback"], stall["line"], stall["durationMs"], mark["label"]) == (
        "onTimer",
        7,
        250,
        "spawn wave",
    )


def test_the_timeline_holds_both_sides_and_breaks_at_a_gap(story):
    timeline = story.timeline("latest", 0, 12.5)
    assert timeline["frames"]["frameTimeMs"].count(None) == 1 and not timeline["thinned"]
    assert timeline["series"]["appCpu"]["value"] == [0, 10, 20, None, 100]
    assert timeline["gaps"] == [{"start": 8, "end": 10, "reason": "disconnected", "source": "*"}]
    host = timeline["servers"]["host"]
    assert host["ticks"] == {"time": [5.7, 5.95], "durationMs": [250, 1], "latenessMs": [1, 150]}
    assert max(host["pumps"]["durationMs"]) == 3
    assert [(each["name"], each["start"]) for each in timeline["scenes"]] == [
        ("phone", 1.01),
        ("=server", 2.5),
    ]
    assert [each["generation"] for each in timeline["gc"]] == [2]


def test_a_small_budget_keeps_the_spikes_and_says_what_it_left_out(story):
    timeline = story.timeline("latest", 0, 12.5, points=8)
    assert timeline["thinned"] and {100, 200} <= set(timeline["frames"]["frameTimeMs"])
    assert len(timeline["frames"]["time"]) <= 9
    assert story.timeline("latest", points=2)["omitted"] == {"marks": 4}


@pytest.mark.parametrize("seed", range(10))
def test_thinning_keeps_each_buckets_extremes(seed):
    rng = random.Random(seed)
    times = sorted(rng.uniform(-1, 11) for _ in range(3000))
    values = [rng.random() for _ in times]
    thinner, buckets = Thinner(0, 10, 40), defaultdict(list)
    for first, last in pairwise([0, *sorted(rng.sample(range(3000), 50)), 3000]):
        thinner.add(times[first:last], values[first:last])
    for moment, value in zip(times, values, strict=True):
        if 0 <= moment <= 10:
            buckets[int(moment * 2)].append(value)
    assert {value for _, value in thinner.points()} == {
        pick(each) for each in buckets.values() for pick in (min, max)
    }


def test_statistics_of_a_range(story):
    assert story.statistics("latest")["summary"] == story.session("latest")["summary"]
    figures = story.statistics("latest", 5.01, 7.01)
    assert (figures["summary"]["frames"], figures["summary"]["bigJank"]) == (91, 1)
    server = figures["server"]["host"]
    assert (server["ticks"], server["stallMs"], server["latenessMaxMs"], server["gcPauses"]) == (
        2,
        250,
        150,
        0,
    )
    assert story.statistics("latest", 8.5, 9.5)["summary"] == {"frames": 0, "metrics": {}}


@pytest.mark.parametrize(("kind", "count"), [(None, 491), ("frame", 487), ("sysmon", 4), ("battery", 0)])
def test_pages_hold_each_sample_once(story, kind, count):
    pages = [story.samples("latest", 97, kind=kind)]
    while pages[-1]["next"]:
        pages.append(story.samples("latest", 97, pages[-1]["next"], kind))
    samples = [(each["kind"], each["time"]) for page in pages for each in page["samples"]]
    assert len(samples) == len(set(samples)) == count


def test_csv_has_a_row_a_second_and_labels_stay_text(story, tmp_path):
    story.export("latest", "csv", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[2]["jank"], rows[2]["appCpu (%)"], rows[2]["scenes"]) == ("1", "20.0", "phone | =server")
    assert (rows[9]["fps"], rows[9]["gaps"], rows[9]["scenes"]) == ("", "disconnected", "'=server")
    assert [row["marks"] for row in rows[7:12]] == [*("'" + label for label in LABELS[:4]), LABELS[4]]
    assert {row["simulated"] for row in rows} == {"true"}


def test_only_labels_that_a_spreadsheet_would_change_are_quoted(boot, tmp_path):
    changed = [
        "\uff1d1+1",
        " =1",
        "\t=1",
        ".5",
        "(5)",
        "$5",
        "1e3",
        "May 5",
        "SEPT-1",
        "TRUE",
        "#N/A",
        "#REF!",
    ]
    kept = ["boss 2", "[boss]", "Market 2", "true ending", "#1 seed", "首领"]
    host = boot(CAPTURE_ON)
    session = start(host, opening(), ends=False)
    wait(host, lambda: session.state == "running")
    for second, label in enumerate(changed + kept):
        session.server_side.mark(label, second + 0.5)
    finish(host, session, stop=True)
    archive_of(host).export("latest", "csv", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["marks"] for row in csv.DictReader(file)] == [f"'{each}" for each in changed] + kept


def test_json_holds_everything(story, tmp_path):
    story.export("latest", "json", tmp_path / "out.json")
    exported = json.loads((tmp_path / "out.json").read_text())
    assert exported["session"] == story.session("latest")
    counts = {name: len(exported[name]) for name in ("samples", "janks", "marks", "stalls", "ticks", "gaps")}
    assert counts == {"samples": 491, "janks": 2, "marks": 6, "stalls": 1, "ticks": 2, "gaps": 1}


def test_a_trace_has_named_tracks_whose_slices_never_overlap(story, tmp_path):
    story.export("latest", "trace", tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    names = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    assert {"Frames", "Ticks", "Stalls", "Scenes", "Marks"} <= set(names.values())
    assert any("(simulated)" in each["args"]["name"] for each in events if each["name"] == "process_name")
    slices = defaultdict(list)
    for each in events:
        if each["ph"] == "X":
            slices[each["tid"]].append((each["ts"], each["ts"] + each["dur"]))
    assert [len(found) for tid, found in slices.items() if names[tid] == "Frames"] == [487]
    assert all(a[1] <= b[0] for found in slices.values() for a, b in pairwise(found))


def test_sessions_are_paged_newest_first_and_found_by_prefix(boot):
    host = boot(CAPTURE_ON)
    ids = [record(host, opening())["id"] for _ in range(3)]
    archive = archive_of(host)
    first = archive.sessions(2)
    second = archive.sessions(2, first["next"])
    assert [each["id"] for each in first["sessions"] + second["sessions"]] == ids[::-1]
    assert (first["total"], second["next"]) == (3, None)
    assert archive.session(ids[0][:-2])["id"] == ids[0]
    with pytest.raises(UnknownSession, match="3 sessions begin"):
        archive.session("2")
    with pytest.raises(BadRequest):
        archive.timeline(ids[0], 2, 1)


def test_a_reader_process_that_dies_is_replaced(boot):
    host = boot(CAPTURE_ON)
    capture = host.plugins.get("capture")
    session = record(host, [*opening(), *frames([SIXTY] * 5)])
    assert host.complete(capture.describe(session["id"])) == session
    [reader] = capture._readers._idle
    psutil.Process(reader.pid).kill()
    assert host.complete(capture.describe(session["id"])) == session
    [reader] = capture._readers._idle
    host.stop()
    assert not psutil.pid_exists(reader.pid)
