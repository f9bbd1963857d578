"""The decoding rules, on a device that exists only as calls."""

import random
import struct

import pytest

from engine_host.plugins.capture.collector.interpreter import Interpreter
from engine_host.plugins.capture.protocol import Clock, Frame, Gap, Sample

MS = 24_000
BOOT = 1_000_000 * MS
END_TIME = "%{public, signpost.description:end_time}llu"


class Device:
    def __init__(self):
        self.events = []
        self.interpreter = Interpreter(self.events.append)
        self.feed = self.interpreter.feed
        self.swap = 0
        self.map(0)
        self.read_clock(0)

    def map(self, ms, slept_ms=0):
        prefix = "DTActivityTraceTapDeviceMach"
        now = BOOT + round(ms * MS)
        self.feed(
            "mapping", {f"{prefix}ContinuousTimeKey": now, f"{prefix}AbsoluteTimeKey": now - slept_ms * MS}
        )

    def read_clock(self, ms, slept_ms=0):
        self.feed("clock", BOOT + (ms - slept_ms) * MS, 125, 3, ms / 1000, 0.0001)

    def row(self, event, ms, format_string="", *arguments):
        self.swap += 1
        columns = {"subsystem": "com.apple.coreanimation", "category": "IOMFBServer", "name": "FrameLifetime"}
        columns |= {"time": (BOOT + ms * MS).to_bytes(8, "little"), "identifier": bytes([self.swap])}
        message = [[b"uint64\0", value.to_bytes(8, "little")] for value in arguments]
        self.feed("row", {**columns, "event_type": event, "format_string": format_string, "message": message})

    def present(self, *moments):
        for ms in moments:
            self.row("End", ms)

    def outcome(self):
        self.interpreter.finish()
        return [
            getattr(each, "duration_ms", None) or each.cause
            for each in self.events
            if type(each) in (Frame, Gap)
        ]

    def values(self):
        return [each.values for each in self.events if isinstance(each, Sample)]


@pytest.mark.parametrize(
    ("format_string", "arguments", "hertz"),
    [
        ("%{name=refresh_interval}llu %{name=frame_seed}x", [200_000, 7], 120),
        ("100%% %{public, name=frame_seed}#x %{public,name=refresh_interval}llu", [7, 200_000], 120),
        (f"{END_TIME} %{{name=refresh_interval}}llu", [5, 400_000], 60),
        (f"{END_TIME} %{{name=refresh_interval}}llu", [400_000], 60),
        ("%{name=frame_seed}x %{name=refresh_interval}llu", [7], None),
        ("", [], None),
    ],
)
def test_arguments_are_found_by_name_or_not_at_all(format_string, arguments, hertz):
    device = Device()
    device.row("Begin", 1, format_string, *arguments)
    device.present(10, 20)
    assert device.outcome() == [10]
    assert device.events[-1].refresh_hz == hertz


def test_signposts_that_the_device_skipped_are_a_gap():
    device = Device()
    device.present(0, 16)
    device.row("End", 176, "%{name=prev_frame}llu", BOOT + 160 * MS)
    assert device.outcome() == [16, "lost", 16]


@pytest.mark.parametrize(("fps", "expected"), [(60, "lost"), (0, 2984)])
def test_a_long_frame_is_believed_unless_the_counter_saw_frames_in_it(fps, expected):
    device = Device()
    device.present(0, 16)
    for second, count in enumerate([0, 1, fps]):
        device.feed(
            "graphics",
            {"CoreAnimationFramesPerSecond": count, "XRVideoCardRunTimeStamp": second * 1e6},
            second,
        )
    device.present(3000)
    assert device.outcome() == [16, expected]


def test_a_row_too_late_to_be_placed_is_counted():
    device = Device()
    device.present(*range(0, 1000, 100), 50)
    assert device.outcome() == [100] * 9
    assert device.interpreter.skipped == {"late row": 1}


def test_a_sleep_is_not_a_frame_though_its_end_arrives_before_the_clock_tells():
    device = Device()
    device.present(0, 16, *range(1016, 1600, 16))
    device.map(1700, slept_ms=984)
    device.read_clock(1700, slept_ms=984)
    assert device.outcome() == [16, "asleep", *[16] * 36]


def test_frames_that_never_resume_leave_a_gap_to_the_end():
    device = Device()
    device.present(0, 16)
    device.feed("source", "frames", "restarting", "it stopped", 0.5)
    device.read_clock(2000)
    assert device.outcome() == [16, "restarted"]


def test_kdebug_counts_one_of_each_pair_of_its_event():
    device = Device()
    event = 0x31800344
    hits = [(0, event | 1), (1, event | 2), (5, 0x31800318), (20, event | 1), (21, event | 2)]
    device.feed(
        "kdebug", b"".join(struct.pack("<Q40xI12x", BOOT + ms * MS, code) for ms, code in hits), event
    )
    assert device.outcome() == [20]


@pytest.mark.parametrize("milliamps", [-500, 500, 2**64 - 500])
def test_battery_power_is_the_same_however_the_current_is_signed(milliamps):
    device = Device()
    device.feed("battery", {"Voltage": 4000, "InstantAmperage": milliamps, "Temperature": None}, 0.0)
    assert device.values() == [{"batteryPower": 2000}]


def test_a_total_that_restarts_or_changes_hands_gives_no_rate():
    device = Device()
    for second, (pid, total) in enumerate([(1, 100), (1, 300), (1, 50), (1, 60), (2, 9000), (2, 9005)]):
        device.feed("network", {"net.rx.bytes": total, "time": second}, pid, second)
    assert [values["appNetworkIn"] for values in device.values()] == [200, 10, 5]


@pytest.mark.parametrize(("ios", "measured"), [("13.7", False), ("14.0", True)])
def test_process_cpu_is_left_out_where_the_system_misreports_it(ios, measured):
    device = Device()
    device.feed("connected", "udid", None, None, ios, "usbmux", False)
    device.feed("source", "sysmon", "running", None, 0.0)
    device.feed("sysmon", {"Processes": {7: [7, 2.5, 1000, 3, 0]}}, 7, 0.0)
    assert device.values() == [{"appMemory": 1000, "appThreads": 3} | ({"appCpu": 2.5} if measured else {})]


@pytest.mark.parametrize("seed", range(10))
def test_the_mapping_holds_for_an_hour_of_drift_and_slow_lopsided_answers(seed):
    chance, clocks = random.Random(seed), []
    rate = 1 + chance.uniform(-500e-6, 500e-6)
    feed = Interpreter(clocks.append).feed
    for second in range(3600):
        # One answer in five is held up behind a backlog, on its way back only.
        out, back = chance.uniform(0, 0.001), chance.uniform(0, 0.4 if second % 5 == 4 else 0.001)
        feed(
            "clock",
            BOOT + round((second + out) * rate * 1000 * MS),
            125,
            3,
            second + (out + back) / 2,
            (out + back) / 2,
        )
        clock = clocks[-1]
        assert isinstance(clock, Clock)
        for host_time in (second - 0.5, second + 1):
            assert abs(clock.to_host(1000 + host_time * rate) - host_time) < 0.005
        assert abs(clock.to_host(1000 + second * rate) - second) <= clock.error + 0.0005
