import signal
import socket
from urllib.parse import urlsplit

import pytest
from served import TOKEN, Served

from engine_host.plugins.http_control.routes import ROUTES


def test_every_route_but_healthz_needs_the_token(serve):
    host = serve()
    assert urlsplit(host.url).hostname == "127.0.0.1"
    assert host.get("/healthz", token=None).json["status"] == "ok"
    asks = [(route.method, route.path.replace("{", "").replace("}", "")) for route in ROUTES]
    for method, path in [*asks, ("GET", "/no/such/page"), ("DELETE", "/api/status")]:
        for token in [None, "wrong", TOKEN[:-1], TOKEN + "x", "é"] if path != "/healthz" else []:
            answer = host.ask(method, path, token=token)
            assert (answer.status, answer.json["status"]) == (401, 401), (method, path, token)
            assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert host.get(f"/api/status?token={TOKEN}", token=None).status == 401
    assert host.get("/api/status", headers={"Authorization": f"bearer  {TOKEN}"}).status == 200


def test_the_printed_url_opens_and_no_token_but_its_own_is_logged(serve):
    host = serve(accessLog="true")
    run_token = host.url.partition("token=")[2]
    assert host.get(f"/?token={run_token}", token=None).status == 200
    assert host.get(f"/?token={TOKEN}", token=None).status == 200
    assert host.get("/api/status", token=run_token).status == 200
    with host.connect(f"GET /?token={TOKEN} \x01 HTTP/1.1\r\n\r\n".encode()) as connection:
        assert b" 400 " in connection.recv(1000)
    host.process.signal(signal.SIGINT)
    assert host.process.finish() == 0
    assert "GET '/api/status' 200" in host.process.output
    assert TOKEN not in host.process.output
    assert host.process.output.count(run_token) == 1


def test_the_cookie_opens_the_dashboards_files_and_no_data(serve):
    host = serve()
    cookie = host.get(f"/?token={TOKEN}", token=None).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    as_browser = {"token": None, "headers": {"Cookie": cookie.partition(";")[0]}}
    assert host.get("/static/dashboard.js", **as_browser).headers.get_content_type() == "text/javascript"
    assert host.get("/static/..%2fplugin.py", **as_browser).status == 404
    assert host.get("/api/status", **as_browser).status == host.get("/metrics", **as_browser).status == 401
    assert b'id="data">{}<' in host.get("/", **as_browser).body


def test_without_a_configured_token_only_the_generated_one_works(launch, monkeypatch):
    monkeypatch.delenv("ENGINE_HOST_TOKEN")
    host = Served(launch(), None)
    assert host.get("/api/status", token=host.url.partition("token=")[2]).status == 200
    for header in ["Bearer", "Bearer None", f"Bearer {TOKEN}"]:
        assert host.get("/api/status", headers={"Authorization": header}).status == 401


def test_other_sites_are_refused_even_with_the_token(serve):
    host = serve(allowedHosts="Perf.Test")
    for headers, status in [
        ({"Host": f"localhost:{host.port}"}, 200),
        ({"Host": f"[::1]:{host.port}"}, 200),
        ({"Host": "perf.test", "Origin": "https://perf.test"}, 200),
        ({"Origin": "https://perf.test"}, 200),
        ({"Origin": host.origin}, 200),
        ({"Host": f"other.test:{host.port}"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Host": "localhost@other.test"}, 403),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": f"http://127.0.0.1:{host.port + 1}"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        answer = host.get("/api/status", headers=headers)
        assert answer.status == status, headers
        assert "Access-Control-Allow-Origin" not in answer.headers


def refusal(process):
    assert process.finish() == 1
    assert "Traceback" not in process.output
    return process.output


@pytest.mark.parametrize(
    ("token", "cause"), [("", "is empty"), ("  ", "is empty"), ("密码", "must be printable")]
)
def test_an_unusable_token_stops_the_boot(launch, monkeypatch, token, cause):
    monkeypatch.setenv("ENGINE_HOST_TOKEN", token)
    assert f"ENGINE_HOST_TOKEN {cause}" in refusal(launch())


def test_a_busy_port_is_one_message(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert refusal(launch(None, "--http", address)).count(f"cannot listen on {address}") == 1


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("listen", "localhost", "HOST:PORT"),
        ("listen", ":70000", "HOST:PORT"),
        ("maxRequests", "0", "greater than 0"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(launch, key, value, cause):
    output = refusal(launch(**{key: value}))
    assert "plugins.xml:2" in output
    assert cause in output
