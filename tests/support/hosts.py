"""Projects written on the spot, and hosts that run them."""

import io
import os
import signal
import subprocess
import sys
import textwrap
import threading

import pytest

import engine_host

ASYNCIO_ON = {"res/server/kbengine.xml": "<root><asyncioRepeatOffset>0.01</asyncioRepeatOffset></root>"}


def write_project(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        )
    return folder


@pytest.fixture(params=["uvloop", "asyncio"])
def either_loop(request, monkeypatch):
    pytest.importorskip(request.param)
    monkeypatch.setenv("ENGINE_HOST_LOOP", request.param)
    return request.param


@pytest.fixture
def boot(tmp_path):
    """Start a host on a dict of files, or on a folder."""
    hosts = []

    def boot(files, virtual=True, **options):
        folder = write_project(tmp_path / f"project{len(hosts)}", files) if isinstance(files, dict) else files
        options.setdefault("data", tmp_path / f"data{len(hosts)}")
        log = options.setdefault("log_stream", io.StringIO())
        host = engine_host.Host(folder, clock=engine_host.VirtualClock() if virtual else None, **options)
        host.log_text = log.getvalue
        hosts.append(host)
        host.start()
        return host

    yield boot
    for host in reversed(hosts):
        host.stop()
        print(host.log_text())


class Command:
    """A running `engine-host`, in a process group of its own as under a terminal."""

    def __init__(self, arguments, **options):
        options.setdefault("stderr", subprocess.STDOUT)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "engine_host", *map(str, arguments)],
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            **options,
        )
        self.output = ""
        self._changed = threading.Condition()
        self._ended = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                with self._changed:
                    self.output += line
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def wait_for(self, text, timeout=60):
        """Return the first line that holds `text`."""
        with self._changed:
            self._changed.wait_for(lambda: text in self.output or self._ended, timeout)
        assert text in self.output, self.output
        return next(line for line in self.output.splitlines() if text in line)

    def signal(self, number=signal.SIGINT):
        os.killpg(self.process.pid, number)

    def finish(self, timeout=60):
        status = self.process.wait(timeout)
        self._reader.join(timeout)
        return status


@pytest.fixture
def cli():
    commands = []

    def start(*arguments, **options):
        commands.append(Command(arguments, **options))
        return commands[-1]

    yield start
    for command in commands:
        if command.process.poll() is None:
            command.signal(signal.SIGKILL)
        command.finish()
        print(command.output)
