import errno
import os
import socket

import pytest
from entity_projects import errors
from services import module

from engine_host.services import descriptors


@pytest.fixture
def host(boot):
    return boot({"scripts/interface/kbemain.py": ""}, virtual=False)


@pytest.fixture
def engine(host):
    return module(host, "interfaces")


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield ours, theirs


def read_all(host, connection):
    """Step the host while reading to the end."""
    connection.setblocking(False)
    received = bytearray()

    def ended():
        try:
            while chunk := connection.recv(2**20):
                received.extend(chunk)
        except BlockingIOError:
            return False
        return True

    assert host.run_until(ended, 60)
    return received


def test_readiness_callbacks_run_in_their_component_until_deregistered(host, engine, pair):
    ours, theirs = pair
    seen = []

    def writable(fd):
        engine.deregisterWriteFileDescriptor(fd)
        ours.send(b"hello")

    engine.registerReadFileDescriptor(ours.fileno(), lambda fd: seen.append((fd, print(ours.recv(9)))))
    engine.registerWriteFileDescriptor(ours.fileno(), writable)
    theirs.send(b"ping")
    assert host.run_until(lambda: seen, 30)
    engine.deregisterReadFileDescriptor(ours.fileno())
    theirs.send(b"more")
    host.run_for(0.02)
    assert (seen, theirs.recv(99)) == ([(ours.fileno(), None)], b"hello")
    assert "[interfaces] b'ping'" in host.log_text()


def test_a_socket_may_be_closed_before_it_is_deregistered(host, engine, pair):
    fd = pair[0].fileno()
    engine.registerReadFileDescriptor(fd, print)
    engine.registerWriteFileDescriptor(fd, print)
    pair[0].close()
    engine.deregisterReadFileDescriptor(fd)
    engine.deregisterWriteFileDescriptor(fd)
    host.run_for(0.01)
    assert not errors(host)


def test_misuse(host, engine):
    for arguments in (0, print), ("3", print), (3, None):
        with pytest.raises(SystemError, match="registerReadFileDescriptor"):
            engine.registerReadFileDescriptor(*arguments)
    with pytest.raises(SystemError, match="must be bytes"):
        engine.writeFileDescriptor(3, "text", print)


def test_an_echo_server_on_completions(host, engine):
    written, ends = [], []

    def received(fd, data, code):
        if data:
            engine.writeFileDescriptor(fd, data * 2**20, lambda *result: written.append(result[1:]))
        else:
            ends.append(code)
            socket.close(fd)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        engine.registerAcceptFileDescriptor(
            listener.fileno(), lambda _, client, code: engine.registerReadDataFileDescriptor(client, received)
        )
        with socket.create_connection(listener.getsockname()) as client:
            client.sendall(b"0123456789")
            client.shutdown(socket.SHUT_WR)
            assert read_all(host, client) == b"0123456789" * 2**20
        engine.deregisterAcceptFileDescriptor(listener.fileno())
    assert (written, ends, errors(host)) == ([(10 * 2**20, 0)], [0], [])


def test_pending_writes_never_reach_the_next_user_of_the_number(host, engine, pair):
    (first, first_peer), (second, second_peer) = pair, socket.socketpair()
    with second, second_peer:
        engine.writeFileDescriptor(first.fileno(), b"for the first", lambda *result: None)
        os.dup2(second.fileno(), first.fileno())
        engine.writeFileDescriptor(first.fileno(), b"for the second", lambda *result: None)
        assert read_all(host, first_peer) == b"for the first"
        assert second_peer.recv(99) == b"for the second"


def test_every_write_completes_once_when_the_peer_is_slow_and_then_gone(host, engine, pair, monkeypatch):
    monkeypatch.setattr(descriptors, "WRITE_LIMIT", 2**23)
    results = []
    for data in b"", b"x" * 2**22, b"y" * 2**22, b"z":
        engine.writeFileDescriptor(pair[0].fileno(), data, lambda *result: results.append(result[1:]))
    host.run_for(0.01)
    assert results == [(0, 0), (0, errno.ENOBUFS)]
    pair[1].close()
    assert host.run_until(lambda: len(results) == 4, 30)
    assert all(count == 0 and code for count, code in results[2:])
