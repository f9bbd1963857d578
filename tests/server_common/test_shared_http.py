import asyncio
import json
import socket
import threading

import pytest
from entity_projects import errors
from helper_projects import MANUAL, new, run
from services import http_server, script


def with_ranking(url):
    config = f"""<root><asyncioRepeatOffset>0.01</asyncioRepeatOffset>
        <customCfg><param name="rankingUrl">{url}</param></customCfg></root>"""
    return {**MANUAL, "res/server/kbengine.xml": config}


def test_the_manuals_player_shows_a_rank(boot, either_loop):
    def answer(request):
        return (200, {}, b'{"rank": 7}') if request.path == "/?name=a%26b" else (404, {}, b"")

    with http_server(answer) as url:
        host = boot(with_ranking(url), virtual=False)
        player = new(host, "Player")
        run(host, player.showRank("a&b"))
        assert player.shownRank == 7
        run(host, player.showRank("nobody"))
        assert player.shownRank is None
        assert f"GET to {url.removeprefix('http://')} was answered with status 404" in host.log_text()
    assert not errors(host)


def test_requests_share_connections_up_to_the_limit_and_no_cookies(boot):
    together, peers, cookies = threading.Barrier(3), set(), set()

    def answer(request):
        peers.add(request.client_address)
        cookies.add(request.headers["Cookie"])
        together.wait(60)
        return 200, {"Set-Cookie": "player=1"}, request.body

    host = boot(MANUAL, virtual=False)
    client = script(host, "shared_http").Client(limit=3, timeout=60)

    async def burst():
        return await asyncio.gather(*(client.post_json(url, number) for number in range(12)))

    with http_server(answer) as url:
        assert run(host, burst()) == list(range(12))
    assert (len(peers), cookies) == (3, {None})


def test_every_failure_is_one_error_that_hides_the_query(boot):
    host = boot(MANUAL, virtual=False)
    http = script(host, "shared_http")
    client = http.Client(max_bytes=100)
    bodies = {
        "/big": bytes(101),
        "/html": b"<html>",
        "/gbk": json.dumps("你", ensure_ascii=False).encode("gbk"),
    }

    def answer(request):
        return 200, {"Content-Type": "application/json; charset=gbk"}, bodies[request.path.partition("?")[0]]

    with (
        http_server(answer) as url,
        socket.create_server(("127.0.0.1", 0)) as silent,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        assert run(host, client.get_json(f"{url}/gbk")) == "你"
        for address, timeout, message in (
            (f"{url}/big", 60, "more than 100 bytes"),
            (f"{url}/html", 60, "not JSON"),
            (f"http://127.0.0.1:{silent.getsockname()[1]}", 0.05, "no answer within 0.05 s"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", 60, "ClientConnectorError"),
            ("no url", 60, "InvalidUrl"),
        ):
            with pytest.raises(http.HttpError, match=message) as caught:
                run(host, client.get_json(f"{address}?key=secret", timeout=timeout))
            assert "secret" not in str(caught.value)


def test_the_stop_closes_the_connections(boot):
    host, connections = boot({**MANUAL, "scripts/base/kbemain.py": ""}, virtual=False), []
    with http_server(lambda request: (connections.append(request.connection.dup()) or 204, {}, b"")) as url:
        assert run(host, script(host, "shared_http").get_json(url)) is None
        host.stop()
        with connections[0] as connection:
            connection.settimeout(30)
            assert connection.recv(1) == b""
    assert (host.stragglers, errors(host)) == ([], [])
