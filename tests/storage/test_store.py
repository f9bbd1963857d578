import contextlib
import os
import random
import re
import signal
import sqlite3
import time

import pytest
from docs import example
from entity_projects import answer, errors, load, prop, saved, sql, thing
from hosts import write_project

from engine_host import HostError
from engine_host.storage import raw

FILES = thing(prop("gold", "INT32", persistent=True), prop("name", "UNICODE", persistent=True))


def test_a_second_host_on_the_same_folder_is_refused(boot, cli, tmp_path):
    first = boot(FILES, data=tmp_path / "data")
    with pytest.raises(HostError, match="another host is using this data folder"):
        boot(FILES, data=tmp_path / "data")
    command = cli("run", first.project.root, "--data", tmp_path / "data")
    assert command.finish() == 1
    assert "another host is using" in command.output
    assert saved(first).databaseID == 1


def test_a_store_that_is_damaged_or_newer_is_refused_and_left_alone(boot, tmp_path):
    path = tmp_path / "entities.sqlite3"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    for content, cause in [(path.read_bytes(), "has format 2"), (b"junk" * 500, "not a database")]:
        path.write_bytes(content)
        with pytest.raises(HostError, match=f"entities.sqlite3: .*{cause}"):
            boot(FILES, data=tmp_path)
        assert path.read_bytes() == content


def test_a_full_disk_fails_the_save_and_later_saves_work(restart):
    host = restart(FILES)
    entity, store = saved(host, name="old"), host.apps[0].store
    answer(
        host, lambda done: store.submit(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall(), done)
    )
    entity.name = "x" * 100_000
    assert answer(host, entity.writeToDB) == (False, entity)
    assert "was not saved: database or disk is full" in errors(host)[0]
    entity.name = "new"
    assert answer(host, entity.writeToDB) == (True, entity)


def test_raw_commands(restart):
    host = restart(FILES)
    assert sql(host, "CREATE TABLE notes (id INTEGER PRIMARY KEY, text, size)") == (None, 0, 0, None)
    assert sql(host, "INSERT INTO notes VALUES (7, '中', NULL)") == (None, 1, 7, None)
    assert sql(host, b"UPDATE notes SET id = 8") == (None, 1, 0, None)
    assert sql(host, "SELECT * FROM notes;") == ([[b"8", "中".encode(), None]], None, None, None)
    assert sql(host, "SELECT * FROM notes WHERE 0") == ([], None, None, None)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("SHOW TABLES", "syntax error"),
        ("CREATE TABLE t (id int auto_increment primary key)", "INTEGER PRIMARY KEY"),
        (r"SELECT 'open\'", "no closing quote"),
        ("DELETE FROM tbl_Thing; SELECT 1", "one statement"),
        ("COMMIT", "one transaction"),
        ("BEGIN IMMEDIATE", "one transaction"),
        ("ATTACH ':memory:' AS other", "one transaction"),
        ("PRAGMA synchronous = OFF", "one transaction"),
        ("INSERT OR ROLLBACK INTO tbl_Thing (id) VALUES (1)", "UNIQUE"),
        ("WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n", "at most"),
        ("SELECT \0", "null character"),
    ],
)
def test_sql_that_cannot_run_is_that_calls_error_and_harms_no_save(restart, monkeypatch, command, cause):
    monkeypatch.setattr(raw, "MAX_SECONDS", 0.2)
    host = restart(FILES)
    entity = saved(host)
    entity.gold = 5
    entity.writeToDB()  # It shares the command's transaction.
    *results, error = sql(host, command)
    assert results == [None, None, None]
    assert cause in error
    assert sql(host, "SELECT sm_gold FROM tbl_Thing")[0] == [[b"5"]]


def test_a_save_fails_if_its_row_was_deleted_by_sql(restart):
    host = restart(FILES)
    entity = saved(host)
    sql(host, "DELETE FROM tbl_Thing")
    assert answer(host, entity.writeToDB) == (False, entity)
    entity.destroy(writeToDB=False)
    assert load(host) is None
    assert saved(host).databaseID == 2


def test_interfaces_alone_can_run_sql(boot):
    host = boot({"scripts/interface/kbemain.py": ""})
    run = host.components["interfaces"].KBEngine.executeRawDatabaseCommand
    assert answer(host, lambda done: run("SELECT 1", done)) == ([[b"1"]], None, None, None)


def test_the_manuals_example(restart):
    files = {**FILES, "scripts/base/kbemain.py": example("storage.md", "# scripts/base/kbemain.py")}
    host = restart(files)
    assert host.run_until(lambda: "Ann has 50" in host.log_text(), 10)


SAVER = """
    import KBEngine

    def save(entity):
        entity.gold += 1
        entity.name = str(entity.gold) * 200
        entity.writeToDB(on_saved)

    def on_saved(success, entity):
        if success:
            print(f"saved {entity.databaseID} {entity.gold} .")
        save(entity)

    def onBaseAppReady(first):
        for _ in range(20):
            save(KBEngine.createEntityLocally("Thing", {}))
"""


@pytest.mark.timeout(1800)
def test_what_was_acknowledged_survives_kill_9(cli, tmp_path):
    """ENGINE_HOST_KILLS=100 runs the long form."""
    project = write_project(tmp_path / "project", {**FILES, "scripts/base/kbemain.py": SAVER})
    chance, acknowledged = random.Random(5), {}
    for round_number in range(int(os.environ.get("ENGINE_HOST_KILLS", "4"))):
        command = cli("run", project, "--data", tmp_path / "data")
        command.wait_for("saved " if round_number % 4 else "host is up")
        time.sleep(chance.uniform(0, 0.15 if round_number % 4 else 0.01))
        command.signal(signal.SIGKILL)
        command.finish()
        assert "ERROR" not in command.output
        for dbid, gold in re.findall(r"saved (\d+) (\d+) \.", command.output):
            acknowledged[int(dbid)] = int(gold)
    # Until now only hosts have opened the store, so each had to recover it by itself.
    with contextlib.closing(sqlite3.connect(tmp_path / "data/entities.sqlite3")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = {dbid: rest for dbid, *rest in store.execute("SELECT id, sm_gold, sm_name FROM tbl_Thing")}
    assert acknowledged
    assert all(rows[dbid][0] >= gold for dbid, gold in acknowledged.items())
    assert all(name == str(gold) * 200 for gold, name in rows.values())
