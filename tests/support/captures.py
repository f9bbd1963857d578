"""Sessions for tests: of the simulator, or of messages that the test writes out."""

import asyncio
import json

from engine_host.plugins.capture import protocol
from engine_host.plugins.capture.archive import Archive
from engine_host.plugins.capture.request import Request

CAPTURE_ON = {"res/plugins.xml": "<root><plugin>capture</plugin></root>"}
ORIGIN = 5000.0
SIXTY = 1000 / 60
WORKED_EXAMPLE = [*[SIXTY] * 54, 100, *[SIXTY] * 3, 150, *[SIXTY] * 41]


def frames(times_ms, start=0.0, refresh=60.0):
    """Frame messages that follow one another from `start` on the session's timeline."""
    time = ORIGIN + start
    for duration in times_ms:
        time += duration / 1000
        yield protocol.Frame(time, duration, refresh, 0, 0)


def reading(time, source="sysmon", **values):
    return protocol.Sample(ORIGIN + time, source, values)


def opening(host_time=0.0, method="signposts"):
    return [
        protocol.Connected("0000", "Test phone", "iPhone15,2", "16.7", "usbmux", True),
        protocol.Clock(ORIGIN, host_time, 1.0, 0.0005),
        protocol.SourceState("frames", "running", None, method),
    ]


class WrittenLink:
    """Stands where the collector's pipe would. A callable among the messages is called in its turn."""

    def __init__(self, job, messages, ends):
        self.job = job
        self._messages = messages
        self._stop = asyncio.Event()
        if ends:
            self._stop.set()

    async def messages(self):
        for message in self._messages:
            if not callable(message):
                yield message
            elif waited := message():
                await waited
        await self._stop.wait()
        yield protocol.Ended("finished")

    def stop(self):
        self._stop.set()

    def replace_collector(self):
        pass

    async def close(self):
        pass


def start(host, messages=None, ends=True, **options):
    """Open a session: of `messages` if there are any, else of the simulator."""

    async def begin():
        session = host.plugins.get("capture").open(Request.checked(**options))
        if messages is not None:
            session.link = WrittenLink(session.link.job, messages, ends)
        return session

    return host.complete(begin())


def wait(host, condition, seconds=60):
    assert host.run_until(condition, seconds), host.log_text()


def finish(host, session, stop=False):
    if stop:
        host.service.call(session.stop)
    wait(host, session.ended.is_set, 150)
    return session.describe()


def record(host, messages=None, **options):
    return finish(host, start(host, messages, **options))


def scenario_file(folder, **keys):
    path = folder / f"scenario{len(list(folder.glob('scenario*')))}.json"
    path.write_text(json.dumps(keys))
    return path


def archive_of(host):
    return Archive(host.data_root)
