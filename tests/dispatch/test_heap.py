import gc
import sys
import weakref

import pytest

from engine_host.dispatch import heap


class Knot:
    def __init__(self):
        self.me = self


@pytest.fixture
def large_heap(monkeypatch):
    monkeypatch.setattr(heap, "LARGE_PAUSE", 0)
    keeper = heap.HeapKeeper()
    keeper.start()
    yield
    keeper.stop()
    assert gc.get_freeze_count() == 0


def frozen_garbage():
    knot = Knot()
    gc.collect()
    assert not any(each is knot for each in gc.get_objects())
    return weakref.ref(knot)


def test_an_explicit_collection_frees_frozen_cycles(large_heap):
    knot = frozen_garbage()
    gc.collect()
    assert knot() is None


def test_frozen_cycles_are_freed_once_the_heap_has_doubled(large_heap):
    knot, blocks, ballast = frozen_garbage(), sys.getallocatedblocks(), []
    while knot() is not None and sys.getallocatedblocks() < 3 * blocks + 1_000_000:
        ballast += [[] for _ in range(10_000)]
    assert knot() is None
    assert sys.getallocatedblocks() > 1.9 * blocks
