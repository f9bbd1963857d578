import json
import signal

from served import eventually


def pages(host, path, key):
    page = host.get(path).json
    yield page[key]
    while page["next"] is not None:
        page = host.get(f"{path}&cursor={page['next']}").json
        yield page[key]


def test_the_host_describes_itself_without_its_secrets(serve, world):
    host = serve(world)
    host.process.wait_for("populated")
    status = host.get("/api/status").json
    assert status["components"]["baseapp"]["entities"] == 26
    eventually(lambda: host.get("/api/status").json["tick"]["count"] > status["tick"]["count"])
    names = [plugin["name"] for plugin in host.get("/api/plugins").json["plugins"]]
    assert names == ["sessions", "capture", "http_control"]

    listed = list(pages(host, "/api/entities?limit=10", "entities"))
    assert [len(page) for page in listed] == [10, 10, 6]
    assert len({entity["id"] for page in listed for entity in page}) == 26
    monsters = pages(host, "/api/entities?limit=5&className=Monster&component=baseapp", "entities")
    assert [len(page) for page in monsters] == [5] * 5
    assert host.get("/api/entities?className=Account").json["total"] == 1
    for path in ["/", "/api/status", "/api/entities", "/api/plugins"]:
        assert b"5ebe2294" not in host.get(path).body
        assert b"PASSWORD" not in host.get(path).body


def test_a_session_from_start_to_stop(serve):
    host = serve()
    path = host.record(frames=30, name="商店 <b>")
    assert path.rpartition("/")[2].encode() in host.get(host.url.removeprefix(host.origin), token=None).body
    assert host.post(f"{path}/marks", '\ufeff{"label": "开门"}\r\n'.encode()).status == 201

    with host.open("GET", f"{path}/live") as feed:
        assert feed.headers.get_content_type() == "text/event-stream"
        assert json.loads(feed.readline().removeprefix(b"data: "))["session"]["state"] == "running"
        stopped = host.post(f"{path}/stop").json
        updates = [json.loads(line.removeprefix(b"data: ")) for line in feed if line.strip()]
    assert (stopped["state"], stopped["simulated"], stopped["name"]) == ("stopped", True, "商店 <b>")
    assert updates[-1]["session"]["summary"] == stopped["summary"]

    frames = [
        frame for page in pages(host, f"{path}/samples?kind=frame&limit=25", "samples") for frame in page
    ]
    assert len(frames) == len({frame["time"] for frame in frames}) == stopped["summary"]["frames"]
    assert [mark["label"] for mark in host.get(f"{path}/marks").json["marks"]] == ["开门"]
    assert [session["id"] for session in host.get("/api/sessions").json["sessions"]] == [stopped["id"]]
    assert host.post(f"{path}/stop").status == host.post(f"{path}/marks", {"label": "late"}).status == 409


def test_scenarios_are_names_and_never_paths(serve, tmp_path):
    host = serve()
    listed = host.get("/api/devices").json
    assert [device["id"] for device in listed["devices"] if device["simulated"]] == ["sim"]
    file = tmp_path / "mine.json"
    file.write_text('{"frameTimesMs": [16.7]}')
    for scenario in [str(file), str(file.with_suffix("")), f"../{listed['scenarios'][0]}"]:
        assert host.post("/api/sessions", {"device": "sim", "scenario": scenario}).status == 400
    assert host.post("/api/sessions", {"device": "sim", "scenario": listed["scenarios"][0]}).status == 201


def test_streams_are_limited_and_end_with_the_host(serve):
    host = serve(maxStreams=1)
    path = host.record()
    assert host.ask("HEAD", f"{path}/live").status == 200
    with host.open("GET", f"{path}/live") as first:
        assert first.status == 200
        assert host.get(f"{path}/live").status == 503

    def reopened():
        feed = host.open("GET", f"{path}/live")
        return feed if feed.status == 200 else feed.close()

    with eventually(reopened) as feed:
        host.process.signal(signal.SIGINT)
        last = feed.read().strip().splitlines()[-1]
    assert json.loads(last.removeprefix(b"data: "))["session"]["state"] == "stopped"
    assert host.process.finish() == 0
    assert "Traceback" not in host.process.output


def test_sessions_are_paged_among_the_numbered_entities_of_other_plugins(serve):
    plugin = """
        from engine_host import ServiceEntity, hookimpl

        @hookimpl
        def plugin_start(host):
            ServiceEntity(host.service), ServiceEntity(host.service, 30)
    """
    host = serve({"res/plugins/mine.py": plugin}, plugins=["mine"])
    session = host.post("/api/sessions", {"device": "sim"}).json["id"]
    assert [entity["id"] for [entity] in pages(host, "/api/entities?limit=1", "entities")] == [1, session, 30]


def test_an_export_leaves_no_file_even_if_the_host_stops_before_a_thread_is_free(
    serve, tmp_path, monkeypatch
):
    plugin = """
        import asyncio, concurrent.futures, shutil
        from engine_host import hookimpl

        class NeverCleans(concurrent.futures.ThreadPoolExecutor):
            def submit(self, job, *arguments):
                if shutil.rmtree in getattr(job, "args", ()):
                    print("left in the queue")
                    return concurrent.futures.Future()
                return super().submit(job, *arguments)

        @hookimpl
        async def plugin_start():
            asyncio.get_running_loop().set_default_executor(NeverCleans())
    """
    (temporary := tmp_path / "t").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    host = serve({"res/plugins/busy.py": plugin}, plugins=["busy"])
    session = host.post("/api/sessions", {"device": "not-plugged-in"}).json["id"]
    assert host.get(f"/api/sessions/{session}/export?format=json").json["session"]["id"] == session
    host.process.wait_for("left in the queue")
    assert list(temporary.rglob(f"{session}.json"))
    host.process.signal(signal.SIGINT)
    assert host.process.finish() == 0
    assert not list(temporary.iterdir())
