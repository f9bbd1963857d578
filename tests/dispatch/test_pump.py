import asyncio
import math
import random
import socket
import time

import pytest


def spin(rig, cost=0.0):
    steps = []

    async def forever():
        while True:
            steps.append(rig.clock.now())
            rig.clock.advance(cost)
            await asyncio.sleep(0)

    rig.loop.create_task(forever())
    return steps


@pytest.mark.parametrize(
    ("cost", "rounds", "reason"), [(0, 64, "max-rounds"), (0.0001, 20, "budget"), (0.001, 8, "budget")]
)
def test_a_busy_pump_keeps_the_engines_limits(rig, cost, rounds, reason):
    rig = rig()
    steps = spin(rig, cost + 1e-9)
    rig.run_to(0.0195)
    assert len(steps) == rounds
    assert rig.pump.stats.stop_reasons == {reason: 1}
    assert rig.pump.stats.rounds.summary()["max"] == rounds
    assert rig.pump.stats.seconds.summary(1000)["max"] == pytest.approx(rounds * cost * 1000, abs=0.001)


def test_a_quiet_pump_runs_eight_rounds(rig):
    rig = rig()
    rig.loop.call_soon(lambda: None)
    rig.run_to(0.015)
    assert rig.pump.stats.stop_reasons == {"idle": 1}
    assert rig.pump.stats.rounds.summary()["max"] == 8


@pytest.mark.parametrize(("lent", "woke"), [(False, [0.01, 0.03]), (True, [0.0, 0.013])])
def test_work_waits_for_the_next_pump_unless_idle_time_is_lent(rig, lent, woke):
    rig = rig(lent=lent)
    times = []

    async def nap():
        times.append(rig.loop.time())
        await asyncio.sleep(0.013)
        times.append(rig.loop.time())

    rig.loop.create_task(nap())
    rig.run_to(1)
    assert times == pytest.approx(woke)


@pytest.mark.parametrize(("lent", "heard"), [(False, 0.11), (True, 0.103)])
def test_a_socket_waits_for_the_next_pump_unless_idle_time_is_lent(rig, lent, heard):
    rig = rig(lent=lent)
    times = []
    ours, theirs = socket.socketpair()
    with ours, theirs:
        rig.loop.add_reader(ours, lambda: times.append((ours.recv(9), rig.loop.time())))
        rig.pump.touched = True
        rig.run_to(0.103)
        theirs.send(b"x")
        rig.run_to(0.2)
        rig.loop.remove_reader(ours)
    assert times == [(b"x", pytest.approx(heard))]


@pytest.mark.parametrize("timed", [False, True])
def test_the_tick_cuts_into_a_round_and_callbacks_keep_their_order(rig, timed):
    rig = rig()
    order, lateness = [], []

    def work(number):
        order.append(number)
        rig.clock.advance(50e-6)

    for number in range(10_000):
        rig.loop.call_later(0.005, work, number) if timed else rig.loop.call_soon(work, number)
    rig.on_tick = lambda tick: lateness.append((rig.clock.now() - tick / 50, asyncio._get_running_loop()))
    rig.run_to(0.6)
    assert order == list(range(10_000))
    assert len(lateness) == 30
    assert max(late for late, _ in lateness) <= 51e-6
    assert {loop for _, loop in lateness} == {None}
    assert rig.pump.stats.count == 1


def test_an_overloaded_tick_does_not_starve_asyncio(rig):
    rig = rig()
    steps = spin(rig, 0.0001)
    rig.on_tick = lambda tick: rig.clock.advance(0.05)
    rig.run_to(2)
    assert rig.dispatcher.tick > 30
    assert len(steps) >= 15 * rig.dispatcher.tick


def test_waiting_tasks_cause_no_pumps(rig):
    rig = rig()
    event = asyncio.Event()
    tasks = [rig.loop.create_task(event.wait()) for _ in range(1000)]
    rig.run_to(60)
    assert rig.pump.stats.count == 1
    assert rig.loop.tasks.by_origin == {"Event.wait": 1000}
    event.set()
    rig.run_to(61)
    assert all(task.done() for task in tasks)
    assert len(rig.loop.tasks) == 0


def test_endless_work_does_not_stop_virtual_time(rig):
    rig = rig(lent=True)
    steps = spin(rig)
    rig.run_to(1)
    assert rig.dispatcher.tick == 50
    assert len(steps) == 64 * 101


def test_virtual_time_jumps_over_ticks_with_nothing_due(rig):
    rig = rig()
    ticks = []

    def once(tick):
        ticks.append(tick)
        rig.due = math.inf

    rig.on_tick, rig.due = once, 90_000
    rig.run_to(3600.01)
    assert (ticks, rig.dispatcher.tick) == ([90_000], 180_000)


def test_virtual_time_waits_for_a_thread(rig):
    rig = rig(lent=True)
    times = []

    async def main():
        async with asyncio.timeout(0.001):
            await asyncio.to_thread(time.sleep, 0.05)
        times.append(rig.loop.time())

    rig.loop.create_task(main())
    rig.run_to(10)
    assert times == [0]


def test_a_loop_without_a_descriptor_is_polled(rig):
    rig = rig(lent=True)
    rig.pump._watch(False)
    rig.loop.descriptor = None
    times = []
    ours, theirs = socket.socketpair()
    with ours, theirs:
        rig.loop.add_reader(ours, lambda: times.append((ours.recv(9), rig.loop.time())))
        rig.pump.touched = True
        rig.run_to(0.1035)
        theirs.send(b"x")
        rig.run_to(0.2)
        rig.loop.remove_reader(ours)
    assert times == [(b"x", pytest.approx(0.104))]


@pytest.mark.parametrize("seed", range(5))
def test_timers_fire_once_in_order_and_never_early(rig, seed):
    rig, chance = rig(lent=seed % 2 == 0), random.Random(seed)
    fired = []
    delays = [chance.choice([0, 0.01, chance.uniform(0, 3)]) for _ in range(600)]
    timers = [
        rig.loop.call_later(delay, lambda n=n: fired.append((n, rig.loop.time())))
        for n, delay in enumerate(delays)
    ]
    cancelled = set(chance.sample(range(600), 400))
    for n in cancelled:
        timers[n].cancel()
    rig.run_to(4)
    assert [n for n, _ in fired] == sorted(set(range(600)) - cancelled, key=lambda n: (delays[n], n))
    assert all(-1e-6 <= when - delays[n] <= 0.01 + 1e-6 for n, when in fired)
