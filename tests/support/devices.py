"""A real simulator and a real collector, driven through their pipes as the host drives them."""

import contextlib
import os
import subprocess
from collections import deque

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.simulator.scenario import load_scenario

APP = "com.example.game"
ROUTES = {"usbmux": "16.7", "tunnel": "17.5", "tunneld": "17.2"}


class Child:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.seen = []
        self._decoder = protocol.Decoder()
        self._unread = deque()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.process.stdout.close()
        self.process.wait()

    def send(self, job):
        self.process.stdin.write(protocol.encode([job]))
        self.process.stdin.flush()

    def __iter__(self):
        while True:
            while self._unread:
                self.seen.append(self._unread.popleft())
                yield self.seen[-1]
            data = os.read(self.process.stdout.fileno(), 1 << 16)
            if not data:
                return
            self._unread += self._decoder.feed(data)

    def until(self, kind, where=None, count=1, **fields):
        """Read on to the `count`th further message of that kind with those fields."""
        for message in self:
            matches = isinstance(message, kind) and all(getattr(message, k) == v for k, v in fields.items())
            if matches and (where is None or where(message)):
                count -= 1
                if not count:
                    return message
        raise AssertionError(f"no {kind.__name__} {fields}; the stream ended with {self.seen[-3:]}")

    def stop(self):
        self.process.stdin.close()
        return self

    def finish(self):
        """Read to the end, and return the last message."""
        deque(self, maxlen=0)
        return self.seen[-1]

    def of(self, kind, **fields):
        return [
            message
            for message in self.seen
            if isinstance(message, kind) and all(getattr(message, k) == v for k, v in fields.items())
        ]

    def values(self, metric):
        return [sample.values[metric] for sample in self.of(protocol.Sample) if metric in sample.values]

    @property
    def frame_times(self):
        return [frame.duration_ms for frame in self.of(protocol.Frame)]

    @property
    def diagnostics(self):
        return self.of(protocol.Diagnostics)[-1].values


@contextlib.contextmanager
def simulator(scenario="smooth", **changes):
    """A running simulator of a bundled scenario or a document; `.address` is its Listening message."""
    document = {**(load_scenario(scenario).document if isinstance(scenario, str) else scenario), **changes}
    with Child(protocol.SIMULATOR_COMMAND) as child:
        child.send(protocol.Simulate(document))
        child.address = child.until(protocol.Listening)
        child.limits = document.get("limits", {})
        yield child


@contextlib.contextmanager
def recording(scenario="smooth", job=None, **changes):
    """A collector that is recording a simulator of its own, which is `.simulator`."""
    with Child(protocol.COLLECTOR_COMMAND) as child, simulator(scenario, **changes) as child.simulator:
        address = child.simulator.address
        fields = {"udid": address.udid, "usbmux": address.usbmux, "limits": child.simulator.limits}
        child.job = protocol.Record(**{**fields, **(job or {})})
        child.send(child.job)
        yield child


def endless(scenario, route="usbmux", job=None, **changes):
    """Record a fault scenario without its ending, so that a slow machine cannot miss what follows."""
    return recording(scenario, job, **{"durationS": 1e6, "ios": ROUTES[route], **changes})


def run_job(job):
    with Child(protocol.COLLECTOR_COMMAND) as child:
        child.send(job)
        child.finish()
    return child
