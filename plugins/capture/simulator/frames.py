"""The frame times that a scenario asks for."""

import itertools
import random
from collections.abc import Iterator

from .clock import TICKS_PER_SECOND, ticks
from .scenario import Scenario


def refresh_interval(scenario: Scenario) -> int | None:
    """The panel's interval in ticks. Listed frame times imply no panel."""
    hertz = scenario.refresh_hz or (None if scenario.frame_times_ms else 60)
    return ticks(1 / hertz) if hertz else None


def frame_gaps(scenario: Scenario) -> Iterator[int]:
    """Gaps between presentations, in ticks."""
    if not scenario.frame_times_ms:
        return _generate(scenario)
    gaps = [ticks(ms / 1000) for ms in scenario.frame_times_ms]
    if scenario.repeat == 0:
        return itertools.cycle(gaps)
    return itertools.chain.from_iterable(itertools.repeat(gaps, scenario.repeat))


def _generate(scenario: Scenario) -> Iterator[int]:
    refresh = refresh_interval(scenario)
    assert refresh
    chance = random.Random(0)
    elapsed = 0
    done: dict[int, tuple[float, float]] = {}
    while True:
        refreshes = 2 if chance.random() < scenario.missed_refresh_rate else 1
        period, second = divmod(elapsed / TICKS_PER_SECOND, scenario.period_s)
        for index, stretch in enumerate(scenario.janks):
            if stretch.from_s <= second < stretch.to_s:
                turn = (period, (second - stretch.from_s) // stretch.every_s)
                if done.get(index) != turn:
                    done[index] = turn
                    refreshes = max(1, round(ticks(stretch.ms / 1000) / refresh))
        elapsed += refreshes * refresh
        yield refreshes * refresh
