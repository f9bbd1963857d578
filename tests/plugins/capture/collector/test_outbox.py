import asyncio

from engine_host.plugins.capture.collector.outbox import Outbox
from engine_host.plugins.capture.protocol import Clock, Ended, Frame, Gap, Reconnecting, Sample


def frame(second):
    return Frame(float(second), 1000.0, None, 0, 0)


async def test_a_full_buffer_drops_samples_counts_them_and_keeps_the_rest():
    outbox, sent = Outbox(10), []
    for second in range(1, 101):
        outbox.put(frame(second))
    outbox.put(Sample(50.0, "sysmon", {"appCpu": 1.0}))
    outbox.put(Clock(50.0, 1.0, 1.0, 0.0))
    outbox.put(Reconnecting("unplugged"))
    outbox.close(Ended("stopped"))
    await outbox.deliver(sent.extend, 0)
    assert sent == [
        *map(frame, range(1, 11)),
        Reconnecting("unplugged"),
        Gap(10.0, 100.0, "frames", "dropped", 90),
        Gap(50.0, 50.0, "sysmon", "dropped", 1),
        Ended("stopped"),
    ]
    assert outbox.diagnostics() == {"collectorDropCount": 91, "collectorMaxBuffered": 11}


async def test_the_gap_comes_before_the_frames_that_follow_it():
    outbox, sent = Outbox(2), []
    for second in (1, 2, 3):
        outbox.put(frame(second))
    delivery = asyncio.create_task(outbox.deliver(sent.extend, 0))
    while len(sent) < 3:
        await asyncio.sleep(0.001)
    outbox.put(frame(4))
    outbox.close(Ended("stopped"))
    await delivery
    assert sent == [frame(1), frame(2), Gap(2.0, 3.0, "frames", "dropped", 1), frame(4), Ended("stopped")]
