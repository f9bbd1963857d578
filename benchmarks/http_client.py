"""The client of the network benchmarks: `python -m benchmarks.http_client MODE PORT`. Prints one figure."""

from __future__ import annotations

import random
import selectors
import socket
import statistics
import sys
import time

REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


def connect(port: int, count: int) -> list[socket.socket]:
    connections = []
    for _ in range(count):
        connections.append(socket.create_connection(("127.0.0.1", port), timeout=30))
        connections[-1].sendall(REQUEST)
        connections[-1].recv(4096)
    return connections


def round_trip(port: int) -> float:
    """The median, in milliseconds, of requests that come at random moments."""
    [connection], chance, times = connect(port, 1), random.Random(1), []
    for _ in range(200):
        time.sleep(chance.uniform(0, 0.01))
        began = time.perf_counter()
        connection.sendall(REQUEST)
        connection.recv(4096)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def throughput(port: int) -> float:
    """Requests a second over 32 connections."""
    selector = selectors.DefaultSelector()
    for connection in connect(port, 32):
        selector.register(connection, selectors.EVENT_READ, connection)
        connection.sendall(REQUEST)
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < 3:
        for key, _ in selector.select(30):
            key.data.recv(4096)
            key.data.sendall(REQUEST)
            count += 1
    return count / (time.perf_counter() - began)


def burst(port: int) -> float:
    """Milliseconds until 500 sockets that ask at once all have their answer."""
    connections, times = connect(port, 500), []
    for _ in range(20):
        time.sleep(0.033)
        began = time.perf_counter()
        for connection in connections:
            connection.sendall(REQUEST)
        for connection in connections:
            connection.recv(4096)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


if __name__ == "__main__":
    print({"round_trip": round_trip, "throughput": throughput, "burst": burst}[sys.argv[1]](int(sys.argv[2])))
