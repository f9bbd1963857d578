import random

import pytest

from engine_host import HostError
from engine_host.project.xml import MAX_BYTES, read_xml, text_of

CLEAN = b'<root>\n<a on="true" n="1"> two  words </a>\n</root>\n'
ACCEPTED = {
    "byte order mark": b"\xef\xbb\xbf" + CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "UTF-16": CLEAN.decode().encode("utf-16"),
    "no-break and full-width padding": CLEAN.replace(b" two", "\xa0\u3000two".encode()),
    "GBK in a comment": CLEAN.replace(b"<a ", "<!-- 注释 --><a ".encode("gbk")),
    "gb2312 declaration": b'<?xml version="1.0" encoding="gb2312"?>' + CLEAN,
    "a declaration that is untrue": b'<?xml version="1.0" encoding="utf-16"?>' + CLEAN,
    "an unknown encoding and no version": b'<?xml encoding="ANSI"?>' + CLEAN,
    "GBK between tags": CLEAN.replace(b"</a>", "</a>注释".encode("gbk")),
    "GBK in an attribute": CLEAN.replace(b"<root", '<root desc="注释"'.encode("gbk")),
    "dashes in a comment": CLEAN.replace(b"<a ", b"<!---- a -- b ----><a "),
    "comment before the value": CLEAN.replace(b" two", b"<!-- c --> two"),
    "space before the declaration": b' <?xml version="1.0"?>' + CLEAN,
    "comment before the declaration": b'<!-- c --><?xml version="1.0"?>' + CLEAN,
    "bare ampersand": CLEAN.replace(b"two ", b"two &"),
    "unquoted attributes": CLEAN.replace(b'"', b""),
    "no space between attributes": CLEAN.replace(b'" n', b'"n'),
    "second root": CLEAN + b"<other/>",
    "text after the root": CLEAN + b"trailing",
}


def read(tmp_path, data):
    (tmp_path / "file.xml").write_bytes(data)
    return read_xml(tmp_path / "file.xml")


@pytest.mark.parametrize("data", ACCEPTED.values(), ids=ACCEPTED)
def test_what_the_engine_accepts_reads_like_a_clean_file(tmp_path, data):
    [element] = read(tmp_path, data)
    assert (element.tag, dict(element.attrib)) == ("a", {"on": "true", "n": "1"})
    assert (text_of(element), element.sourceline) == ("two words", 2)


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"<root>\n<!-- one\ntwo -->\n<a></b>\n</root>", 4, "mismatch"),
        (b'\n\n<?xml version="1.0"?><root>\n<a></A></root>', 4, "mismatch"),
        (b"<root>\n<a>", 2, "Premature end"),
        (b'<root>\n<a x="1" x="2"/></root>', 2, "redefined"),
        (b"<root>\n<!-- never closed </root>", 2, "Comment not terminated"),
        ("<root>\n<中文/></root>".encode("gbk"), 2, "encoding"),
        (b" \n", 1, "empty"),
    ],
)
def test_what_the_engine_refuses_gets_line_and_cause(tmp_path, data, line, cause):
    with pytest.raises(HostError, match=cause) as caught:
        read(tmp_path, data)
    assert (caught.value.path.name, caught.value.line) == ("file.xml", line)


@pytest.mark.parametrize("saved_as", ["gbk", "utf-8"])
def test_a_value_under_a_gb2312_declaration(tmp_path, saved_as):
    data = '<?xml version="1.0" encoding="gb2312"?><r>你好吗</r>'.encode(saved_as)
    assert text_of(read(tmp_path, data)) == "你好吗"


def test_an_undeclared_gbk_value_is_refused_once_it_is_read(tmp_path):
    [element] = read(tmp_path, "<root>\n<a>中文</a></root>".encode("gbk"))
    with pytest.raises(HostError, match="save it as UTF-8") as caught:
        text_of(element)
    assert (caught.value.path, caught.value.line) == (tmp_path / "file.xml", 2)


def test_text_is_kept_as_written(tmp_path):
    root = read(
        tmp_path, "<r><a>&lt;&#x4e2d;文&amp;</a><b><![CDATA[x & <!-- y --> <z k=v>]]></b></r>".encode()
    )
    assert [text_of(each) for each in root] == ["<中文&", "x & <!-- y --> <z k=v>"]


def test_no_entity_is_expanded(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY i "inner">]>'
    assert text_of(read(tmp_path, f"{doctype}<r>&e;&i;</r>".encode())) == "e;i;"


@pytest.mark.parametrize(
    "data", [b" " * MAX_BYTES + b"<r/>", b"<a>" * 5000 + b"</a>" * 5000], ids=["size", "depth"]
)
def test_limits(tmp_path, data):
    with pytest.raises(HostError):
        read(tmp_path, data)


@pytest.mark.timeout(30)
@pytest.mark.parametrize("unit", [b"<a '", b'<a "', b"<!--", b"<![CDATA[", b"<a b ", b"&#1", b"<?xml "])
def test_repeated_openings_do_not_take_quadratic_time(tmp_path, unit):
    with pytest.raises(HostError):
        read(tmp_path, b"<r>" + unit * 200_000)


def test_damaged_files_raise_only_host_errors(tmp_path):
    chance, outcomes = random.Random(1), set()
    for _ in range(1500):
        data = bytearray(chance.choice(list(ACCEPTED.values())))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.choice(
                [b"<", b">", b"&", b'"', b"\0", b"\xff", b""]
            )
        try:
            outcomes.add(bool(read(tmp_path, bytes(data)).tag))
        except HostError:
            outcomes.add(False)
    assert outcomes == {True, False}
