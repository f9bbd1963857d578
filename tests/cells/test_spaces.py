import gc
import weakref

import pytest
from docs import example

AHEAD = (0.0, 0.0, 1.0)


def names(calls, who):
    return [call[1] for call in calls if call[0] is who]


def test_order_of_callbacks_through_a_life(scene):
    local, based = scene.spawn(), scene.based()
    local.destroy()
    scene.base_of(based).destroyCellEntity()
    scene.deliver()
    calls = scene.heard()
    assert names(calls, local) == ["__init__", "onEnterSpace", "onDestroy", "onLeaveSpace"]
    assert names(calls, based) == ["onEnterSpace", "__init__", "onDestroy", "onLeaveSpace"]
    assert local.spaceID == 0
    with pytest.raises(SystemError, match="destroyed"):
        local.destroy()


def test_the_base_gets_the_last_state_back(scene):
    knight = scene.based(kind="Knight", hp=5, gear={"hp": 6})
    assert (knight.hp, knight.gear.hp) == (5, 6)
    knight.position, knight.direction, knight.gear.hp = (1, 2, 3), AHEAD, 7
    knight.reactions = {"onDestroy": lambda _: setattr(knight, "hp", 9)}
    knight.destroy()
    scene.deliver()
    data = scene.base_of(knight).cellData
    assert (data["hp"], data["gear"]["hp"]) == (9, 7)
    assert (tuple(data["position"]), tuple(data["direction"])) == ((1, 2, 3), AHEAD)


@pytest.mark.parametrize("callback", ["onEnterSpace", "__init__"])
def test_a_cell_destroyed_as_it_is_made_is_got_and_then_lost(scene, callback):
    scene.recorder.Recorder.reactions = {callback: lambda entity: entity.destroy()}
    base, order = scene.new_base("Room"), []
    base.onGetCell, base.onLoseCell = lambda: order.append("got"), lambda: order.append("lost")
    base.createCellEntityInNewSpace(None)
    scene.deliver()
    assert (order, base.cell, len(scene.cell.entities)) == (["got", "lost"], None, 1)


def test_a_cell_cannot_join_one_that_is_gone(scene):
    host_cell, base, failures = scene.base_of(scene.room).cell, scene.new_base("Mob"), []
    base.onCreateCellFailure = lambda: failures.append(base.cell)
    scene.room.destroy()
    base.createCellEntity(host_cell)
    scene.deliver()
    assert failures == [None]


def test_destroying_a_space_warns_everyone_first(scene):
    mob, space_id = scene.spawn(), scene.room.spaceID
    assert scene.cell.spaces() == {space_id: scene.room}
    assert scene.cell.entitiesForSpace(space_id) == {scene.room.id: scene.room, mob.id: mob}
    scene.cell.setSpaceData(space_id, "weather", "rain")
    scene.room.reactions = {"onDestroy": lambda room: room.destroySpace()}
    mob.destroySpace()
    assert [call[1] for call in scene.heard("onSpaceGone", "onDestroy")] == 2 * ["onSpaceGone"] + 2 * [
        "onDestroy"
    ]
    with pytest.raises(SystemError, match="destroyed"):
        scene.cell.createEntity("Mob", space_id, AHEAD, AHEAD)
    assert scene.cell.getSpaceData(space_id, "weather") == "rain"
    scene.tick(31)
    with pytest.raises(SystemError, match="no space"):
        scene.cell.getSpaceData(space_id, "weather")


def test_space_data_and_geometry(scene):
    cell, space_id = scene.cell, scene.room.spaceID
    _, client = scene.player()
    cell.addSpaceGeometryMapping(space_id, None, "spaces/cave")
    cell.setSpaceData(space_id, "k", "v")
    cell.setSpaceData(space_id, "k", "v")
    cell.delSpaceData(space_id, "k")
    scene.deliver()
    changes = [(space_id, "_mapping", "spaces/cave"), (space_id, "k", "v"), (space_id, "k", None)]
    assert [call[1:] for call in scene.heard()] == [
        *[("onSpaceData", *change) for change in changes],
        ("onSpaceGeometryLoaded", space_id, "spaces/cave"),
        ("onAllSpaceGeometryLoaded", space_id, 1, "spaces/cave"),
    ]
    assert client.take() == [("SPACE_DATA", *change) for change in changes]
    assert cell.getSpaceGeometryMapping(space_id) == "spaces/cave"
    for function, *args in (
        (cell.setSpaceData, "_Mapping", "x"),
        (cell.setSpaceData, "k", 1),
        (cell.delSpaceData, "_mapping"),
        (cell.getSpaceData, "k"),
    ):
        with pytest.raises(SystemError):
            function(space_id, *args)


def test_teleport_in_a_space_leaves_and_enters_each_trap(scene):
    mob = scene.spawn()
    scene.room.addProximity(5, 0, 0)
    mob.addProximity(5, 0, 0)
    scene.heard()
    mob.teleport(None, (1, 0, 0), AHEAD)
    calls = scene.heard()
    assert names(calls, scene.room) == ["onLeaveTrap", "onEnterTrap"]
    assert names(calls, mob) == ["onEnterTrap", "onTeleportSuccess"]
    assert (tuple(mob.position), tuple(mob.direction)) == ((1, 0, 0), AHEAD)


def test_teleport_between_spaces(scene):
    cave, neighbour = scene.new_room(), scene.spawn()
    bat = scene.spawn(room=cave)
    player, client = scene.player()
    player.teleport(cave.base, (2, 0, 0), AHEAD)
    scene.tick()
    assert names(scene.heard(), player) == [
        "onLeaveSpace",
        "onEnterSpace",
        "onEnteredView",
        "onTeleportSuccess",
    ]
    assert [event[:2] for event in client.take()] == [
        ("LEAVE_SPACE", player.id),
        ("PLACE", player.id),
        ("ENTER_SPACE", player.id),
        ("ENTER_WORLD", bat.id),
    ]
    assert (player.spaceID, neighbour.isWitnessed) == (cave.spaceID, False)


def test_the_last_to_leave_ends_the_space(scene):
    cave = scene.new_room()
    left = cave.spaceID
    cave.teleport(scene.room, AHEAD, AHEAD)
    with pytest.raises(SystemError, match="destroyed"):
        scene.cell.createEntity("Mob", left, AHEAD, AHEAD)


def test_teleport_fails_without_a_destination(scene):
    mob, gone = scene.spawn(), scene.spawn()
    gone.destroy()
    for near in (gone, "there"):
        mob.teleport(near, (9, 9, 9), AHEAD)
    assert len(scene.heard("onTeleportFailure")) == 2
    assert tuple(mob.position) == (0, 0, 0)


def test_a_traveller_whose_destination_ends_goes_with_it(scene):
    mob, cave = scene.spawn(), scene.new_room()
    mob.reactions = {"onLeaveSpace": lambda _: cave.destroySpace()}
    scene.heard()
    mob.teleport(cave, AHEAD, AHEAD)
    assert names(scene.heard(), mob) == ["onLeaveSpace", "onSpaceGone", "onDestroy"]


def test_nothing_keeps_a_destroyed_entity(scene):
    scene.player()
    player, client = scene.player()
    player.addProximity(5, 0, 0)
    player.moveToPoint((99, 0, 0), 1, 0, None, True, False)
    scene.tick()
    player.destroy()
    scene.tick()
    scene.heard()
    remains = weakref.ref(player)
    del player, client.player
    gc.collect()
    assert remains() is None


def test_shutdown_destroys_every_cell_before_its_base(scene):
    based = [scene.based() for _ in range(3)]
    cells = based + [scene.spawn() for _ in range(300)]
    lost = []
    for entity in based:
        scene.base_of(entity).onLoseCell = lambda: lost.append(True)
    scene.host.stop()
    assert all(entity.isDestroyed for entity in cells)
    assert (len(lost), scene.errors()) == (3, [])
    assert scene.heard("onDestroy")[-1][0] is scene.room


def test_the_manuals_guard_catches_an_intruder(stage):
    scene = stage(
        {
            "scripts/entities.xml": "<root><Room/><Mob/><Guard/></root>",
            "scripts/entity_defs/Guard.def": "<root><Properties/></root>",
            "scripts/cell/Guard.py": example("cells.md", "# scripts/cell/Guard.py"),
        }
    )
    guard, near, far = scene.spawn(kind="Guard"), scene.spawn(8), scene.spawn(30)
    scene.tick(20)
    assert (near.isDestroyed, far.isDestroyed, guard.position.x) == (True, False, 7)


def test_a_cell_can_ask_to_be_saved(scene):
    mob, saved = scene.based(), []
    base = scene.base_of(mob)
    mob.reactions = {"onWriteToDB": lambda _: setattr(mob, "hp", 3)}
    base.onWriteToDB = lambda cell_data: saved.append(cell_data["hp"])
    mob.writeToDB()
    assert scene.host.run_until(lambda: base.databaseID > 0, 60)
    assert saved == [3]
    scene.spawn().writeToDB()
    assert "has no base" in scene.errors()[0]
