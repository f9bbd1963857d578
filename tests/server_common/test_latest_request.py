import asyncio

import pytest
from helper_projects import MANUAL, new, run
from services import script


@pytest.fixture
def host(boot):
    return boot(MANUAL)


@pytest.fixture
def latest(host):
    return script(host, "latest_request")


def test_only_the_newest_request_of_its_kind_and_entity_is_applied(host, latest):
    player, other, applied = new(host, "Player"), new(host, "Player"), []
    requests = [(player, "rank", 3), (player, "rank", 1), (player, "mail", 4), (other, "rank", 2)]
    calls = [
        latest.apply(who, key, asyncio.sleep(delay, delay), applied.append) for who, key, delay in requests
    ]

    async def in_reverse():
        return await asyncio.gather(*calls[::-1])

    assert (run(host, in_reverse()), applied) == ([True, True, True, False], [1, 2, 4])


def test_an_old_ticket_stays_stale_after_the_newer_one_is_gone(host, latest):
    player = new(host, "Player")
    old = latest.begin(player, "rank")
    assert latest.begin(player, "rank").valid
    assert not old.valid and not old


@pytest.mark.parametrize(
    "change",
    [
        lambda player, latest: player.destroy(),
        lambda player, latest: latest.discard(player, "rank"),
        lambda player, latest: setattr(player, "shownRank", 2),
    ],
)
def test_what_makes_a_ticket_stale(host, latest, change):
    player = new(host, "Player")
    ticket = latest.begin(player, "rank", unchanged="shownRank")
    assert ticket.valid
    change(player, latest)
    assert not ticket.valid


def test_the_answer_must_be_used_at_once(host, latest):
    with pytest.raises(TypeError, match="async def"):
        run(host, latest.apply(new(host, "Player"), "rank", asyncio.sleep(0, 0), asyncio.sleep))
