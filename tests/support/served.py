"""A host in a process of its own, and a plain HTTP client for it."""

import http.client
import json
import re
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

TOKEN = "a-token-for-the-tests"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.headers.get_content_type() == "application/json", self.body[:200]
        return json.loads(self.body, parse_constant=_not_json)


def _not_json(name):
    raise ValueError(f"{name} is not JSON")


def eventually(probe, seconds=60):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


class Served:
    def __init__(self, process, data):
        self.process = process
        self.data = data
        process.wait_for("?token=")
        self.url = re.search(r"http://\S+\?token=[\w-]+", process.output)[0]
        self.port = urlsplit(self.url).port
        self.origin = f"http://127.0.0.1:{self.port}"

    def open(self, method, path, body=None, headers=None, token=TOKEN):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        sent = {"Connection": "close", **({"Authorization": f"Bearer {token}"} if token else {})}
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, data, sent | (headers or {}))
        return connection.getresponse()

    def ask(self, method, path, body=None, **options):
        with self.open(method, path, body, **options) as response:
            return Answer(response.status, response.headers, response.read())

    def get(self, path, **options):
        return self.ask("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.ask("POST", path, body, **options)

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(first_bytes)
        return connection

    def record(self, frames=1, **options):
        """Starts a simulated session and returns its path once it has that many frames."""
        answer = self.post("/api/sessions", {"device": "sim", **options})
        assert answer.status == 201, answer.body
        path = answer.headers["Location"]

        def has_frames():
            session = self.get(path).json
            assert session["state"] != "failed", session["error"]
            return session["summary"].get("frames", 0) >= frames

        eventually(has_frames)
        return path
