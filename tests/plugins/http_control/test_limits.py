import contextlib
import signal

from served import TOKEN, eventually

SLOW_ROUTES = {
    "res/plugins/slow.py": """
import asyncio
from aiohttp import web
from engine_host import hookimpl

async def forever(request):
    print("waiting")
    await asyncio.Event().wait()

async def large(request):
    return web.Response(body=bytes(32_000_000))

async def broken(request):
    raise ValueError("a private detail")

async def moved(request):
    raise web.HTTPFound("/healthz")

@hookimpl
def http_routes(host):
    return [web.get(f"/{handler.__name__}", handler) for handler in (forever, large, broken, moved)]
"""
}


def head(line, *headers):
    lines = [f"{line} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {TOKEN}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def test_errors_are_json_with_the_right_status(serve):
    host = serve(SLOW_ROUTES, plugins=["slow"], maxBodyBytes=5000)
    for method, path, body, status, cause in [
        ("GET", "/api/nothing", None, 404, "/api/nothing"),
        ("DELETE", "/api/sessions", None, 405, "DELETE"),
        ("GET", "/api/sessions/20270101-000000-0000", None, 404, "20270101-000000-0000"),
        ("GET", "/api/sessions/..%2f..%2fsecret/samples", None, 404, ""),
        ("GET", "/api/sessions/nothing/live", None, 404, "nothing"),
        ("POST", "/api/sessions/nothing/stop", None, 404, "nothing"),
        ("GET", "/api/sessions?limit=0", None, 400, "limit"),
        ("GET", "/api/sessions?limit=many", None, 400, "limit"),
        ("GET", "/api/sessions?limti=1", None, 400, "limti"),
        ("GET", "/api/sessions?limit=1&limit=2", None, 400, "more than once"),
        ("GET", "/api/entities?cursor=x", None, 400, "cursor"),
        ("GET", "/api/entities?component=x", None, 404, "baseapp"),
        ("POST", "/api/sessions", None, 400, "device"),
        ("POST", "/api/sessions", b"{", 400, "JSON"),
        ("POST", "/api/sessions", b"\xff", 400, "JSON"),
        ("POST", "/api/sessions", b"[" * 4000, 400, "JSON"),
        ("POST", "/api/sessions", {"device": 5}, 400, "device"),
        ("POST", "/api/sessions", {"device": "sim", "duration": -1}, 400, "duration"),
        ("POST", "/api/sessions", {"device": "sim", "name": "x" * 5000}, 413, "5000 bytes"),
        ("POST", "/api/sessions", iter([b" " * 3000] * 2), 413, "5000 bytes"),
        ("GET", "/api/status?" + "x" * 9000, None, 400, "too long"),
        ("GET", "/broken", None, 500, "log"),
    ]:
        answer = host.ask(method, path, body)
        assert (answer.status, answer.json["status"]) == (status, status), path
        assert cause in answer.json["error"]
        assert b"private" not in answer.body
    host.process.wait_for("a private detail")
    assert host.process.output.count("Traceback") == 1
    assert host.ask("DELETE", "/api/sessions").headers["Allow"] == "GET,HEAD,POST"
    assert host.get("/moved").headers["Location"] == "/healthz"
    assert host.get("/moved", token=None).status == 401
    assert host.get("/api/sessions").json["total"] == 0


def test_slow_handlers_and_slow_clients_meet_deadlines(serve):
    host = serve(SLOW_ROUTES, plugins=["slow"], requestTimeout=1, idleTimeout=1)
    with (
        host.connect() as silent,
        host.connect(b"GET /healthz HTTP/1.1\r\nHost: loc") as half_a_head,
        host.connect(head("POST /api/sessions", "Content-Length: 10") + b"{") as half_a_body,
    ):
        assert host.get("/forever").json["status"] == 504
        assert half_a_body.recv(1000).startswith(b"HTTP/1.1 408")
        assert silent.recv(1) == half_a_head.recv(1) == b""


def test_a_client_that_does_not_read_is_cut_off(serve):
    host = serve(SLOW_ROUTES, plugins=["slow"], requestTimeout=1, maxRequests=1)
    with host.connect(head("GET /large")) as stalled:
        received = len(stalled.recv(1))
        eventually(lambda: host.get("/api/plugins").status == 200)
        with contextlib.suppress(ConnectionResetError):
            while chunk := stalled.recv(1 << 20):
                received += len(chunk)
    assert received < 32_000_000


def test_requests_at_once_are_limited_and_do_not_hold_up_a_stop(serve):
    host = serve(SLOW_ROUTES, plugins=["slow"], maxRequests=2, requestTimeout=600)
    with host.connect(head("GET /forever")), host.connect(head("GET /forever")):
        eventually(lambda: host.process.output.count("waiting") == 2)
        busy = host.get("/api/status")
        assert (busy.json["status"], busy.headers["Retry-After"]) == (503, "1")
        assert host.get("/healthz").status == 200
        host.process.signal(signal.SIGINT)
        assert host.process.finish() == 0
    assert "ERROR" not in host.process.output


def test_connections_at_once_are_limited(serve):
    host = serve(maxConnections=2)
    with host.connect(head("GET /healthz")) as first, host.connect(head("GET /healthz")) as second:
        assert first.recv(12) == second.recv(12) == b"HTTP/1.1 200"
        with host.connect() as third:
            assert third.recv(1) == b""


def test_a_plugin_cannot_take_a_built_in_route(launch):
    clash = SLOW_ROUTES["res/plugins/slow.py"].replace('f"/{handler.__name__}"', '"/api/status"')
    process = launch({"res/plugins/slow.py": clash}, plugins=["slow"])
    assert process.finish() == 1
    assert "GET /api/status exists already" in process.output
