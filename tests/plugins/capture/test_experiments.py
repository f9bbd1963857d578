"""The fairness experiments, on an injected clock, beside the wall-time gate that this design replaced."""

import asyncio

from gates import ACTIVE, NOISE, WALL, OldPath, OurPath, at_once, trace_rows

MS = 1_000_000


class Clock:
    now = 0

    def __call__(self):
        return self.now


async def paced(items, clock, wait_ns):
    """Each item comes after a real suspension, long enough for the other tasks to fall idle."""
    for item in items:
        asyncio.get_running_loop().call_soon(setattr, clock, "now", clock.now + wait_ns)
        for _ in range(3):
            await asyncio.sleep(0)
        yield item


async def busy(items, clock, work_ns):
    for item in items:
        clock.now += work_ns
        yield item


async def through_the_pump(source, clock):
    path = OurPath(clock)
    await asyncio.gather(path.pump(source), path.pipeline.consume())
    await path._fold()
    return path


def frames(count):
    return [row.frame for row in trace_rows(count, 0)]


async def test_at_120_hz_the_wall_gate_yields_for_every_frame_and_ours_never():
    clock, rows = Clock(), trace_rows(1200, 0)
    old = await OldPath(WALL, clock).run(paced(rows, clock, 8_333_333))
    assert old.pump_gate.reasons == {WALL: 1200} and old.pump_gate.max_burst == 1

    ours = (await OurPath(clock).run(paced(rows, clock, 8_333_333))).diagnostics()
    assert (ours["deliveredEventCount"], ours["pumpYieldCount"], ours["filterYieldCount"]) == (1200, 0, 0)
    assert (ours["pumpQueueWait"]["p95Ms"], ours["pumpQueueWait"]["over500MsCount"]) == (0, 0)


async def test_waiting_upstream_shows_in_the_wall_span_only():
    clock = Clock()
    ours = (await through_the_pump(paced(frames(6), clock, 50 * MS), clock)).diagnostics()
    assert (ours["pumpMaxBurstDurationMs"], ours["pumpMaxActiveBurstDurationMs"]) == (50, 0)
    assert ours["pumpYieldCount"] == 0
    old = await OldPath(WALL, clock).run(paced(trace_rows(100, 0), clock, 10 * MS))
    assert old.pump_gate.reasons == {WALL: 100}


async def test_real_work_still_trips_active_time():
    clock = Clock()
    ours = (await through_the_pump(busy(frames(9), clock, 450_000), clock)).diagnostics()
    assert ours["pumpYieldReasonCounts"] == {"event-limit": 0, "active-time": 3}
    assert (ours["pumpMaxBurstCount"], ours["pumpMaxActiveBurstDurationMs"]) == (3, 1.35)


async def test_decoding_inside_the_await_is_seen_where_the_earlier_active_gate_was_blind():
    clock, rows = Clock(), [NOISE] * 640
    old = await OldPath(ACTIVE, clock).run(busy(rows, clock, 250_000))
    ours = (await OurPath(clock).run(busy(rows, clock, 250_000))).diagnostics()
    assert old.filter_gate.reasons == {"message-limit": 10}
    assert ours["filterYieldReasonCounts"] == {"message-limit": 0, "active-time": 160}


async def test_a_backlog_of_200_000_yields_by_count_and_drops_nothing():
    path = await through_the_pump(at_once(frames(200_000)), Clock())
    ours = path.diagnostics()
    assert ours["pumpYieldReasonCounts"] == {"event-limit": 6250, "active-time": 0}
    assert (ours["pumpMaxBurstCount"], ours["realtimeConsumerFairness"]["maxObservedBurstCount"]) == (32, 8)
    assert ours["consumedEventCount"] == path.recording.summary.frames.count == 200_000
    assert 2000 < ours["pumpQueueMaxDepth"] <= 2048


async def test_a_queue_that_dropped_when_full_would_lose_most_of_a_backlog():
    old = await OldPath(WALL, Clock()).run(at_once(trace_rows(20_000, 0)))
    assert old.drops > 10_000


async def test_a_flood_of_200_000_yields_by_count_and_others_run_between_bursts():
    path, seen = OurPath(Clock()), []

    async def heartbeat():
        while True:
            seen.append(path.filter.messages)
            await asyncio.sleep(0)

    beating = asyncio.create_task(heartbeat())
    ours = (await path.run(at_once([NOISE] * 200_000))).diagnostics()
    beating.cancel()
    assert ours["filterYieldReasonCounts"] == {"message-limit": 3125, "active-time": 0}
    assert ours["filterMaxBurstMessageCount"] == 64
    assert set(seen) == set(range(0, 200_001, 64))


async def test_in_a_mixed_stream_the_wall_filter_yields_for_every_match():
    clock, rows = Clock(), trace_rows(57, 6)
    old = await OldPath(WALL, clock).run(paced(rows, clock, 6 * MS))
    ours = (await OurPath(clock).run(paced(rows, clock, 6 * MS))).diagnostics()
    assert old.filter_gate.reasons == {WALL: 57}
    assert (ours["filterMessageCount"], ours["filterMatchedCount"], ours["filterYieldCount"]) == (399, 57, 0)


async def test_a_compressed_minute_with_noise_arrives_whole_and_in_order():
    rows = trace_rows(7200, 6)
    old = await OldPath(ACTIVE, Clock()).run(at_once(rows))
    assert (old.pump_gate.reasons, old.filter_gate.reasons) == ({"event-limit": 225}, {"message-limit": 787})

    path, seen = OurPath(Clock()), []
    path.pipeline._accept = seen.append
    ours = (await path.run(at_once(rows))).diagnostics()
    assert seen == frames(7200)
    assert ours["filterYieldReasonCounts"] == {"message-limit": 787, "active-time": 0}
    assert ours["pumpYieldReasonCounts"] == {"event-limit": 0, "active-time": 0}
    assert set(ours["realtimeConsumerFairness"]["yieldReasonCounts"]) == {"event-limit", "active-time"}
