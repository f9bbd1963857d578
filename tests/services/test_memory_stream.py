import pickle

import pytest
from entity_projects import create, errors, prop, thing
from hypothesis import given, settings
from hypothesis import strategies as st
from services import module

from engine_host.services.memory_stream import MemoryStream

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
VALUES = {
    **{f"UINT{bits}": st.integers(0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    **{f"INT{bits}": st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    "FLOAT": st.floats(width=32, allow_nan=False),
    "DOUBLE": st.floats(allow_nan=False),
    "STRING": TEXT,
    "UNICODE": TEXT,
    "BLOB": st.binary(),
    "PY_DICT": st.dictionaries(TEXT, st.integers(), max_size=2),
}


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.one_of([st.tuples(st.just(name), values) for name, values in VALUES.items()])))
def test_values_come_back_through_bytes_and_a_pickle(items):
    written, read = MemoryStream(), MemoryStream()
    for name, value in items:
        written.append(name, value)
    read.fill(written.bytes())
    for name, value in items:
        read = pickle.loads(pickle.dumps(read))
        assert read.pop(name) == value
    assert read.rpos() == read.wpos() == len(written)


def test_the_wire_format():
    stream = MemoryStream()
    for name, value in ("UINT16", 0x0102), ("UINT8", 300), ("STRING", "ab"), ("UNICODE", "é"), ("FLOAT", 1):
        stream.append(name, value)
    assert stream.bytes() == b"\x02\x01\x2cab\0\x02\0\0\0\xc3\xa9\0\0\x80\x3f"
    stream.wpos(2)
    stream.append("INT8", -1)
    stream.rpos(2)
    assert (stream.pop("UINT8"), len(stream)) == (255, 16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("pop", "UINT32"), "too short"),
        (("pop", "STRING"), "too short"),
        (("pop", "VECTOR3"), "no such type"),
        (("append", "INT8", "1"), "append('INT8')"),
        (("append", "BLOB", "text"), "not str"),
        (("fill", 3), "not int"),
    ],
)
def test_misuse_logs_and_changes_nothing(boot, call, message):
    host = boot(thing())
    stream = module(host).MemoryStream()
    stream.fill(b"ab")
    assert host.components["baseapp"].call(getattr(stream, call[0]), *call[1:]) is None
    assert (stream.bytes(), stream.rpos()) == (b"ab", 0)
    [error] = errors(host)
    assert message in error


def test_a_blob_property_takes_a_stream(boot):
    host = boot(thing(prop("data", "BLOB")))
    entity, stream = create(host), module(host).MemoryStream()
    stream.append("UINT8", 7)
    entity.data = stream
    assert bytes(entity.data) == b"\7"
