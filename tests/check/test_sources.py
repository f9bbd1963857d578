"""Source files as authors save them, and the opt-out comment."""

import codecs

import pytest

MAIN = "scripts/base/kbemain.py"
SCRIPT = "# 中文注释\n\x0c\nimport time\nasync def 等待():\n\ttime.sleep(1)  # finds: blocking-call\n"
QUIET = "\ttime.sleep(2)  # 故意的 # engine-host: ignore\n"


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + (SCRIPT + QUIET).encode(),
        (SCRIPT + QUIET).replace("\n", "\r\n").encode(),
        (SCRIPT + QUIET).replace("\n", "\r").encode(),
        ("# -*- coding: gbk -*-\n" + SCRIPT + QUIET).encode("gbk"),
    ],
    ids=["bom", "crlf", "cr", "gbk"],
)
def test_encodings_and_line_ends(verify, data):
    verify({MAIN: data})


@pytest.mark.parametrize(
    "data",
    [
        "name = '中文'  # finds: bad-script".encode("gbk"),
        b"def f():\n    await g()  # finds: bad-script",
        b"# coding: no-such-codec  # finds: bad-script",
        b"x = 1  # finds: bad-script \0",
        b"x = " + b"(" * 5000 + b"  # finds: bad-script",
        b"x = " + b"-" * 100_000 + b"1  # finds: bad-script",
    ],
    ids=["undeclared gbk", "await", "codec", "nul", "brackets", "deep"],
)
def test_a_file_that_does_not_compile_counts_only_if_something_imports_it(verify, data):
    verify({MAIN: "def later():\n    import used", "scripts/common/used.py": data})
    verify({}, base={MAIN: "", "scripts/common/unused.py": data, "scripts/base/items/__init__.py": data})


def test_python_warnings_are_not_findings(verify, recwarn):
    verify({MAIN: "import re\npattern = '\\d'\nassert pattern is 1"})
    assert not recwarn.list


def test_definitions_in_terms_of_themselves_end(verify):
    verify(
        {
            "scripts/base/a.py": "from b import *\nfrom b import x\nclass A(B): pass\ny = y.z()\nx(); y()",
            "scripts/base/b.py": "from a import *\nfrom a import x\nclass B(A): pass\nA().f()",
        }
    )


def test_opt_outs(verify):
    verify(
        {
            MAIN: """
                import time
                async def wait():
                    time.sleep(1)  # engine-host: ignore
                    time.sleep(1)  # noqa  # engine-host: ignore[busy-loop, blocking-call] on purpose
                    time.sleep(1)  # engine-host: ignore[busy-loop]  # finds: blocking-call
                    time.sleep(
                        1,
                    )  # engine-host: ignore[blocking-call]
                    time.sleep(1)  # finds: blocking-call
            """
        }
    )
