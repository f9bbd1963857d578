"""The OpenAPI document and the metrics, held against a running host."""

import json
import random
import time
from urllib.parse import quote

import jsonschema
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from served import eventually

from engine_host.plugins.http_control.routes import ROUTES


def operations(document):
    return [
        (method.upper(), path, op) for path, item in document["paths"].items() for method, op in item.items()
    ]


def hold_against(document, operation, answer):
    responses = operation["responses"]
    assert str(answer.status) in responses, (operation["operationId"], answer.status, answer.body)
    described = responses[str(answer.status)]["content"][answer.headers.get_content_type()]
    if "schema" in described:
        jsonschema.Draft202012Validator(
            {**described["schema"], "components": document["components"]}
        ).validate(answer.json)


def events_body():
    now = time.time()
    events = [
        {"kind": "tick", "time": now, "latenessMs": 2},
        {"kind": "stall", "time": now - 0.2, "durationMs": 200, "file": "a.py", "line": 3},
        {"kind": "mark", "time": now, "label": "remote"},
    ]
    return {"server": "cell1", "sentAt": now, "events": events}


def test_every_route_is_documented_and_answers_as_documented(serve, world):
    host = serve(world)
    document = host.get("/api/openapi.json").json
    validate(document)
    documented = operations(document)
    assert {(m, p) for m, p, _ in documented} == {(r.method, r.path.replace(":.+", "")) for r in ROUTES}

    session = host.record(frames=130).rpartition("/")[2]
    bodies = {"start": {"device": "sim"}, "mark": {"label": "here"}, "server_events": events_body()}
    # Write to the session, stop it, and then read it, so that the live feed ends.
    for method, path, operation in sorted(
        documented, key=lambda row: (row[0] == "GET", row[1].endswith("/stop"))
    ):
        query = f"?a={session}&b={session}" if path == "/api/compare" else ""
        answer = host.ask(
            method, path.format(id=session, file="style.css") + query, bodies.get(operation["operationId"])
        )
        assert answer.status < 300, (path, answer.body)
        hold_against(document, operation, answer)
        if "{" in path:
            unknown = host.ask(
                method, path.format(id="none", file="none"), bodies.get(operation["operationId"])
            )
            assert unknown.status == 404
            hold_against(document, operation, unknown)

    trace = host.get(f"/api/sessions/{session}/export?format=trace")
    assert trace.headers.get_filename() == f"{session}.trace.json"
    assert any(event["name"] == "remote" for event in trace.json["traceEvents"])


NUMBERS = [
    0,
    1,
    -1,
    2,
    0.5,
    5e-324,
    1e-9,
    1e9,
    1e308,
    -1e308,
    2**31,
    2**63,
    10**30,
    float("nan"),
    float("inf"),
]
TEXTS = [
    "",
    " ",
    "sim",
    "latest",
    "2",
    "0.0",
    "host",
    "\0",
    "\ud800",
    "开",
    "../..",
    "%",
    "a:1",
    "\r\n",
    "x" * 1500,
]
ODDITIES = [*NUMBERS, *TEXTS, None, True, [], {}, [[[]]]]


def mutate(chance, value):
    if isinstance(value, dict) and chance.random() < 0.95:
        key = chance.choice(list(value))
        if chance.random() < 0.1:
            return {other: kept for other, kept in value.items() if other != key}
        return {**value, key: mutate(chance, value[key])}
    if isinstance(value, list) and chance.random() < 0.9:
        return [mutate(chance, chance.choice(value))]
    return chance.choice(chance.choice([ODDITIES, TEXTS if isinstance(value, str) else NUMBERS]))


def test_fuzzed_requests_get_documented_answers_and_harm_nothing(serve, world):
    host = serve(world)
    document = host.get("/api/openapi.json").json
    path = host.record(frames=30)
    chance = random.Random(20270102)
    # Each of these would start a process or end the session, and takes no input but the id.
    fuzzed = [row for row in operations(document) if row[2]["operationId"] not in ("devices", "stop", "live")]
    targets = [row for row in fuzzed if row[2]["parameters"] or "requestBody" in row[2]]
    targets += [row for row in targets if row[2]["operationId"] in ("server_events", "timeline")] * 3

    def odd():
        return quote(str(chance.choice(ODDITIES)), safe="", errors="surrogatepass")

    statuses = set()
    for _ in range(700):
        method, template, operation = chance.choice(targets)
        names = [each["name"] for each in operation["parameters"] if each["in"] == "query"]
        query = "&".join(f"{name}={odd()}" for name in names if chance.random() < 0.5)
        target = template.format(
            id=path.rpartition("/")[2] if chance.random() < 0.9 else odd() or "x", file=odd() or "x"
        )
        body = {
            "start": {"device": "sim", "app": "a", "duration": 1, "name": "n"},
            "mark": {"label": "here"},
            "server_events": events_body(),
        }.get(operation["operationId"])
        if body:
            body = mutate(chance, body)
            if operation["operationId"] == "start" and isinstance(body, dict):
                # No such scenario exists, so that no request starts a simulator.
                body["scenario"] = "/" + chance.choice(TEXTS)
            body = json.dumps(body).encode()
            if chance.random() < 0.1:
                cut = chance.randrange(len(body))
                body = body[:cut] + chance.randbytes(2) + body[cut + 1 :]
        answer = host.ask(method, f"{target}?{query}", body)
        assert answer.status < 500, (method, target, query, body, answer.body)
        hold_against(document, operation, answer)
        statuses.add(answer.status)

    request = b"POST /api/sessions/x/marks HTTP/1.1\r\nHost: localhost\r\nCookie: a=b\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"  # noqa: E501
    for _ in range(150):
        damaged = bytearray(request)
        damaged[chance.randrange(len(request) - 20)] = chance.randrange(256)
        with host.connect(damaged + b"\r\n\r\n") as connection:
            assert connection.recv(12)[9:10] == b"4", damaged

    assert statuses == {200, 201, 400, 404}
    stopped = host.post(f"{path}/stop").json
    assert (stopped["state"], stopped["diagnostics"]["dataCompleteness"]) == ("stopped", "complete")
    assert stopped["duration"] <= stopped["endedAt"] - stopped["startedAt"] + 2
    for suffix in ["timeline", "statistics", "export?format=json", "export?format=trace"]:
        assert "error" not in host.get(f"{path}/{suffix}").json
    assert "Traceback" not in host.process.output


def test_metrics_count_what_happened_under_bounded_labels(serve, world):
    def scrape():
        families = text_string_to_metric_families(host.get("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        return {(s.name.removeprefix("engine_host_"), *s.labels.values()): s.value for s in samples}

    host = serve(world)
    path = host.record()
    eventually(lambda: scrape().get(("capture_frame_rate_hertz", "true")))
    frames = host.post(f"{path}/stop").json["summary"]["frames"]
    for number in range(20):
        host.get(f"/nothing/{number}")
        host.get(f"/api/sessions/x{number}/marks")
    values = scrape()
    assert values["capture_frames_total", "true"] == frames
    assert values["capture_frames_total", "false"] == values["capture_live_sessions", "true"] == 0
    assert ("capture_frame_rate_hertz", "true") not in values
    assert values["entities", "baseapp"] == 26
    assert values["tick_lateness_seconds_count",] == values["tick_duration_seconds_bucket", "+Inf"] > 0
    assert values["http_requests_total", "404", "GET", "unmatched"] == 20
    assert values["http_requests_total", "404", "GET", "/api/sessions/{id}/marks"] == 20
    assert path.rpartition("/")[2] not in str(values)
    assert host.get("/metrics", headers={"Accept": "application/openmetrics-text"}).body.endswith(b"# EOF\n")
