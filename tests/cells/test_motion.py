import math
import random

import pytest

from engine_host.cells.steps import step_towards, turn_towards


def test_walks_end_at_the_distance_asked_and_never_overstep():
    rng = random.Random(1)
    for _ in range(200):
        here, goal = ([rng.uniform(-50, 50) for _ in "xyz"] for _ in "ab")
        stride, distance = rng.uniform(0.5, 9), rng.choice([0, 3])
        length, steps, arrived = math.dist(here, goal), 0, False
        while not arrived:
            before, steps = here, steps + 1
            here, _, arrived = step_towards(here, goal, stride, distance, True)
            assert math.dist(before, here) <= stride + 1e-4
        assert steps == max(length - distance, 0) // stride + 1
        assert math.dist(here, goal) == pytest.approx(min(distance, length), abs=1e-4)


@pytest.mark.parametrize(
    ("yaw", "goal", "steps"), [(0, 1, [0.5, 1, 1]), (3, -3, [-3]), (-2.9, 2.7, [math.tau - 3.4, 2.7])]
)
def test_turns_go_the_shorter_way(yaw, goal, steps):
    for index, expected in enumerate(steps, 1):
        yaw, finished = turn_towards(yaw, goal, 0.5)
        assert (yaw, finished) == (pytest.approx(expected), index == len(steps))


def test_a_move_started_in_a_move_callback_steps_in_that_tick(scene):
    mob = scene.spawn()
    mob.reactions = {"onMoveOver": lambda *_: mob.moveToPoint((0.5, 0, 9), 10, 0, "on", True, False)}
    mob.moveToPoint((0.5, 0, 0), 10, 0, "first", True, False)
    scene.tick()
    assert tuple(mob.position) == (0.5, 0, 1)


def test_moves_that_start_each_other_for_ever_do_not_hold_the_tick(scene):
    mob = scene.spawn()
    mob.reactions = {"onMoveOver": lambda *_: mob.moveToPoint(mob.position, 1, 0, None, True, False)}
    mob.reactions["onMoveOver"]()
    scene.tick(2)
    assert len(scene.heard("onMoveOver")) == 200


@pytest.mark.parametrize("action", ["destroy", "cancel"])
def test_ending_a_move_on_its_last_step_skips_on_move_over(scene, action):
    mob = scene.spawn()
    ends = {"destroy": mob.destroy, "cancel": lambda: mob.cancelController("Movement")}
    mob.reactions = {"onMove": lambda *_: ends[action]()}
    mob.moveToPoint((0.5, 0, 0), 10, 0, None, True, False)
    scene.tick(2)
    assert [call[1] for call in scene.heard("onMove", "onMoveOver")] == ["onMove"]


def test_chasing_with_an_offset_and_accelerating(scene):
    mob, prey = scene.spawn(), scene.spawn(10)
    assert mob.accelerate("Movement", 5) == 0
    mob.moveToEntity(prey.id, 10, 0, None, True, False, (2, 0, 0))
    assert mob.accelerate("Movement", 30) == 40
    scene.tick()
    assert mob.position.x == 4
    scene.tick(5)
    assert (mob.position.x, len(scene.heard("onMoveOver"))) == (12, 1)


def test_a_very_slow_walk_arrives(scene):
    mob = scene.spawn()
    mob.moveToPoint((0.001, 0, 0), 0.001, 0, None, False, False)
    scene.tick(12)
    assert len(scene.heard("onMoveOver")) == 1


def test_without_a_navmesh_nothing_is_found_and_the_log_says_so_once(scene):
    mob, origin = scene.spawn(), (0, 0, 0)
    assert mob.canNavigate() is False
    assert mob.navigate((5, 0, 5), 1, 0, 1, 100, True, 0, None) == 0
    assert mob.getRandomPoints(origin, 30, 1, 0) == mob.navigatePathPoints(origin, 10, 0) == []
    assert scene.cell.raycast(mob.spaceID, origin, origin) is None
    assert scene.cell.raycast(mob.spaceID, 0, origin, origin) is None
    assert scene.host.log_text().count("navmesh files are not read") == 1


def test_a_still_world_has_no_work_for_the_tick(scene):
    scene.player()
    for n in range(50):
        mob = scene.spawn(n)
        mob.addProximity(5, 0, 0)
        mob.moveToPoint((n, 0, 2), 10, 0, None, True, False)
    scene.tick(5)
    assert scene.cellapp.due == math.inf
