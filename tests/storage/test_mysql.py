import random
import sqlite3
import time

import pytest
from entity_projects import sql, thing

from engine_host.storage.mysql import for_sqlite


def test_text_that_a_script_escapes_for_mysql_stays_text():
    chance, connection = random.Random(1), sqlite3.connect(":memory:")
    pieces = [*"'\"\\`\n\0%;中n0", "--", "/*", " OR 1 ", "auto_increment"]
    for _ in range(500):
        text, quote = "".join(chance.choices(pieces, k=chance.randrange(8))), chance.choice("'\"")
        escaped = text.replace("\\", "\\\\").replace(quote, chance.choice(["\\", quote]) + quote)
        statement = f"SELECT {quote}{escaped}{quote} AS `it's` /* ' */ -- \""
        assert connection.execute(for_sqlite(statement)).fetchall() == [(text,)]
    connection.close()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (r"'a\nb\qc'", b"a\nbqc"),
        ('"id" FROM (SELECT 1 AS id)', b"id"),
        ("concat('中', 1, 'b')", "中1b".encode()),
        ("concat('a', NULL)", None),
        ("md5('abc')", b"900150983cd24fb0d6963f7d28e17f72"),
        ("UNIX_TIMESTAMP(from_unixtime(1700000000))", b"1700000000"),
        ("greatest(1, 3, 2) - least(1, 3, 2)", b"2"),
        ("rand() BETWEEN 0 AND 1", b"1"),
        ("length(curdate())", b"10"),
    ],
)
def test_mysqls_strings_and_functions(boot, expression, value):
    assert sql(boot(thing()), f"SELECT {expression}") == ([[value]], None, None, None)


def test_now_is_the_wall_clock(boot):
    before = int(time.time())
    [[stamp, parsed]], *_ = sql(boot(thing()), "SELECT unix_timestamp(), unix_timestamp(now())")
    assert before <= int(stamp) <= time.time()
    assert abs(int(parsed) - int(stamp)) <= 3601  # An hour repeats when the clocks go back.
