import copy
import itertools
import json
import random

import pytest

from engine_host import HostError
from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.simulator import scenario as scenarios
from engine_host.plugins.capture.simulator.clock import TICKS_PER_SECOND
from engine_host.plugins.capture.simulator.frames import frame_gaps
from engine_host.plugins.capture.simulator.scenario import load_scenario, parse_scenario, scenario_names

CLEAN = '{"description": "卡顿",\n "frameTimesMs": [16.7, 100.0],\n "speed": 20}\n'


def load(tmp_path, content):
    path = tmp_path / "mine.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(str(path))


@pytest.mark.parametrize("name", scenario_names())
def test_each_bundled_scenario_loads_and_describes_itself(name):
    assert load_scenario(name, files=False).description


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        f"\n\t {CLEAN}\n ",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, content):
    scenario = load(tmp_path, content)
    assert (scenario.name, scenario.description) == ("mine", "卡顿")
    assert (scenario.frame_times_ms, scenario.speed) == ([16.7, 100.0], 20)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "mine.json:1: not valid JSON"),
        ('{\n"speed": 2,\n}', "not valid JSON"),
        ("[16.7]", "the scenario must be a JSON object, not a list"),
        ('{"frametimesms": [1]}', "unknown key 'frametimesms'. Did you mean frameTimesMs?"),
        ('{"frameTimesMs": []}', "frameTimesMs must have 1 to 1,000,000 entries, not 0"),
        ('{"frameTimesMs": [16, -1]}', "frameTimesMs[1] must be a number from 0.01 to 3,600,000, not -1"),
        ('{"frameTimesMs": [NaN]}', "not NaN"),
        ('{"frameTimesMs": ["16"]}', 'not "16"'),
        ('{"speed": true}', "speed must be a number"),
        ('{"speed": 1, "speed": 2}', "the key 'speed' appears twice"),
        ('{"ios": 17.5}', "in quotes"),
        ('{"repeat": 2}', "repeat has no effect without frameTimesMs"),
        ('{"problem": "no-tunnel"}', 'needs an ios from "17.0" to "17.3"'),
        ('{"janks": [{"fromS": 2, "toS": 1, "everyS": 1, "ms": 90}]}', "janks[0].toS must come after"),
        ('{"events": [{"atS": 1}]}', "events[0] needs the key do"),
        ('{"events": [{"atS": 1, "do": "melt"}]}', "events[0].do must be one of unplug"),
        ('{"limits": {"stal": 1}}', "Did you mean stall?"),
        (CLEAN.encode("gbk"), "save the scenario as UTF-8"),
        pytest.param("[" * 100_000, "nesting too deep", id="deep"),
        pytest.param('{"speed": ' + "9" * 5000 + "}", "a number is too long", id="long"),
        pytest.param(" " * (scenarios.MAX_FILE_BYTES + 1), "up to 16 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    with pytest.raises(HostError) as raised:
        load(tmp_path, content)
    assert message in str(raised.value)
    assert "mine.json" in str(raised.value)


def test_names_only_never_reads_a_file(tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    for name in (str(tmp_path / "mine.json"), "../scenarios/smooth", "", "a\0b"):
        with pytest.raises(HostError, match="there is no scenario named"):
            load_scenario(name, files=False)


@pytest.mark.parametrize("name", ["smoth", ".", "a\0b", "x" * 5000, "~nobody-here/x.json"], ids=range(5))
def test_what_is_neither_a_name_nor_a_file_is_refused(name):
    with pytest.raises(HostError):
        load_scenario(name)


def test_the_demo_janks_only_in_its_stretch():
    ends = itertools.pairwise(itertools.accumulate(frame_gaps(load_scenario("demo"))))
    seconds = [(a / TICKS_PER_SECOND, b / TICKS_PER_SECOND) for a, b in itertools.islice(ends, 7000)]
    janks = [start for start, end in seconds if end - start > 0.084]
    assert all(15 <= start % 60 < 25 for start in janks)
    assert {start // 60 for start in janks} == {0, 1}


def test_any_mutation_is_either_playable_or_refused():
    chance = random.Random(7)
    odd = [
        None,
        True,
        -1,
        0,
        0.5,
        3,
        1e308,
        10**30,
        float("inf"),
        "",
        "17.5",
        "\ud800",
        [],
        [[]],
        {},
        {"": 0},
    ]
    documents = [load_scenario(name).document for name in scenario_names()]
    accepted = 0
    for _ in range(3000):
        document = copy.deepcopy({**chance.choice(documents), **chance.choice(documents)})
        node = document
        key = chance.choice(list(node))
        while isinstance(node[key], dict | list) and node[key] and chance.random() < 0.8:
            node = node[key]
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = chance.choice(odd)
        try:
            scenario = parse_scenario(json.loads(json.dumps(document)))
        except HostError as error:
            str(error).encode()
            continue
        accepted += 1
        protocol.encode([protocol.Simulate(scenario.document)])
        assert all(gap > 0 for gap in itertools.islice(frame_gaps(scenario), 50))
    assert 100 < accepted < 2900
