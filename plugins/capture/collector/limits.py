"""Every wait and every buffer in the collector has one of these limits."""

from typing import NamedTuple


class Limits(NamedTuple):
    """Times are in seconds on the host's clock."""

    connect: float = 20  # to reach the Instruments service
    silence: float = 5  # for the device to answer, before the link counts as lost
    reconnect: float = 30  # to get a lost device back
    start: float = 5  # for a source to start
    stall: float = 15  # between a source's samples; some systems send sysmon only every 5 s
    probe: float = 3  # for frames to arrive while the display is busy
    lag: float = 5  # by which frames may arrive late
    restarts: float = 2  # of one source in a row, before it is marked failed
    backlog_bytes: float = 2 << 20  # of undecoded data for each tap: about what a stop has time to decode
    buffer: float = 65_536  # messages waiting for the host
    flush_interval: float = 0.1  # between writes to the host, each of which wakes it
