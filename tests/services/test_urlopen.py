import socket
import ssl
import threading

import pytest
import trustme
from entity_projects import errors
from services import http_server, module

from engine_host.services import http_thread

FILES = {"scripts/interface/kbemain.py": ""}


def fetch(host, url, *options):
    answers = []
    assert module(host, "interfaces").urlopen(url, lambda *answer: answers.append(answer), *options) == 0
    assert not answers
    assert host.run_until(lambda: answers, 60)
    return answers[0]


def echo(request):
    status = int(request.path.strip("/") or 200)
    words = (
        request.command,
        request.headers["Content-Type"],
        request.headers["X-Key"],
        request.headers["Cookie"],
    )
    headers = {"Location": "/", "Set-Cookie": "a=b"}
    return status, headers, " ".join(map(str, words)).encode() + b" " + request.body


@pytest.mark.parametrize("virtual", [True, False])
def test_the_four_forms_work_with_asyncio_off(boot, virtual):
    host = boot(FILES, virtual=virtual)
    assert host.components["interfaces"].loop is None
    with http_server(echo) as url:
        code, body, headers, success, given = fetch(host, url)
        assert (code, body, success, given) == (200, "GET None None None ", True, url)
        assert headers.startswith("HTTP/1.1 200 OK\r\n") and headers.endswith("Set-Cookie: a=b\r\n\r\n")
        assert fetch(host, url, "你".encode())[1] == "POST application/x-www-form-urlencoded None None 你"
        assert fetch(host, url.removeprefix("http://"), {"X-Key": "k"})[1] == "GET None k None "
        assert fetch(host, url, b"\xff", {"content-type": "a/b"})[1] == "POST a/b None None \ufffd"
        for status in 201, 302, 404:
            assert fetch(host, f"{url}/{status}")[::3] == (status, False)
    assert not errors(host)


def test_failures_call_back_and_keep_the_query_out_of_the_log(boot, tmp_path):
    host = boot(FILES, settings={"urlopen/timeout": "0.05"})
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{each.getsockname()[1]}/?key=secret" for each in (silent, closed)]
        for url in *urls, (tmp_path / "secret").as_uri(), "http://[/secret":
            assert fetch(host, url) == (0, "", "", False, url)
    assert len(errors(host)) == 4
    assert "TimeoutError" in errors(host)[0]
    assert "secret" not in "".join(errors(host))


def test_an_unknown_certificate_is_refused(boot):
    host, context = boot(FILES), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            with listener.accept()[0] as connection, pytest.raises(OSError):
                context.wrap_socket(connection, server_side=True)

        (thread := threading.Thread(target=serve)).start()
        assert fetch(host, f"https://127.0.0.1:{listener.getsockname()[1]}/")[3] is False
        thread.join()
    assert "CERTIFICATE_VERIFY_FAILED" in errors(host)[0]


def test_a_body_past_the_limit_fails(boot, monkeypatch):
    monkeypatch.setattr(http_thread, "MAX_BODY", 2**20)
    host = boot(FILES)
    with http_server(lambda request: (200, {}, bytes(2**21))) as url:
        assert fetch(host, url)[1::2] == ("", False)
    assert "more than 1 MiB" in errors(host)[0]


def test_the_stop_ends_pending_requests_and_the_thread(boot):
    host, before = boot(FILES, virtual=False), set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        module(host, "interfaces").urlopen(f"http://127.0.0.1:{silent.getsockname()[1]}", pytest.fail)
        [thread] = [each for each in set(threading.enumerate()) - before if each.name == "urlopen"]
        host.stop()
    thread.join(30)
    assert not thread.is_alive()
    assert "1 urlopen request(s) had no answer" in host.log_text()


@pytest.mark.parametrize("options", [(None,), (print, "text"), (print, {"a": 1}), (print, {}, b"")])
def test_wrong_arguments_fail(boot, options):
    with pytest.raises(SystemError, match="urlopen takes"):
        module(boot(FILES), "interfaces").urlopen("", *options)
