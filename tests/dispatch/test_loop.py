"""The parts of a loop that the host supplies itself, or must keep from harming it."""

import asyncio
import signal
import socket
import sys
import threading
import time

import pytest
from hosts import ASYNCIO_ON

TWO = {**ASYNCIO_ON, "scripts/base/kbemain.py": "", "scripts/interface/kbemain.py": ""}


@pytest.fixture
def host(boot, either_loop):
    return boot(TWO)


@pytest.fixture
def base(host):
    return host.components["baseapp"]


def test_a_signal_between_pumps_reaches_every_component(host, base):
    before, heard = signal.getsignal(signal.SIGTERM), []
    for name in ("baseapp", "interfaces"):
        host.components[name].loop.add_signal_handler(signal.SIGTERM, heard.append, name)
    signal.raise_signal(signal.SIGTERM)
    host.run_for(1)
    assert sorted(heard) == ["baseapp", "interfaces"]
    assert base.loop.remove_signal_handler(signal.SIGTERM)
    assert not base.loop.remove_signal_handler(signal.SIGTERM)
    host.stop()
    assert signal.getsignal(signal.SIGTERM) is before


def test_a_scripts_signal_handler_leaves_the_hosts_in_place(host, base):
    def listen_and_signal():
        base.loop.add_signal_handler(signal.SIGTERM, print, "the script heard")
        signal.raise_signal(signal.SIGTERM)

    host.dispatcher.call_later(1, listen_and_signal)
    host.run(1000)
    assert "the script heard" in host.log_text()
    assert host.dispatcher.clock.now() < 10


def test_an_exit_in_an_io_callback_is_logged_and_the_loop_goes_on(host, base):
    async def main():
        near, far = socket.socketpair()
        with near, far:
            base.loop.add_reader(near, lambda: (base.loop.remove_reader(near), sys.exit(3)))
            far.send(b"x")
            return await asyncio.sleep(1, "went on")

    assert host.complete(main(), base) == "went on"
    assert host.log_text().count("SystemExit: 3") == 1


@pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks came with 3.12")
def test_eager_tasks(host, base):
    async def main():
        base.loop.set_task_factory(asyncio.eager_task_factory)
        task = asyncio.create_task(answer(), name="quick")
        return task.get_name(), task.result()

    async def answer():
        return 42

    assert host.complete(main(), base) == ("quick", 42)


@pytest.mark.parametrize("delays", [(0, 0, 0), (0.04, 0.02, 0), (0, 0.04, 0.02)])
def test_virtual_time_does_not_show_how_fast_threads_are(host, base, delays):
    trace = []

    async def job(number):
        await asyncio.to_thread(time.sleep, delays[number])
        trace.append((number, round(base.loop.time(), 6)))

    async def main():
        await asyncio.gather(*map(job, range(3)))

    host.complete(main(), base)
    assert trace == [(0, 0.02), (1, 0.02), (2, 0.02)]


def test_a_thread_job_may_wait_for_a_later_one(host, base):
    async def main():
        event = threading.Event()
        first = base.loop.run_in_executor(None, event.wait, 30)
        await asyncio.to_thread(int)
        event.set()
        return await first

    assert host.complete(main(), base) is True


def test_a_blocking_callback_gets_a_threads_result_and_error(base):
    assert base.call(base.loop.run_until_complete, asyncio.to_thread(int, "7")) == 7
    with pytest.raises(ValueError, match="seven"):
        base.call(base.loop.run_until_complete, asyncio.to_thread(int, "seven"))


def test_a_write_made_outside_the_host_is_sent(host, base):
    near, far = socket.socketpair()
    with far:
        _, writer = host.complete(asyncio.open_connection(sock=near), base)
        host.run_for(1)
        writer.write(b"direct")
        host.run_for(1)
        far.settimeout(0)
        assert far.recv(16) == b"direct"
        writer.close()


def test_servers_and_connections_left_open_end_with_the_host(host, base):
    accepted = []

    async def serve(reader, writer):
        accepted.append(writer)
        await reader.read()

    server = host.complete(asyncio.start_server(serve, "127.0.0.1", 0), base)
    address = server.sockets[0].getsockname()
    with socket.create_connection(address, timeout=10) as client:
        assert host.run_until(lambda: accepted, 10)
        host.stop()
        assert client.recv(1) == b""
    socket.create_server(address).close()
    assert "ERROR" not in host.log_text()
    accepted[0].close()


def test_a_blocking_callback_jumps_virtual_time(base):
    base.call(base.loop.run_until_complete, asyncio.sleep(86400))
    assert base.loop.time() == pytest.approx(86400)


def test_only_an_interrupt_gets_past_the_host(host, base):
    class Own(BaseException):
        pass

    def throw(kind):
        raise kind("thrown")

    def on_the_loop(kind):
        base.loop.call_soon(throw, kind)
        host.run_for(1)

    for run in (lambda kind: base.invoke(throw, kind), on_the_loop):
        run(Own)
        for kind in (KeyboardInterrupt, pytest.fail.Exception):
            with pytest.raises(kind):
                run(kind)
    assert host.log_text().count("Own: thrown") == 2
