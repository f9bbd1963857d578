import itertools
import time

from entity_projects import create, thing
from helper_projects import MANUAL, new, run
from services import module, script


def test_the_manuals_season_reaches_every_player(boot):
    host = boot(MANUAL)
    players = [new(host, "Player", shownRank=rank) for rank in range(500)]
    wallet = new(host, "Wallet")
    run(host, script(host, "season").reset_ranks())
    assert {player.shownRank for player in players} == {None}
    assert not hasattr(wallet, "shownRank")


def test_one_share_a_tick_while_entities_come_and_go(boot):
    host = boot(MANUAL)
    players = [new(host, "Player") for _ in range(8)]

    async def walk():
        visits = []
        async for player in script(host, "entity_walk").Walk(budget=60, limit=3):
            visits.append((module(host).time(), players.index(player)))
            if player is players[1]:
                players[4].destroy()
                new(host, "Player")
        return visits

    assert run(host, walk()) == [(0, 0), (0, 1), (0, 2), (1, 3), (1, 5), (1, 6), (2, 7)]


def test_the_budget_counts_the_loops_body_and_needs_no_asyncio(boot):
    host = boot(thing())
    things = [create(host) for _ in range(4)]
    walk, shares = script(host, "entity_walk").Walk([things[2], things[0].id, 99], budget=0.001), []
    while not walk.done:
        shares.append([time.sleep(0.002) or entity for entity in walk.share()])
    assert shares == [[things[2]], [things[0]], []]


def test_a_share_that_is_left_early_loses_no_entity(boot):
    host = boot(thing())
    things = [create(host) for _ in range(4)]
    walk = script(host, "entity_walk").Walk(budget=60)
    assert [*itertools.islice(walk.share(), 1), *walk.share()] == things
