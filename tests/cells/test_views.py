import pytest

NOWHERE = (0.0, 0.0, 0.0)


def test_a_new_client_hears_of_itself_its_space_and_its_view(scene):
    values = {"hp": 1, "gold": 2, "mask": 3, "secret": 4}
    mob, player = scene.spawn(10, **values), scene.based(**values)
    scene.spawn(5, kind="Rock")
    scene.spawn(81)
    scene.heard()
    client = scene.connect(player)
    scene.tick()
    assert client.take() == [
        ("ENTER_WORLD", player.id, "Mob", {"hp": 1, "gold": 2}, NOWHERE, NOWHERE, False),
        ("ENTER_SPACE", player.id, player.spaceID, {}),
        ("ENTER_WORLD", mob.id, "Mob", {"hp": 1, "mask": 3}, (10, 0, 0), NOWHERE, False),
    ]
    assert scene.heard() == [
        (mob, "onWitnessed", True),
        (player, "onEnteredView", mob),
        (player, "onGetWitness"),
    ]
    assert (player.entitiesInView(), mob.getWitnesses()) == ([mob], (player,))
    assert (player.hasWitness, player.controlledBy.id) == (True, player.id)


def test_a_cell_made_with_a_client_can_call_it_from_init(scene):
    scene.recorder.Recorder.reactions = {"__init__": lambda entity: entity.client.say("early")}
    base = scene.new_base("Mob")
    state = {"position": NOWHERE, "direction": NOWHERE}
    scene.host.components["baseapp"].send(
        "cellapp", "cell.create", "Mob", base.id, scene.room.id, state, True
    )
    scene.deliver()
    client = scene.connect(scene.cell.entities[base.id])
    assert [event[0] for event in client.take()] == ["ENTER_WORLD", "CALL", "ENTER_SPACE"]
    assert len(scene.heard("onGetWitness")) == 1


def test_entities_enter_at_the_radius_and_leave_past_the_hysteresis(scene):
    mob = scene.spawn(100)
    player, client = scene.player()
    for x, expected in [(81, []), (80, ["ENTER_WORLD"]), (85, ["MOVES"]), (85.5, ["LEAVE_WORLD"]), (84, [])]:
        mob.position.x = x
        scene.tick()
        assert [event[0] for event in client.take()] == expected
    assert player.setViewRadius(90, 1) == 1
    assert (player.entitiesInView(), player.getViewRadius(), player.getViewHystArea()) == ([mob], 90, 1)
    player.setViewRadius(0, 0)
    assert not mob.isWitnessed
    assert mob.setViewRadius(1, 1) == -1


def test_losing_the_last_watcher_is_told_after_the_timeout(scene):
    mob = scene.spawn()
    player, _ = scene.player()
    player.position.x = 500
    scene.tick(100)
    player.position.x = 0
    player.position.x = 500
    scene.tick(149)
    assert scene.heard("onWitnessed") == [(mob, "onWitnessed", True)]
    scene.tick(2)
    assert scene.heard("onWitnessed") == [(mob, "onWitnessed", False)]


@pytest.mark.parametrize("part", ["", "gear"])
def test_properties_and_calls_reach_only_their_audience(scene, part):
    (_, far), (watcher, near), (knight, own) = scene.player(500), scene.player(), scene.player(kind="Knight")
    holder = knight.gear if part else knight
    holder.hp = holder.gold = holder.mask = holder.secret = 1
    holder.client.say("own")
    holder.otherClients.say("others")
    holder.allClients.say("all")
    seen = watcher.clientEntity(knight.id)
    (seen.gear if part else seen).say("aside")
    scene.tick()

    def told(*what):
        return [
            ("PROPERTY", knight.id, part, each, 1)
            if hasattr(holder, each)
            else ("CALL", knight.id, part, "say", [each])
            for each in what
        ]

    assert own.take() == told("hp", "gold", "own", "all")
    assert near.take() == told("hp", "mask", "others", "all", "aside")
    assert far.take() == []
    with pytest.raises(SystemError, match="does not see"):
        watcher.clientEntity(far.player.id).say("too far")


def test_a_call_through_the_cell_reaches_the_client(scene):
    player, client = scene.player()
    scene.base_of(player).cell.client.say("hop")
    scene.deliver()
    assert client.take() == [("CALL", player.id, "", "say", ["hop"])]


def test_one_message_a_tick_carries_every_view(scene):
    mobs = [scene.spawn() for _ in range(5)]
    clients = [scene.player()[1] for _ in range(4)]
    scene.messages = 0
    for mob in mobs:
        mob.position.x = 1
        mob.position.x = mob.hp = 2
    scene.tick()
    assert scene.messages == 1
    assert [len(client.take()) for client in clients] == [10] * 4


def test_clients_reach_only_exposed_methods(scene):
    mob = scene.spawn()
    player, client = scene.player()
    client.call(mob, "poke", 3)
    client.call(mob, "private")
    client.call(mob, "destroy")
    assert scene.heard() == [(mob, "poke", player.id, 3)]
    assert len(scene.errors()) == 2


def test_a_client_moves_its_player_within_the_top_speed(scene):
    (player, client), (other, onlooker) = scene.player(), scene.player()
    player.topSpeed = 20
    client.move(player, (2, 0, 0))
    client.move(other, (1, 0, 0))
    client.move(player, (3, 0, 0), space_id=99)
    client.move(player, (float("nan"), 0, 0))
    client.move(player, (4.5, 0, 0))
    scene.tick()
    assert (player.position.x, player.isOnGround, other.position.x) == (2, True, 0)
    assert client.take() == [("PLACE", player.id, (2, 0, 0), None)]
    assert onlooker.take() == [("MOVES", player.id, (2, 0, 0))]


def test_a_move_that_crossed_a_teleport_does_not_undo_it(scene):
    player, client = scene.player()
    player.position = (50, 0, 0)
    client.move(player, (1, 0, 0))
    assert player.position.x == 50
    scene.tick()
    client.move(player, (51, 0, 0))
    assert player.position.x == 51


def test_control_passes_to_a_watcher_and_ends_with_its_view(scene):
    horse = scene.spawn()
    rider, client = scene.player()
    horse.controlledBy = rider.base
    client.move(horse, (3, 0, 0))
    scene.tick()
    assert (client.take(), horse.position.x) == ([("CONTROL", horse.id, True)], 3)
    rider.position.x = 500
    assert scene.heard("onLoseControlledBy") == [(horse, "onLoseControlledBy", rider.id)]
    horse.controlledBy = rider.base
    assert horse.controlledBy is None
    assert "does not have it in view" in scene.errors()[0]


def test_a_new_driver_knows_where_the_entity_is(scene):
    horse = scene.spawn()
    rider, client = scene.player()
    horse.position.x = 7
    horse.controlledBy = rider.base
    scene.tick()
    assert client.positions[horse.id] == (7, 0, 0)


def test_the_server_can_take_control_of_a_player(scene):
    player, client = scene.player()
    player.controlledBy = None
    client.move(player, (3, 0, 0))
    player.moveToPoint((0.5, 0, 0), 10, 0, None, False, False)
    scene.tick()
    assert client.take() == [("CONTROL", player.id, False), ("PLACE", player.id, (0.5, 0, 0), None)]


def test_a_new_client_replaces_the_old_one(scene):
    mob = scene.spawn()
    player, old = scene.player()
    new = scene.connect(player)
    old.call(mob, "poke", 1)
    scene.tick()
    assert (set(new.positions), old.take()) == ({player.id, mob.id}, [])
    new.take()
    scene.send("cell.lose_witness", player.id)
    assert new.take() == [("LEAVE_WORLD", player.id)]
    assert [call[1] for call in scene.heard()] == ["onGetWitness", "onLoseWitness"]
    assert (player.client, player.hasWitness, mob.isWitnessed) == (None, False, False)


def test_update_callbacks_surround_each_tick_of_a_witness(scene):
    player, order = scene.based(), []
    player.onUpdateBegin, player.onUpdateEnd = lambda: order.append("begin"), lambda: order.append("end")
    scene.tick()
    scene.connect(player)
    scene.tick(2)
    scene.send("cell.lose_witness", player.id)
    scene.tick()
    assert order == ["begin", "end"] * 2


@pytest.mark.parametrize(
    ("settings", "radius"),
    [
        ({}, 507),
        ({"coordinate_system/entity_posdir_updates/type": "0"}, 600),
        ({"coordinate_system/enable": "false"}, 0),
    ],
)
def test_settings_limit_the_view(stage, settings, radius):
    scene = stage(**{f"cellapp/{key}": value for key, value in settings.items()})
    mob, (player, _) = scene.spawn(550), scene.player()
    player.setViewRadius(600, 5)
    assert (player.getViewRadius(), mob.isWitnessed) == (radius, radius > 550)
