import random

import pytest
from entity_projects import base, errors
from lobbies import LOBBY, SERVERS, cell_of, embody, proxy_of, told

from engine_host.testing.client import Call, Stream, login


@pytest.fixture
def host(boot):
    return boot({**LOBBY, "res/notes/motd.txt": b"\x00hello"}, components=SERVERS)


@pytest.fixture
def pair(host):
    """Two clients whose avatars see each other."""
    ann, bob = login(host, "ann"), login(host, "bob")
    embody(host, proxy_of(host, bob), embody(host, proxy_of(host, ann)), (10, 0, 0))
    told(host)
    return ann, bob


def test_calls_and_properties_reach_the_client(host):
    client = login(host, "ann")
    assert (client.className, client.cell, client.properties) == ("Account", None, {"gold": 5, "bag": []})
    proxy = proxy_of(host, client)
    proxy.gold, proxy.bag, proxy.hidden = 6, [1, 2], 3
    proxy.bag.append(3)
    client.base.ping(1)
    client.base.ping(1)
    assert client.wait_for("pong") == client.wait_for("pong") == Call("pong", (2,), client.id)
    assert client.properties == {"gold": 6, "bag": [1, 2]}
    with pytest.raises(TimeoutError, match="no call of pong within 2 s; its calls: pong"):
        client.wait_for("pong", 2)
    assert proxy.timeSinceHeardFromClient == pytest.approx(2)


def test_the_server_lets_a_client_call_only_what_is_exposed(host, pair):
    ann, bob = pair
    assert not hasattr(ann.base, "secret") and not hasattr(ann.cell, "smite")
    # What a client could send if it ignored the definitions.
    for name in ("secret", "destroy", "ping"):
        ann.base._route(ann.id, "", name, [])
    ann.base._route(ann.id, "client", "pong", [1])
    ann.base._route(bob.id, "", "ping", [1])
    ann.cell._route(ann.id, "", "smite", [])
    assert told(host) == [] and not ann.calls and not bob.calls
    assert len(errors(host)) == 5 and all("is no exposed" in line for line in errors(host))
    assert f"{bob.id} is not its player" in host.log_text()


def test_giving_the_client_to_an_avatar_that_enters_the_world(host):
    client = login(host, "ann", data=b"hi")
    account = proxy_of(host, client)
    told(host)
    avatar = embody(host, account, position=(1, 2, 3))
    assert told(host, "baseapp") == ["Avatar onClientEnabled", "Avatar onClientGetCell", "Avatar onGetCell"]
    assert (account.client, account.hasClient, account.getClientType()) == (None, False, 0)
    assert (avatar.getClientType(), avatar.getClientDatas()) == (2, (b"hi", b""))
    assert (client.id, client.className, client.position) == (avatar.id, "Avatar", (1, 2, 3))
    assert client.spaceID == cell_of(host, client).spaceID

    avatar.giveClientTo(account)
    assert told(host) == ["Account onClientEnabled", "Avatar onLoseWitness"]
    account.giveClientTo(avatar)
    assert told(host) == ["Avatar onClientEnabled", "Avatar onGetWitness"]
    assert client.cell is not None and not errors(host)


def test_a_client_cannot_be_given_to_just_anyone(host):
    ann, bob = (proxy_of(host, login(host, name)) for name in ("ann", "bob"))
    gone, idle = (base(host).createEntityLocally("Avatar", {}) for _ in range(2))
    gone.destroy()
    told(host)
    for giver, taker in ((ann, ann), (ann, bob), (ann, gone), (idle, ann)):
        giver.giveClientTo(taker)
        assert told(host) == [f"{giver.className} onGiveClientToFailure"]
    with pytest.raises(SystemError, match="takes a Proxy"):
        ann.giveClientTo(None)
    assert ann.hasClient and bob.hasClient


def test_the_ways_in_which_a_connection_ends(host):
    ann, bob, cy = clients = [login(host, name) for name in ("ann", "bob", "cy")]
    proxies = [proxy_of(host, client) for client in clients]
    kept = proxies[0].client
    told(host)
    ann.disconnect()
    assert told(host) == ["Account onClientDeath"]
    kept.pong(1)
    proxies[1].disconnect()
    proxies[1].disconnect()
    assert proxies[1].hasClient
    assert told(host) == ["Account onClientDeath"]
    proxies[2].client.pong(1)
    proxies[2].destroy()
    assert told(host) == ["Account onDestroy"]
    assert not (ann.connected or bob.connected or cy.connected or ann.calls or errors(host))
    assert (ann.kicked, cy.kicked, cy.calls[0].args) == (None, "SERVER_ERR_PROXY_DESTROYED", (1,))
    assert (proxies[0].client, proxies[0].clientAddr) == (None, (0, 0))


def test_each_client_sees_what_the_flags_allow(host, pair):
    ann, bob = pair
    cell = cell_of(host, ann)
    cell.mana, cell.health, cell.title = 20, 30, "dame"
    ann.cell.wave()
    bob.entities[ann.id].cell.wave()
    host.run_for(0.2)
    assert ann.properties == {"level": 1, "mana": 20, "health": 30, "title": "sir"}
    assert bob.entities[ann.id].properties == {"level": 1, "mana": 2, "health": 30, "title": "dame"}
    assert bob.calls == [Call("pong", (ann.id,), ann.id), Call("pong", (bob.id,), ann.id)] and not ann.calls


def test_views_follow_random_walks(host, pair):
    ann, bob = pair
    chance = random.Random(3)
    for _ in range(60):
        here = float(chance.choice((5, 40, 70, 200, 500))), 0.0, float(chance.randrange(9))
        if chance.random() < 0.5:
            bob.move_to(here, (0, 0, 1))
        else:
            cell_of(host, bob).position = here
        host.run_for(0.2)
        assert bob.position == cell_of(host, bob).position.tuple() == here
        assert list(ann.entities) == ([bob.id] if here[0] < 80 else [])
        if ann.entities and chance.random() < 0.5:
            assert ann.entities[bob.id].position == here


def test_losing_the_cell_empties_the_view(host, pair):
    ann, bob = pair
    proxy_of(host, bob).destroyCellEntity()
    host.run_for(0.2)
    assert (bob.cell, bob.spaceID, bob.entities, ann.entities) == (None, 0, {}, {})
    with pytest.raises(RuntimeError, match="not in a space"):
        bob.move_to((0, 0, 0))


def test_a_cell_keeps_its_witness_when_the_client_dies(host, pair):
    ann, bob = pair
    account = next(
        each for each in base(host).entities.values() if getattr(each, "__ACCOUNT_NAME__", "") == "bob"
    )
    avatar = proxy_of(host, bob)
    bob.disconnect()
    cell_of(host, bob).client.pong(1)
    assert told(host) == ["Avatar onClientDeath"]
    again = login(host, "bob")
    account.giveClientTo(avatar)
    host.run_for(0.2)
    assert list(again.entities) == [ann.id] and not again.calls and not errors(host)


def test_streams(host):
    client = login(host, "ann")
    proxy = proxy_of(host, client)
    told(host)
    assert proxy.streamStringToClient("你好", "greeting", 7) == 7
    assert proxy.streamFileToClient("notes/motd.txt") == 1
    assert proxy.streamFileToClient("notes/missing.txt") == 2
    host.run_for(1)
    assert told(host) == [f"Account onStreamComplete {result}" for result in ("7 True", "1 True", "2 False")]
    assert client.streams == [Stream(7, "greeting", "你好".encode()), Stream(1, "", b"\x00hello")]
    assert "missing.txt" in errors(host)[0]
    client.disconnect()
    with pytest.raises(SystemError, match="it has no client"):
        proxy.streamStringToClient("text")
