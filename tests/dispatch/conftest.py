import io

import pytest

from engine_host.dispatch.clock import VirtualClock
from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.dispatch.loop import new_loop
from engine_host.dispatch.monitor import Monitor
from engine_host.dispatch.pump import Pump
from engine_host.dispatch.tasks import TaskBook
from engine_host.log import Log, Logger


class Rig:
    """A Dispatcher at 50 Hz on virtual time, with one pumped loop. Work costs time by `clock.advance`."""

    due = 0

    def __init__(self, lent=False, offset=0.01):
        self.clock = VirtualClock()
        self.dispatcher = Dispatcher(self.clock, 50, Monitor())
        self.log = io.StringIO()
        self.loop = new_loop(self.dispatcher, TaskBook(Logger(Log(self.log), "test")))
        self.pump = Pump("test", self.loop, offset, lent, lambda run: run())
        self.on_tick = lambda tick: None
        self.dispatcher.workers.append(self.pump)
        self.dispatcher.tickers.append(self)
        self.dispatcher.start_ticking()

    def run(self, tick):
        self.on_tick(tick)

    def run_to(self, when):
        while self.clock.now() <= when and (self.dispatcher.step(when) or self.clock.now() < when):
            pass


@pytest.fixture
def rig(either_loop):
    rigs = []

    def make(**options):
        rigs.append(Rig(**options))
        return rigs[-1]

    yield make
    for each in rigs:
        for task in each.loop.tasks.all(each.loop):
            task.cancel()
        each.on_tick = lambda tick: None
        each.run_to(each.clock.now() + 0.05)
        each.pump.close()
        each.dispatcher.close()
