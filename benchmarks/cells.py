"""Cell operations in a small world and a large one of the same density, and a crowd of witnesses."""

from __future__ import annotations

import io
import math
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import process_time
from typing import Any

import engine_host
from benchmarks.harness import Row, temporary_project

SMALL, LARGE = 1_000, 100_000
SPACING = 5
ENGINE_RANGE_QUERY = 15.4  # µs: KBEngine 2.5.10 on the same layout and radius, in another run.
CROWD, WALKERS = 200, 300
AHEAD = (0.0, 0.0, 0.0)

_CLASS = "import KBEngine\nclass Mob(KBEngine.Entity):\n    def onEnterTrap(self, *args): pass\n"
_FILES = {
    "scripts/entities.xml": '<root><Mob hasClient="true"/></root>',
    "scripts/entity_defs/Mob.def": "<root><Properties/></root>",
    "scripts/base/Mob.py": _CLASS,
    "scripts/cell/Mob.py": _CLASS,
    "scripts/interface/kbemain.py": "",
}


@contextmanager
def _world() -> Iterator[tuple[engine_host.Host, Any, Any]]:
    """A host, its cellapp, and the base of the entity that holds its one space."""
    with temporary_project(_FILES) as project, tempfile.TemporaryDirectory() as data:
        clock = engine_host.VirtualClock()
        with engine_host.Host(project, clock=clock, data=data, log_stream=io.StringIO()) as host:
            room = host.components["baseapp"].KBEngine.createEntityLocally("Mob", {})
            room.createCellEntityInNewSpace(None)
            host.run_for(0.1)
            yield host, host.components["cellapp"], room


def _micros(work: Callable[[], object], count: int, runs: int = 5) -> float:
    def once() -> float:
        began = process_time()
        work()
        return process_time() - began

    return min(once() for _ in range(runs)) / count * 1e6


def _costs(size: int) -> dict[str, float]:
    with _world() as (host, cellapp, room):
        cell, width = cellapp.KBEngine, round(40 * math.sqrt(size / SMALL))
        space_id = cell.entities[room.id].spaceID
        places = [(n % width * SPACING, 0, n // width * SPACING) for n in range(size)]
        mobs = cellapp.call(lambda: [cell.createEntity("Mob", space_id, at, AHEAD) for at in places])
        sample = random.Random(1).sample(mobs, SMALL)

        def query() -> None:
            for mob in sample:
                mob.entitiesInRange(21)

        def move() -> None:
            for step in (3, -3):
                for mob in sample:
                    x, y, z = mob.position
                    mob.position = (x + step, y, z + step)

        def create() -> None:
            for mob in [cell.createEntity("Mob", space_id, mob.position, AHEAD) for mob in sample]:
                mob.destroy()

        def add_traps() -> None:
            for mob in random.Random(2).sample(mobs, size // 10):
                mob.addProximity(10, 0, 0)

        costs = {
            "entitiesInRange": cellapp.call(_micros, query, SMALL),
            "move": cellapp.call(_micros, move, 2 * SMALL),
            "create and destroy": cellapp.call(_micros, create, SMALL),
        }
        cellapp.call(add_traps)
        costs["move, a trap on one in ten"] = cellapp.call(_micros, move, 2 * SMALL)
        costs["idle tick"] = _micros(lambda: _tick_by_tick(host, 1000), 1000)
        return costs


def _tick_by_tick(host: engine_host.Host, ticks: int) -> None:
    for _ in range(ticks):
        host.run_for(1 / host.dispatcher.hertz)


def _crowded_tick() -> float:
    """Milliseconds a tick while everyone walks in one square, which every view covers."""
    rng = random.Random(1)

    def anywhere() -> tuple[float, float, float]:
        return rng.uniform(0, 80), 0, rng.uniform(0, 80)

    with _world() as (host, cellapp, room):
        baseapp, cell = host.components["baseapp"], cellapp.KBEngine
        host.components["interfaces"].handle("client.world", lambda sender, batches: None)
        for n in range(CROWD + WALKERS):
            base = baseapp.KBEngine.createEntityLocally("Mob", {"position": anywhere()})
            base.createCellEntity(room.cell)
            if n < CROWD:
                baseapp.send("cellapp", "cell.get_witness", base.id, "interfaces", n)
        host.run_for(0.2)
        for entity in cell.entities.values():
            entity.onMoveOver = lambda *_, e=entity: e.moveToPoint(anywhere(), 6, 0, None, True, False)
            entity.onMoveOver()
        return _micros(lambda: _tick_by_tick(host, 10), 10) / 1000


def measure() -> list[Row]:
    small, large = _costs(SMALL), _costs(LARGE)
    query = small["entitiesInRange"]
    name = "entitiesInRange among 1,000, against the engine in another run"
    rows = [Row(name, query, ENGINE_RANGE_QUERY, "µs", "no slower", query <= ENGINE_RANGE_QUERY)]
    for name, cost in large.items():
        label = f"cell {name}: 100,000 entities against 1,000"
        rows.append(Row(label, cost, small[name], "µs", "within 2x", cost <= 2 * small[name]))
    tick = _crowded_tick()
    name = f"cell tick: {CROWD} witnesses see {CROWD + WALKERS} entities walk"
    return [*rows, Row(name, tick, None, "ms", "under 100 ms", tick < 100)]
