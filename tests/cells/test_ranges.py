import math
import random
import threading

import pytest

TRAP = "onEnterTrap", "onLeaveTrap"


@pytest.mark.parametrize("spread", [3, 200, 1e7])
def test_range_queries_match_a_scan(scene, spread):
    rng = random.Random(spread)

    def coordinate():
        return round(rng.uniform(-spread, spread))

    entities = [scene.room]
    entities += [scene.spawn(coordinate(), coordinate(), rng.choice(["Mob", "Rock"])) for _ in range(200)]
    for _ in range(200):
        rng.choice(entities).position = (coordinate(), coordinate(), coordinate())
        x, z, radius = coordinate(), coordinate(), rng.choice([0, 1, 16, abs(coordinate()) // 2, math.inf])
        kind = rng.choice([None, "Rock", "Unknown"])
        assert sorted(e.id for e in scene.room.entitiesInRange(radius, kind, (x, 0, z))) == [
            e.id
            for e in entities
            if max(abs(e.position.x - x), abs(e.position.z - z)) <= radius and kind in (None, e.className)
        ]


def test_spaces_do_not_see_each_other(scene):
    other = scene.new_room()
    scene.room.addProximity(10, 0, 0)
    stranger = scene.spawn(room=other)
    assert scene.heard(*TRAP) == []
    assert stranger.entitiesInRange(10) == [other, stranger]


def test_height_counts_when_the_project_asks(stage):
    scene = stage(**{"cellapp/coordinate_system/rangemgr_y": "true"})
    room, bird = scene.room, scene.spawn(y=6)
    assert room.addProximity(10, 0, 0) == 0
    room.addProximity(10, 5, 0)
    assert room.entitiesInRange(5) == [room]
    bird.position.y = 5
    assert room.entitiesInRange(5) == [room, bird]
    room.position.y = -1
    room.position.y = 1
    bird.position.y = 7
    assert [call[1] for call in scene.heard(*TRAP)] == [*TRAP, *TRAP]


def test_init_finds_only_itself(scene):
    found = []
    scene.recorder.Recorder.reactions = {"__init__": lambda e: found.extend(e.entitiesInRange(50))}
    assert found == [scene.spawn()]


def test_a_move_inside_a_trap_callback_is_heard_after_it(scene):
    order = []

    def repel(room, entity, *details):
        entity.position = (50, 0, 0)
        order.append("repelled")

    scene.room.reactions = {"onEnterTrap": repel, "onLeaveTrap": lambda *_: order.append("left")}
    scene.room.addProximity(5, 0, 0)
    scene.spawn(20).position = (1, 0, 0)
    assert order == ["repelled", "left"]


def test_endless_trap_callbacks_do_not_hold_the_tick(scene):
    scene.room.reactions = {
        "onEnterTrap": lambda room, entity, *_: setattr(entity, "position", (50, 0, 0)),
        "onLeaveTrap": lambda room, entity, *_: setattr(entity, "position", (0, 0, 0)),
    }
    trap = scene.room.addProximity(5, 0, 0)
    scene.spawn()
    scene.tick()
    assert "set each other off" in scene.errors()[0]
    scene.room.cancelController(trap)
    scene.tick(2)
    assert scene.cellapp.due == math.inf


def test_components_hear_their_owners_traps(scene):
    knight = scene.spawn(kind="Knight")
    trap = knight.addProximity(2.5, 1, 7)
    assert scene.heard(*TRAP) == [
        (who, "onEnterTrap", scene.room, 2.5, 1, trap, 7) for who in (knight, knight.gear)
    ]


@pytest.mark.parametrize("bad", [(1, 2), "abc", None, (math.nan, 0, 0), (0, 0, math.inf), (1e300, 0, 0)])
def test_a_bad_position_fails_and_moves_nothing(scene, bad):
    mob = scene.spawn(3, 4)
    with pytest.raises(SystemError, match=r"Mob\.position"):
        mob.position = bad
    with pytest.raises(SystemError, match="destination"):
        mob.moveToPoint(bad, 1, 0, None, True, False)
    with pytest.raises(SystemError):
        mob.position.x = math.nan
    assert tuple(mob.position) == (3, 0, 4)
    assert mob.entitiesInRange(0) == [mob]


def test_wrong_arguments_log_and_return_none(scene):
    assert scene.room.addProximity(5) is None
    assert scene.room.addProximity("5", 0, 0) is None
    count, kind = scene.errors()
    assert "addProximity takes (rangeXZ, rangeY, userArg)" in count
    assert "test_ranges.py" in kind and "rangeXZ" in kind


def test_other_threads_are_refused(scene):
    mob, refused = scene.spawn(), []

    def meddle():
        for action in (
            lambda: setattr(mob, "position", (1, 1, 1)),
            lambda: setattr(mob.position, "x", 1),
            lambda: mob.entitiesInRange(1),
            mob.destroy,
        ):
            try:
                action()
            except RuntimeError:
                refused.append(action)

    thread = threading.Thread(target=meddle)
    thread.start()
    thread.join()
    assert (len(refused), tuple(mob.position), mob.isDestroyed) == (4, (0, 0, 0), False)
