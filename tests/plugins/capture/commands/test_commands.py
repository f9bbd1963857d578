import io
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from captures import CAPTURE_ON, SIXTY, WORKED_EXAMPLE, frames, opening, reading, record, scenario_file

from engine_host.cli.main import main
from engine_host.plugins.capture.commands.view import live_view
from engine_host.plugins.capture.diagnostics import verify


def test_json_prints_only_the_session(cli, tmp_path):
    scenario = scenario_file(tmp_path, frameTimesMs=WORKED_EXAMPLE, speed=20)
    command = cli("capture", "--device", "sim", "--scenario", scenario, "--json", stderr=subprocess.DEVNULL)
    assert command.finish() == 0
    session = json.loads(command.output)
    assert (session["state"], session["simulated"], session["summary"]["frames"]) == ("stopped", True, 100)


def test_ctrl_c_gives_the_summary_and_the_simulator_passes_verify(cli):
    command = cli("capture", "--device", "sim", "--verify")
    command.wait_for(" 2 s  FPS")
    command.signal()
    assert command.finish() == 0
    assert command.output.count("\npass ") == 6 and "[simulated], stopped" in command.output


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_sigterm_to_every_process_as_a_service_manager_sends_it_loses_nothing(cli):
    command = cli("capture", "--scenario", "smooth")
    command.wait_for(" s  FPS")
    for child in psutil.Process(command.process.pid).children():
        child.terminate()
    command.signal(signal.SIGTERM)
    assert command.finish() == 0
    assert "crashed" not in command.output and command.output.split()[-2:] == ["Data", "complete"]


def test_a_replay_gives_the_same_result(cli, tmp_path):
    def capture(*arguments):
        command = cli("capture", "--json", *arguments, stderr=subprocess.DEVNULL)
        assert command.finish() == 0
        return json.loads(command.output)

    scenario = scenario_file(tmp_path, frameTimesMs=WORKED_EXAMPLE, repeat=10, speed=10)
    first = capture("--scenario", scenario, "--raw", tmp_path / "raw")
    again = capture("--replay", tmp_path / "raw")
    assert again["summary"] == first["summary"] and first["summary"]["frames"] == 1000
    assert again["simulated"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["capture", "--device", "0000"], "usbmuxd"),
        (["capture", "--scenario", "nowhere.json"], "no scenario or file"),
        (["capture", "--device", "sim", "--duration", "-1"], "duration must be"),
        (["capture", "--replay", "x", "--device", "sim"], "cannot go with --replay"),
        (["export", "latest"], "no session"),
        (["sessions", "--data", "nowhere"], "no such data folder"),
    ],
)
def test_a_mistake_gets_one_message(cli, tmp_path, arguments, message):
    command = cli(*arguments, cwd=tmp_path)
    assert command.finish() == 1
    [line] = command.output.splitlines()
    assert message in line


def test_an_app_that_never_shows_fails_the_capture(cli):
    command = cli("capture", "--scenario", "worked-example", "--app", "com.example.gaem")
    assert command.finish() == 1
    assert "com.example.gaem was never in the foreground" in command.output
    assert "[simulated], failed" in command.output and "100, while the app was away" in command.output


def test_an_export_to_standard_output_is_utf_8_in_any_locale(boot, cli):
    host = boot(CAPTURE_ON)
    record(host, [*opening(), reading(0.5, "battery", batteryTemperature=30)])
    command = cli(
        "export", "latest", "--data", host.data_root, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert command.finish() == 0 and "(°C)" in command.output


def test_devices_lists_the_simulator_and_what_is_missing(cli):
    command = cli("devices", "--json")
    assert command.finish() == 0
    simulator, missing = json.loads(command.output)
    assert (simulator["id"], simulator["ready"], simulator["simulated"]) == ("sim", True, True)
    assert not missing["ready"] and "usbmuxd" in missing["needs"][0]


@pytest.fixture
def pair(boot):
    """A smooth session and one with two janks, and the option that finds them."""
    host = boot(CAPTURE_ON)
    smooth = record(host, [*opening(), *frames([SIXTY] * 100)], name="\x1b[2Jsmooth")
    janky = record(host, [*opening(), *frames(WORKED_EXAMPLE)])
    counted = record(host, opening(method="counter"))
    return smooth, janky, counted, f"--data={host.data_root}"


@pytest.mark.parametrize(
    ("order", "threshold", "status", "message"),
    [
        ((0, 1), "fps=12%", 0, ""),
        ((0, 1), "fps=11%", 1, "fps went from 60 to 53.097"),
        ((0, 1), "jank=2", 0, ""),
        ((0, 1), " BigJank = 0 ", 1, "bigJank went from 0 to 1"),
        ((0, 1), "jank=500%", 1, "jank went from 0 to 2"),
        ((1, 0), "fps=0", 0, ""),
        ((0, 2), "jank=9", 1, "jank was not measured in B"),
        ((0, 1), "fsp=1", 1, "neither session measured"),
        ((0, 1), "fps=nan", 1, "must be like"),
    ],
)
def test_thresholds_set_the_exit_status(pair, capsys, order, threshold, status, message):
    ids = [pair[index]["id"] for index in order]
    assert main(["compare", *ids, pair[-1], "--threshold", threshold]) == status
    assert message in capsys.readouterr().err


def test_listings_label_simulated_data_and_escape_control_codes(pair, capsys, tmp_path):
    assert main(["sessions", pair[-1]]) == main(["sessions", pair[0]["id"], pair[-1]]) == 0
    shown = capsys.readouterr().out
    assert shown.count("[simulated]") == 4 and "\x1b" not in shown and "jank unavailable" in shown
    assert main(["export", pair[1]["id"], pair[-1], "--output", str(tmp_path / "a.json")]) == 0
    assert json.loads((tmp_path / "a.json").read_text())["session"] == pair[1]


@pytest.mark.parametrize(("name", "key"), [("a.JSON", "samples"), ("a.trace.json", "traceEvents")])
def test_an_export_s_format_follows_the_file_s_name(pair, tmp_path, name, key):
    assert main(["export", "latest", pair[-1], "--output", str(tmp_path / name)]) == 0
    assert key in json.loads((tmp_path / name).read_text())


@pytest.mark.parametrize("arguments", [["export", "latest"], ["sessions"]])
def test_a_file_that_does_not_fit_is_not_left_half_written(pair, cli, tmp_path, arguments):
    resource = pytest.importorskip("resource")
    path = tmp_path / "out"
    command = cli(
        *arguments,
        pair[-1],
        f"--output={path}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert command.finish() == 1
    assert "cannot write" in command.output and not path.exists()


def test_the_terminal_view_draws_a_panel(pair):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    with live_view(terminal := Terminal(), quiet=False) as (show, _):
        show({"session": pair[1], "seconds": [{"fps": 30}, {"fps": 60}]})
    assert "▄█" in terminal.getvalue() and "BigJank 1" in terminal.getvalue()


@pytest.mark.parametrize(
    ("failing", "change"),
    [
        (0, {"pumpYieldReasonCounts": {"wall-time": 1}}),
        (1, {"pumpYieldCount": 104}),
        (2, {"pumpQueueWait": {"p95Ms": 354.888, "over500MsCount": 0}}),
        (3, {"dataCompleteness": "partial"}),
        (4, {"stopDurationMs": 2000}),
        (5, {"realtimeConsumerFairness": {"maxObservedBurstCount": 9}}),
    ],
)
def test_each_criterion_can_fail_alone(pair, failing, change):
    good = {
        "filterYieldReasonCounts": {},
        "pumpQueueWait": {"p95Ms": 1, "over500MsCount": 0},
        "stopDurationMs": 9,
    }
    criteria = verify({**pair[1]["diagnostics"], **good, "pumpYieldCount": 3, **change})
    assert [index for index, each in enumerate(criteria) if not each.passed] == [failing]
