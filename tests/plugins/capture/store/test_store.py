import asyncio
import contextlib
import json
import os
import random
import re
import signal
import sqlite3
import time

import psutil
import pytest
from captures import (
    CAPTURE_ON,
    SIXTY,
    archive_of,
    finish,
    frames,
    opening,
    record,
    scenario_file,
    start,
    wait,
)
from hosts import write_project

from engine_host import HostError
from engine_host.plugins.capture.archive import Archive
from engine_host.plugins.capture.store.layout import session_path
from engine_host.plugins.sessions.errors import WrongState

KILLS = int(os.environ.get("ENGINE_HOST_KILLS", "2"))

MARKING_PLUGIN = """
    import itertools
    from engine_host import hookimpl

    requires = ["capture"]

    @hookimpl
    def plugin_start(host):
        host.service.spawn(mark_for_ever(host.plugins.get("capture")))

    async def mark_for_ever(capture):
        session = await capture.start(scenario="120hz")
        for number in itertools.count():
            await capture.mark(session.id, str(number))
            print(f"acknowledged {number} with {session.summary.frames} frames;", session.state)
"""


def stored_frames(archive, session_id):
    return archive.statistics(session_id)["summary"]["frames"]


@pytest.mark.parametrize("seed", range(KILLS))
def test_after_kill_9_all_that_was_acknowledged_is_there(cli, tmp_path, seed):
    files = {"res/plugins.xml": "<root><plugin>mine</plugin></root>", "res/plugins/mine.py": MARKING_PLUGIN}
    host = cli("run", write_project(tmp_path / "project", files), "--data", tmp_path / "data")
    host.wait_for("acknowledged" if seed % 4 == 1 else "frames; running")
    time.sleep(random.Random(seed).uniform(0, 1.5))
    children = psutil.Process(host.process.pid).children()
    host.signal(signal.SIGKILL)
    host.finish()

    archive = Archive(tmp_path / "data")
    [session] = archive.sessions()["sessions"]
    assert (session["state"], session["diagnostics"]["dataCompleteness"]) == ("interrupted", "partial")
    number, frame_count = map(int, re.findall(r"acknowledged (\d+) with (\d+) frames;", host.output)[-1])
    labels = [mark["label"] for mark in archive.timeline(session["id"], points=20_000)["marks"]]
    assert set(labels) >= {str(each) for each in range(max(0, number - 19_000), number + 1)}
    assert stored_frames(archive, session["id"]) == session["summary"]["frames"] >= frame_count
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            deadline = time.monotonic() + 30
            while child.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, child.cmdline()
                time.sleep(0.05)


def test_samples_are_stored_within_a_second_unasked(boot):
    host = boot(CAPTURE_ON)
    session = start(host, [*opening(), *frames([SIXTY] * 9)], ends=False)
    wait(host, lambda: session.state == "running")
    host.run_for(0.3)
    wait(host, lambda: stored_frames(archive_of(host), session.id) == 9)
    assert session.state == "running"


def test_a_full_disk_fails_the_session_and_keeps_what_was_written(boot):
    host = boot(CAPTURE_ON)

    def fill_the_disk():
        writer = session._writer
        return asyncio.wrap_future(writer._thread.submit(writer._db.execute, "PRAGMA max_page_count = 40"))

    session = start(host, [*opening(), fill_the_disk, *frames([SIXTY] * 20_000)], ends=False)
    ended = finish(host, session)
    assert ended["state"] == "failed" and "disk is full" in ended["error"]
    stored = archive_of(host).session(session.id)
    assert (stored["state"], stored["error"]) == ("failed", ended["error"])
    assert 0 < stored["summary"]["frames"] == stored_frames(archive_of(host), session.id) < 20_000


def test_a_limit_on_file_size_does_the_same_to_the_command(cli, tmp_path):
    resource = pytest.importorskip("resource")
    scenario = scenario_file(tmp_path, speed=50)
    command = cli(
        *("capture", "--scenario", scenario, "--data", tmp_path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000)),
    )
    assert command.finish() == 1 and "The disk may be full" in command.output
    stored = Archive(tmp_path).session("latest")
    assert stored["state"] == "failed" and "disk" in stored["error"]
    assert stored["summary"]["frames"] == stored_frames(Archive(tmp_path), "latest")


def test_a_folder_that_cannot_be_written_refuses_the_start(boot):
    host = boot(CAPTURE_ON)
    (host.data_root / "sessions").write_text("in the way")
    with pytest.raises(HostError, match="cannot store the session"):
        host.complete(host.plugins.get("capture").start())


def test_a_newer_or_damaged_file_is_refused_untouched_and_hides_no_other(boot, cli):
    host = boot(CAPTURE_ON)
    good, newer, damaged = (record(host, opening())["id"] for _ in range(3))
    with contextlib.closing(sqlite3.connect(session_path(host.data_root, newer))) as db:
        db.execute("PRAGMA user_version = 99")
    session_path(host.data_root, damaged).write_text("not a database, whatever its name says" * 9)
    before = {path: path.read_bytes() for path in (host.data_root / "sessions").iterdir()}

    with pytest.raises(HostError, match=r"format 99.*Upgrade"):
        archive_of(host).session(newer)
    listing = cli("sessions", "--data", host.data_root)
    assert listing.finish() == 1
    assert good in listing.output and "format 99" in listing.output and "not a database" in listing.output
    assert {path: path.read_bytes() for path in (host.data_root / "sessions").iterdir()} == before


def test_several_processes_share_a_data_folder(boot, cli, tmp_path):
    first, second = (boot(CAPTURE_ON, data=tmp_path / "shared") for _ in range(2))
    running = start(first, [*opening(), *frames([SIXTY] * 9)], ends=False)
    wait(first, lambda: running.summary.frames)
    first.complete(running.saved())
    record(second, opening())
    with pytest.raises(WrongState, match="running in another process"):
        second.complete(second.plugins.get("capture").stop(running.id))
    assert archive_of(first).session(running.id)["state"] == "running"

    listing = cli("sessions", "--json", "--data", tmp_path / "shared")
    assert listing.finish() == 0
    assert [each["state"] for each in json.loads(listing.output)] == ["stopped", "running"]
    assert finish(first, running, stop=True)["state"] == "stopped"
