"""Typed values and their wire form."""

import copy
import marshal
import pickle
import random

import pytest
from entity_projects import create, errors, fixed_dict, prop, thing

from engine_host import HostError
from engine_host.entities.reports import Mismatch
from engine_host.entities.vectors import Vector3
from engine_host.project.definitions import SCALAR_TYPES

PURSE = {
    "scripts/user_type/purse.py": """
        class Purse:
            def __init__(self, gold): self.gold = gold
        class Converter:
            def createObjFromDict(self, values): return Purse(100 // (values["gold"] - 13))
            def getDictFromObj(self, purse): return {"gold": purse.gold}
            def isSameType(self, value): return isinstance(value, Purse)
    """
}


class Text(str):
    def __str__(self):
        return "not the text"


def any_value(chance, depth=0):
    simple = [None, True, 0, -1, 127, 255, 2**31, 2**63, 2**64, 10**400, 0.1, 1e300, float("inf"), "", "a"]
    simple += ["é", "\ud800", Text("sub"), b"", b"\xff", Vector3(1, 2, 3), object, lambda: 0, range(3), set()]
    if depth > 2 or chance.random() < 0.55:
        return chance.choice(simple)
    items = [any_value(chance, depth + 1) for _ in range(chance.randint(0, 4))]
    return chance.choice([items, tuple(items), dict(zip("ab", items, strict=False)), items[:1] * 3])


def test_any_value_is_refused_cleanly_or_survives_the_wire(boot):
    types = "".join(
        f"<A_{name}>ARRAY<of>{name}</of></A_{name}>" + fixed_dict(f"D_{name}", a=name, b=f"A_{name}")
        for name in SCALAR_TYPES
    )
    world = boot(thing(types=types)).components["baseapp"].KBEngine._world
    chance, accepted = random.Random(3), 0
    for spec in world.definitions.types.values():
        kind = world.types.get(spec)
        assert kind.encode(kind.decode(kind.encode(kind.default()))) == kind.encode(kind.default())
        for _ in range(300):
            value = any_value(chance)
            try:
                wire = kind.encode(kind.adopt(value))
            except Mismatch:
                continue
            accepted += 1
            assert wire == kind.encode(value)
            again = kind.encode(kind.decode(marshal.loads(marshal.dumps(wire))))
            assert again == wire or "PY" in spec.name  # A pickle's bytes depend on what is shared.
    assert accepted > 1000


def test_containers_keep_their_checks_through_pickle_and_copy(boot):
    host = boot(thing(prop("items", "ARRAY<of>ITEM</of>"), types=fixed_dict("ITEM", count="UINT8")))
    entity, call = create(host, items=[{"count": 1}]), host.components["baseapp"].call
    for twin in (call(copy.deepcopy, entity.items), call(pickle.loads, pickle.dumps(entity.items))):
        twin[0]["count"] = 2
        twin[0]["count"] = 256
        assert (repr(twin), repr(entity.items)) == ("[{'count': 2}]", "[{'count': 1}]")
    with pytest.raises(SystemError):
        entity.items[0] = {"count": 256}


def test_a_pickled_entity_comes_back_as_itself_and_later_as_a_call(boot):
    host = boot(thing())
    entity, call = create(host), host.components["baseapp"].call
    data = pickle.dumps([entity])
    assert call(pickle.loads, data) == [entity]
    entity.destroy()
    [reference] = call(pickle.loads, data)
    assert (type(reference).__name__, reference.id) == ("EntityCall", entity.id)


def test_a_converter_that_raises_keeps_the_old_value(boot):
    types = fixed_dict("PURSE", "<implementedBy>purse.Converter</implementedBy>", gold="INT32")
    host = boot({**thing(prop("purse", "PURSE"), types=types), **PURSE})
    entity = create(host)
    before = entity.purse
    entity.purse = {"gold": 13}
    assert entity.purse is before
    assert "purse.Converter.createObjFromDict raised ZeroDivisionError" in errors(host)[0]


def test_a_converter_that_is_missing_stops_the_boot(boot):
    types = fixed_dict("PURSE", "<implementedBy>purse.Purses</implementedBy>", gold="INT32")
    with pytest.raises(HostError, match=r"types.xml:1: PURSE is implemented by purse.Purses"):
        boot({**thing(types=types), **PURSE})


def test_vector_arithmetic_beyond_the_traces():
    vector = Vector3(1, 2, 3)
    assert (-vector).tuple() == (-1, -2, -3)
    assert ((10, 10, 10) - vector).tuple() == (9, 8, 7)
    assert Vector3(2).tuple() == (2, 2, 2)
    with pytest.raises(TypeError):
        vector[0:2]
    with pytest.raises(TypeError):
        vector + Vector3(1, 2, 3).tuple()[:2]
