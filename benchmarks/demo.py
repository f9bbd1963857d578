"""A whole game with 200 bots, on the real clock: the share of a core that it takes, and how late ticks are.

KBE_DEMO_ASSETS names a checkout of kbengine_demos_assets. Without it, the game is the tests' meadow.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row, percentile
from engine_host import Host

BOTS = 200
SETTLE, MEASURED = 5.0, 30.0
MEADOW = Path(__file__).parents[1] / "tests" / "support" / "meadow"


def _in_world(host: Host) -> int:
    players = [bot.player() for bot in host.components["bots"].KBEngine.bots.values()]
    return sum(bool(player and player.spaceID) for player in players)


def measure() -> list[Row]:
    assets = os.environ.get("KBE_DEMO_ASSETS")
    game = "demo" if assets else "meadow"
    sys.dont_write_bytecode = True
    ticks: list[tuple[float, float]] = []

    def on_event(event) -> None:  # type: ignore[no-untyped-def]
        if event.kind == "tick":
            ticks.append((event.details["lateness"], event.duration))

    # The log goes to a real file, because the demo prints a great deal and that is part of its cost.
    with tempfile.TemporaryDirectory() as data, open(Path(data, "log"), "w", encoding="utf-8") as log:
        settings = {"bots/defaultAddBots/totalCount": str(BOTS)}
        with Host(assets or MEADOW, data=Path(data, "data"), settings=settings, log_stream=log) as host:
            host.run_until(lambda: host.ready, 60)
            host.monitor.subscribe(on_event)
            arrived = 0
            for _ in range(60):
                host.run_for(0.5)
                arrived = max(arrived, _in_world(host))
                if arrived == BOTS:
                    break
            host.run_for(SETTLE)
            crush = 1000 * max(lateness for lateness, _ in ticks)
            first = len(ticks)
            cpu, began = time.process_time(), time.perf_counter()
            host.run_for(MEASURED)
            cpu, seconds = time.process_time() - cpu, time.perf_counter() - began
            measured = ticks[first:]
            hertz = host.dispatcher.hertz

    lateness, durations = ([1000 * value for value in column] for column in zip(*measured, strict=True))
    rate, share, late = len(measured) / seconds, 100 * cpu / seconds, percentile(lateness, 0.99)
    period = 1000 / hertz
    return [
        Row(f"{game}: bots in the world", arrived, None, "bots", str(BOTS), arrived == BOTS),
        Row(f"{game}: tick rate", rate, None, "Hz", f"{hertz} Hz", rate > 0.99 * hertz),
        Row(f"{game}: CPU, all threads", share, None, "% of a core", "under 100%", share < 100),
        Row(f"{game}: tick duration, P50", percentile(durations, 0.5), None, "ms"),
        Row(f"{game}: tick duration, P99", percentile(durations, 0.99), None, "ms"),
        Row(f"{game}: tick lateness, P99", late, None, "ms", f"under {period:g} ms", late < period),
        Row(f"{game}: tick lateness, worst", max(lateness), None, "ms"),
        Row(f"{game}: tick lateness, worst while the bots log in", crush, None, "ms"),
    ]
