"""The real pymobiledevice3 against the simulator, on each route."""

import os
import random
import subprocess
import sys

import psutil
import pytest
from devices import ROUTES, Child, recording, simulator

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.protocol import Connected, Ended, Frame, Gap, SourceState

each_route = pytest.mark.parametrize("route", ROUTES)


@each_route
def test_listed_frame_times_come_out_exactly_however_fast_they_are_played(route):
    chance = random.Random(1)
    times = [chance.choice([8.333, 16.667, 16.7, 33.4, 84.0, 100.0, 1250.5]) for _ in range(3000)]
    with recording({"frameTimesMs": times, "speed": 5000}, ios=ROUTES[route]) as collector:
        assert collector.finish() == Ended("finished")
    assert collector.frame_times == times
    assert collector.of(Gap) == []
    assert collector.of(Connected, route=route, simulated=True)
    assert collector.of(SourceState, source="frames")[-1].method == "signposts"
    assert collector.diagnostics["filterMatchedCount"] == 2 * 3001
    assert collector.diagnostics["filterMaxBurstMessageCount"] <= 64
    assert collector.diagnostics["collectorDropCount"] == collector.diagnostics["collectorDroppedBytes"] == 0
    assert collector.process.returncode == collector.simulator.process.returncode == 0


def test_two_frame_times_give_two_frames_and_an_end():
    with recording({"frameTimesMs": [16.7, 100.0], "speed": 20}) as collector:
        assert collector.finish() == Ended("finished")
    first, second = collector.of(Frame)
    assert collector.frame_times == [16.7, 100.0]
    assert second.time - first.time == pytest.approx(0.1)
    assert first.refresh_hz is None
    assert 0 < first.tap_callback <= first.filter_matched


@each_route
def test_a_stop_delivers_every_frame_that_was_received(route):
    with recording("120hz", ios=ROUTES[route], noisePerFrame=6) as collector:
        collector.until(Frame, count=30)
        assert collector.stop().finish() == Ended("stopped")
    frames = collector.of(Frame)
    assert collector.diagnostics["filterMatchedCount"] == 2 * (len(frames) + 1)
    assert collector.diagnostics["filterMessageCount"] == 8 * (len(frames) + 1)
    assert {(frame.refresh_hz, round(frame.duration_ms, 3)) for frame in frames} == {(120, 8.333)}


@pytest.mark.parametrize("command", [protocol.COLLECTOR_COMMAND, protocol.SIMULATOR_COMMAND])
def test_a_child_that_gets_no_job_just_exits(command):
    done = subprocess.run(command, input=b"", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


HOST = """
import sys
sys.path[:] = {path!r}
from devices import protocol, recording
with recording("120hz") as collector:
    collector.until(protocol.Frame)
    print(collector.job.usbmux, flush=True)
    sys.stdin.read()
"""


def test_both_children_exit_and_tidy_up_when_the_host_is_killed():
    with Child([sys.executable, "-c", HOST.format(path=sys.path)]) as host:
        address = host.process.stdout.readline().decode().strip()
        children = psutil.Process(host.process.pid).children()
        assert len(children) == 2
        host.process.kill()
    for _ in range(300):
        _, children = psutil.wait_procs(children, timeout=0.1)
        if not (children := [child for child in children if child.status() != psutil.STATUS_ZOMBIE]):
            break
    assert children == []
    assert not os.path.exists(os.path.dirname(address))


def test_a_temporary_folder_too_deep_for_a_socket_falls_back_to_loopback(tmp_path, monkeypatch):
    (deep := tmp_path / ("d" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    with recording("worked-example") as collector:
        collector.finish()
    assert collector.job.usbmux.startswith("127.0.0.1:")
    assert len(collector.frame_times) == 100
    assert list(deep.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no Unix sockets")
def test_only_its_owner_can_reach_a_simulator():
    with simulator() as device:
        assert os.stat(os.path.dirname(device.address.usbmux)).st_mode & 0o777 == 0o700


def test_the_host_s_side_never_imports_pymobiledevice3():
    code = (
        "import sys, engine_host.plugins.capture.plugin, engine_host.plugins.capture.simulator.__main__,"
        "engine_host.plugins.capture.collector.filter; sys.exit('pymobiledevice3' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
