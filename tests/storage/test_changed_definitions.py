import marshal
import math
import random

import pytest
from entity_projects import base, fixed_dict, load, prop, saved, sql, thing

from engine_host import HostError
from engine_host.project.definitions import SCALAR_TYPES
from engine_host.storage.columns import Reading


def holding(kind, types="", **options):
    return thing(prop("value", kind, persistent=True, **options), types=types)


def plain(value):
    if hasattr(value, "keys"):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if hasattr(value, "append") or hasattr(value, "x") else value


def test_every_type_comes_back_exactly_alone_and_in_an_array(restart):
    values = [
        ("UINT64", 2**64 - 1),
        ("INT64", -(2**63)),
        ("DOUBLE", math.nan),
        ("DOUBLE", -math.inf),
        ("DOUBLE", 0.1),
        ("FLOAT", 2.0),
        ("STRING", "007"),
        ("UNICODE", "中\0'\"😀"),
        ("BLOB", b"12\xff"),
        ("PYTHON", (1, {2})),
        ("VECTOR2", [1.5, 2.0]),
        ("ENTITYCALL", None),
    ]
    values += [(f"ARRAY<of>{kind}</of>", [value]) for kind, value in values]
    files = thing(*(prop(f"p{n}", kind, persistent=True) for n, (kind, _) in enumerate(values)))
    saved(restart(files), **{f"p{n}": value for n, (_, value) in enumerate(values)})
    host = restart(files)
    entity = load(host)
    assert [repr(plain(getattr(entity, f"p{n}"))) for n in range(len(values))] == [repr(v) for _, v in values]
    assert "WARNING" not in host.log_text()


def test_a_new_property_has_its_default_and_a_removed_one_can_return(restart):
    saved(restart(holding("INT8")), value=5)
    host = restart(thing(prop("other", "INT8", default=3, persistent=True)))
    assert load(host).other == 3
    assert "no longer stored: sm_value" in host.log_text()
    assert load(restart(holding("INT8"))).value == 5


@pytest.mark.parametrize(
    ("old", "value", "new", "read", "kept_in"),
    [
        ("INT8", 5, "INT64", 5, None),
        ("INT8", 5, "DOUBLE", 5.0, "column"),
        ("INT8", 5, "UNICODE", "5", "column"),
        ("STRING", "007", "INT8", 7, "column"),
        ("STRING", "many", "INT8", 0, "column"),
        ("DOUBLE", 2.5, "INT8", 0, "column"),
        ("UNICODE", "é", "BLOB", "é".encode(), "column"),
        ("BLOB", b"\x80\x04K\x07.", "PYTHON", None, "column"),  # A pickle of 7, which must stay bytes.
        ("INT8", 5, "ARRAY<of>INT8</of>", [], "column"),
        ("INT32", 300, "UINT8", 0, "table"),
        ("DOUBLE", 0.1, "FLOAT", 0.10000000149011612, "table"),
        ("UNICODE", "é", "STRING", "", "table"),
        ("PYTHON", [1], "PY_DICT", {}, "table"),
        ("VECTOR2", (1, 2), "VECTOR3", [0, 0, 0], "table"),
        ("ARRAY<of>INT32</of>", [1, 300], "ARRAY<of>INT8</of>", [1, 0], "table"),
    ],
)
def test_a_retyped_value_is_converted_or_kept(restart, old, value, new, read, kept_in):
    host = restart(holding(old))
    saved(host, value=value)
    before = sql(host, "SELECT sm_value FROM tbl_Thing")[0]
    host = restart(holding(new))
    entity = load(host)
    assert plain(entity.value) == read
    entity.destroy()
    assert ("WARNING" in host.log_text()) == bool(kept_in)
    source = {
        None: "sm_value FROM tbl_Thing",
        "column": "old1_sm_value FROM tbl_Thing",
        "table": "value FROM kbe_set_aside",
    }
    assert sql(host, f"SELECT {source[kept_in]}")[0] == before


def test_a_fixed_dict_may_gain_lose_and_reorder_keys(restart):
    saved(
        restart(holding("D", fixed_dict("D", a="INT8", b="UNICODE", c="INT8"))),
        value={"a": 1, "b": "x", "c": 2},
    )
    host = restart(holding("D", fixed_dict("D", b="UNICODE", new="PY_LIST", a="INT8")))
    assert plain(load(host).value) == {"a": 1, "b": "x", "new": []}
    assert sql(host, "SELECT property, value FROM kbe_set_aside")[0] == [[b"value", b'{"a":1,"b":"x","c":2}']]


def test_a_pickle_whose_class_is_gone_is_kept(restart):
    host = restart({**holding("PYTHON"), "scripts/base/loot.py": "class Gem: pass"})
    saved(host, value=host.components["baseapp"].scripts.modules["loot"].Gem())
    host = restart(holding("PYTHON"))
    assert load(host).value is None
    assert b"Gem" in sql(host, "SELECT value FROM kbe_set_aside")[0][0][0]


def test_a_unique_index_over_repeated_values_stops_the_boot_and_changes_nothing(restart):
    host = restart(holding("INT8"))
    saved(host, value=1), saved(host, value=1)
    with pytest.raises(HostError, match=r"Thing.def:2: value cannot be UNIQUE"):
        restart(holding("UNICODE", more="<Index>UNIQUE</Index>"))
    host = restart(holding("INT8"))
    assert sql(host, "SELECT * FROM tbl_Thing WHERE id = 2")[0] == [[b"2", b"0", b"1"]]


def test_whatever_a_column_holds_reads_as_a_valid_value_or_as_lossy(boot):
    types = "".join(fixed_dict(f"D_{name}", a=name, b=f"ARRAY<of>{name}</of>") for name in SCALAR_TYPES)
    world, chance = base(boot(thing(types=types)))._world, random.Random(4)
    atoms = [
        "1",
        "-1e999",
        "NaN",
        "2.5",
        "9" * 400,
        '"x"',
        '"\\ud800"',
        "null",
        "true",
        "[]",
        "[1,2,3]",
        "{}",
    ]
    atoms += ['{"$blob":"AA=="}', '{"$blob":1}', '{"$blob":"é"}', '{"$pickle":[]}', "[" * 5000]
    for spec in world.definitions.types.values():
        texts = [f'{{"a":{chance.choice(atoms)},"b":[{chance.choice(atoms)}]}}' for _ in range(60)]
        for stored in (*atoms, *texts, 1, 2.5, math.inf, b"\xff", b"12"):
            reading, kind = Reading(spec, stored), world.types.get(spec)
            if reading.wire is None:
                assert reading.lossy
            elif "PY" not in spec.name:
                wire = marshal.loads(marshal.dumps(reading.wire))
                kind.encode(kind.decode(wire))  # Raises Mismatch if the value is not of its type.
