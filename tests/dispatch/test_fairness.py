import asyncio

import pytest

from engine_host import FairnessGate

MS = 1_000_000


class Clock:
    now = 0

    def __call__(self):
        return self.now


async def drive(gate, source):
    async def loop():
        async for _ in source:
            if gate.spent():
                await asyncio.sleep(0)
        return "done"

    return await gate.run(loop())


async def items(clock, count, work=0, wait=None):
    for _ in range(count):
        if wait is not None:
            asyncio.get_running_loop().call_soon(setattr, clock, "now", clock.now + wait)
            await asyncio.sleep(0)
        clock.now += work
        yield


async def test_the_count_limit_comes_before_the_time_limit():
    clock = Clock()
    gate = FairnessGate(4, "message-limit", clock=clock)
    assert await drive(gate, items(clock, 12, work=MS // 4)) == "done"
    assert gate.reasons == {"message-limit": 3, "active-time": 0}


async def test_work_inside_an_await_that_does_not_suspend_is_active_time():
    clock = Clock()
    gate = FairnessGate(32, clock=clock)
    await drive(gate, items(clock, 9, work=450_000))
    assert gate.reasons == {"event-limit": 0, "active-time": 3}
    assert (gate.max_burst, gate.max_active_ns) == (3, 1_350_000)


async def test_a_suspension_ends_the_burst_and_its_wait_is_only_reported():
    clock = Clock()
    gate = FairnessGate(32, clock=clock)
    await drive(gate, items(clock, 100, work=600_000, wait=50 * MS))
    assert gate.yields == 0
    assert (gate.max_burst, gate.max_active_ns, gate.max_wall_ns) == (1, 600_000, 50_600_000)


async def test_cancellation_and_errors_reach_the_work():
    seen = []

    async def work():
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            seen.append("cancelled")
            await asyncio.sleep(0)
            raise ValueError("in clean-up") from None

    task = asyncio.create_task(FairnessGate(8).run(work()))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(ValueError, match="in clean-up"):
        await task
    assert seen == ["cancelled"]
