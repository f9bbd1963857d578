import gc
import random
import weakref
from pathlib import Path

import pytest
from entity_projects import base, errors, fixed_dict
from lobbies import LOBBY, REGISTRATION, cell_of, embody, proxy_of, sql, told

from engine_host.testing.client import login

MEADOW = Path(__file__).parents[1] / "support" / "meadow"
TOTAL = "bots/defaultAddBots/totalCount"

BOTS = {
    "scripts/bots/kbemain.py": """
        def onInit(isReload): print("@ onInit", isReload)
        def onFinish(): print("@ onFinish")
    """,
    "scripts/bots/Account.py": """
        import KBEngine
        from telling import telling

        class Account(KBEngine.Entity, telling("set_gold", "onTimer")):
            def __init__(self):
                print("@ Account __init__", self.gold, self.clientapp.player() is self)

            def pong(self, number):
                print("@ pong", number)
    """,
    "scripts/bots/Avatar.py": """
        import KBEngine
        from telling import telling

        CALLBACKS = '''onEnterWorld onLeaveWorld onEnterSpace onLeaveSpace onBecomeNonPlayer onControlled
            onMove onMoveOver set_level set_health'''

        class Avatar(KBEngine.Entity, telling(*CALLBACKS.split())):
            def pong(self, number):
                pass

        class PlayerAvatar(Avatar):
            def onBecomePlayer(self):
                print("@ PlayerAvatar onBecomePlayer")
    """,
}


def module(host):
    return host.components["bots"].KBEngine


@pytest.fixture
def host(boot):
    host = boot({**LOBBY, **BOTS}, settings={REGISTRATION: "true", TOTAL: "1"})
    host.run_for(1)
    return host


@pytest.fixture
def bot(host):
    return module(host).bots[1]


@pytest.fixture
def player(host, bot):
    embody(host, proxy_of(host, bot.player()))
    told(host)
    return bot.player()


def test_a_bot_logs_in_plays_and_finishes(host, bot):
    assert told(host, "bots") == ["onInit 0", "Account __init__ 5 True", "Account set_gold 5"]
    proxy = proxy_of(host, bot.player())
    assert (proxy.getClientType(), proxy.getClientDatas()) == (6, (b"bots", b"bots"))
    proxy.gold = 9
    bot.player().base.ping(1)
    bot.player().addTimer(1, 0, 4)
    host.run_for(1)
    assert told(host) == ["Account set_gold 5", "pong 2", "Account onTimer 1 4"]
    host.stop()
    assert "@ onFinish" in host.log_text() and not errors(host)


def test_the_players_way_into_the_world_and_out(host, bot):
    account = bot.player()
    told(host)
    avatar = embody(host, proxy_of(host, account))
    assert told(host, "bots") == [
        "Avatar set_level 1",
        "PlayerAvatar onBecomePlayer",
        "Avatar onEnterWorld",
        "Avatar set_health 3",
        "Avatar onEnterSpace",
    ]
    player = bot.player()
    assert account.isDestroyed and player.isPlayer() and bot.entities.keys() == [avatar.id]
    host.components["cellapp"].KBEngine.setSpaceData(player.spaceID, "sky", "blue")
    host.run_for(0.2)
    assert bot.getSpaceData("sky") == "blue"
    avatar.destroyCellEntity()
    assert told(host, "bots")[-2:] == ["Avatar onBecomeNonPlayer", "Avatar onLeaveWorld"]
    assert (type(player).__name__, player.cell, player.spaceID) == ("Avatar", None, 0)


def test_a_walk_moves_the_cell_and_shows_in_other_views(host, player):
    watcher = login(host, "ann")
    embody(host, proxy_of(host, watcher), proxy_of(host, player))
    told(host)
    walk = player.moveToPoint((2.5, 9, 0), 10.0, 0.0, "tag", True, False)
    host.run_for(1)
    assert told(host) == [*[f"Avatar onMove {walk} tag"] * 3, f"Avatar onMoveOver {walk} tag"]
    assert cell_of(host, player).position.tuple() == watcher.entities[player.id].position == (2.5, 0, 0)
    assert watcher.entities[player.id].direction[2] == pytest.approx(1.5708, abs=1e-4)
    player.moveToPoint((50, 0, 0), 10.0, 0.0, None, True, False)
    player.cancelController("Movement")
    player.position.z = 4
    host.run_for(1)
    assert cell_of(host, player).position.tuple() == (2.5, 0, 4)


def test_others_come_move_and_go(host, bot, player):
    ann = login(host, "ann")
    embody(host, proxy_of(host, ann), proxy_of(host, player))
    assert told(host, "bots") == ["Avatar onEnterWorld", "Avatar set_health 3"]
    other = bot.entities[ann.id]
    position = other.position
    ann.move_to((7, 0, 7))
    host.run_for(0.2)
    assert (position.x, other.base, other.isPlayer()) == (7, None, False)
    ann.move_to((700, 0, 7))
    host.run_for(0.2)
    assert told(host, "bots") == ["Avatar onLeaveWorld"] and other.isDestroyed and ann.id not in bot.entities


def test_a_player_that_the_server_controls_cannot_move_itself(host, player):
    cell_of(host, player).controlledBy = None
    host.run_for(0.2)
    assert told(host, "bots") == ["Avatar onControlled True"]
    player.position = (5, 0, 5)
    host.run_for(0.2)
    assert cell_of(host, player).position.tuple() == (0, 0, 0)


def test_callbacks_fire_once_and_a_stale_id_cancels_nothing(host):
    engine, fired = module(host), []
    first = engine.callback(0.5, lambda: fired.append("first"))
    engine.cancelCallback(engine.callback(0.5, lambda: fired.append("cancelled")))
    host.run_for(1)
    engine.callback(0.5, lambda: fired.append("second"))
    engine.cancelCallback(first)
    host.run_for(5)
    assert fired == ["first", "second"]


def test_add_bots_ramps_up(host):
    module(host).addBots(5, 2, 1.0)
    counts = []
    for _ in range(4):
        host.run_for(1)
        counts.append(len(module(host).bots))
    assert counts == [3, 5, 6, 6] and len(base(host).entities) == 6
    with pytest.raises(SystemError, match="addBots takes"):
        module(host).addBots(1, 2)


def test_a_bot_comes_back_after_its_own_disconnect_and_is_replaced_after_a_kick(host, bot):
    proxy, gone = proxy_of(host, bot.player()), weakref.ref(bot.player())
    bot.disconnect(5)
    host.run_for(4)
    gc.collect()
    assert not proxy.hasClient and gone() is None
    host.run_for(2)
    assert bot.player().id == proxy.id
    proxy.destroy()
    host.run_for(1)
    assert module(host).bots.keys() == [2] and module(host).bots[2].player()


def test_bots_that_cannot_log_in_say_so_once(boot):
    host = boot({**LOBBY, **BOTS})
    host.run_for(600)
    assert host.log_text().count("cannot log in: SERVER_ERR_NOT_FOUND_ACCOUNT") == 1


def test_stale_bot_scripts_do_not_keep_the_server_down(boot):
    stale = BOTS["scripts/bots/Avatar.py"].replace("def pong", "def renamed")
    host = boot({**LOBBY, **BOTS, "scripts/bots/Avatar.py": stale})
    assert login(host, "ann").gold == 5
    [error] = errors(host)
    assert "no bots are started" in error and "Avatar.pong is declared here" in error


def test_bots_play_the_meadow_and_what_they_earn_is_saved(boot, tmp_path):
    random.seed(1)
    host = boot(MEADOW, data=tmp_path / "kept")
    host.run_for(70)
    counts = host.components["bots"].scripts.import_module("tally").counts
    assert counts["logins"] >= 30 and all(counts[what] for what in ("steps", "gold", "saves", "heard"))
    assert len(base(host).entities) <= 21
    host.stop()
    assert not errors(host) and " WARNING " not in host.log_text().replace("WARNING [host]", "")

    host = boot(MEADOW, data=tmp_path / "kept", settings={TOTAL: "0"})
    gold = 0
    for (name,) in sql(host, "SELECT accountName FROM kbe_accountinfos"):
        client = login(host, name.decode())
        client.base.play()
        assert host.run_until(lambda: client.cell, 5)  # noqa: B023
        assert client.name == name.decode() and client.space_data["weather"] == "fair"
        gold += client.purse.gold
    assert gold == counts["gold"]


@pytest.mark.parametrize(
    "callback",
    [
        "set_level",
        "onEnterWorld",
        "set_health",
        "onEnterSpace",
        "onMove",
        "onBecomeNonPlayer",
        "onLeaveWorld",
    ],
)
def test_a_bot_may_disconnect_in_any_callback(host, bot, callback):
    def leave(entity, *_):
        print("@ leaves")
        entity.clientapp.disconnect(100)

    setattr(host.components["bots"].scripts.import_module("Avatar").Avatar, callback, leave)
    first = embody(host, proxy_of(host, login(host, "ann")))
    avatar = embody(host, proxy_of(host, bot.player()), first)
    if bot.player():
        bot.player().moveToPoint((1, 0, 0), 1.0, 0.0, None, True, False)
    host.run_for(0.5)
    avatar.destroyCellEntity()
    host.run_for(0.5)
    assert told(host, "bots")[-1] == "leaves"
    assert not (bot.player() or bot.entities or avatar.hasClient or errors(host))


def test_bots_see_a_fixed_dict_without_its_class(boot):
    files = {
        "scripts/entity_defs/types.xml": "<root>{}</root>".format(
            fixed_dict("BOX", "<implementedBy>boxes.Boxes</implementedBy>", size="INT8")
        ),
        "scripts/entity_defs/Account.def": LOBBY["scripts/entity_defs/Account.def"].replace(
            "ARRAY<of>INT8</of>", "BOX"
        ),
        "scripts/user_type/boxes.py": """
            class Boxes:
                def createObjFromDict(self, values): return [values["size"]]
                def getDictFromObj(self, box): return {"size": box[0]}
                def isSameType(self, box): return isinstance(box, list)
        """,
    }
    host = boot({**LOBBY, **BOTS, **files}, settings={REGISTRATION: "true", TOTAL: "1"})
    host.run_for(1)
    player = module(host).bots[1].player()
    proxy_of(host, player).bag = [4]
    host.run_for(0)
    assert dict(player.bag) == {"size": 4}


def test_the_tick_cuts_in_between_two_bots(boot):
    host = boot({**LOBBY, **BOTS}, settings={REGISTRATION: "true", TOTAL: "6"})
    host.run_for(1)
    first = embody(host, proxy_of(host, login(host, "ann")))
    for bot in module(host).bots.values():
        embody(host, proxy_of(host, bot.player()), first)
    ticks = []

    def slow(*_):
        ticks.append(host.dispatcher.tick)
        host.dispatcher.clock.advance(0.1)

    host.components["bots"].scripts.import_module("Avatar").Avatar.set_health = slow
    cell_of(host, first).health = 9
    host.run_for(1)
    assert len(set(ticks)) == len(ticks) == 6


def test_a_bots_timer_sees_what_the_same_tick_did_on_the_server(host, bot, player):
    other = embody(host, proxy_of(host, login(host, "ann")), proxy_of(host, player))
    cell, seen = cell_of(host, other), []
    cell.onTimer = lambda *_: cell.destroy()
    cell.addTimer(1, 0, 0)
    for delay in (0.9, 1.0):
        bot.callback(delay, lambda: seen.append(other.id in bot.entities))
    host.run_for(2)
    assert seen == [True, False]
