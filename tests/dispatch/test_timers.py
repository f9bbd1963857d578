import math
import random
from itertools import count
from types import SimpleNamespace

import pytest

from engine_host.dispatch.timers import MAX_PASSES, TickTimers, TimerSet


class Bench:
    """The tick source, the supervisor and the timers' target, all in one."""

    def __init__(self, hertz=10):
        self.tick, self.hertz, self.fired, self.errors = 0, hertz, [], []
        self.queue = TickTimers(self, self)
        self.timers = TimerSet(self.queue)

    def onTimer(self, timer_id, argument):
        self.fired.append((self.tick, timer_id))

    def failed(self, callback, error):
        self.errors.append(error)

    def advance(self, ticks=1):
        for _ in range(ticks):
            self.tick += 1
            if self.queue.due <= self.tick:
                self.queue.run(self.tick)


@pytest.mark.parametrize(
    ("hertz", "seconds", "ticks"),
    [(10, 0.19, 1), (30, 4.1, 123), (10, 0.7, 7), (10, -1, 0), (10, math.nan, 0), (10, math.inf, 2**31 - 1)],
)
def test_seconds_are_rounded_down_from_a_32_bit_product(hertz, seconds, ticks):
    assert Bench(hertz).queue.ticks_in(seconds) == ticks


@pytest.mark.parametrize("seed", range(5))
def test_random_use_agrees_with_a_plain_model(seed):
    chance, bench, model, expected = random.Random(seed), Bench(), {}, []
    for _ in range(3000):
        action = chance.random()
        if action < 0.45:
            first, period = (
                chance.choice([chance.randint(1, 20), chance.randint(1, 9000)]),
                chance.randint(0, 3),
            )
            smallest = next(each for each in count(1) if each not in model)
            assert bench.timers.add(first, period, bench, 0) == smallest
            model[smallest] = [bench.tick + first * 10, period * 10]
        elif action < 0.8:
            timer_id = chance.randint(1, len(model) + 2)
            assert bench.timers.cancel(timer_id) == (timer_id if model.pop(timer_id, None) else -1)
        else:
            bench.advance()
            for timer_id, (due, period) in list(model.items()):
                if due == bench.tick:
                    expected.append((due, timer_id))
                    model[timer_id][0] += period
                    if not period:
                        del model[timer_id]
    assert len(expected) > 100
    assert sorted(bench.fired) == sorted(expected)


def test_a_callback_may_cancel_a_timer_that_is_due_with_it():
    bench = Bench()
    bench.timers.add(1, 1, SimpleNamespace(onTimer=lambda *_: bench.timers.cancel_all()), 0)
    bench.timers.add(1, 0, bench, 0)
    bench.advance(30)
    assert (bench.fired, bench.errors, bench.queue.due) == ([], [], math.inf)


def test_a_timer_that_sets_itself_again_at_once_lets_the_tick_end():
    bench, calls = Bench(), []

    def again(*_):
        calls.append(bench.tick)
        bench.timers.add(0, 0, target, 0)

    target = SimpleNamespace(onTimer=again)
    bench.timers.add(0.1, 0, target, 0)
    bench.advance(2)
    assert calls.count(1) == MAX_PASSES
    assert 2 in calls


def test_cancelled_long_timers_leave_nothing_behind():
    bench = Bench()
    for _ in range(5000):
        bench.timers.cancel(bench.timers.add(86400, 0, bench, 0))
        bench.advance()
    assert len(bench.queue.buckets) < 300
