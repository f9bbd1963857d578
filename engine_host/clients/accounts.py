"""The table of accounts. It has the engine's name and columns, because scripts query it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from sqlite3 import Connection
from typing import NamedTuple

SCHEMA = """CREATE TABLE IF NOT EXISTS kbe_accountinfos (
    accountName TEXT PRIMARY KEY COLLATE NOCASE,
    password TEXT NOT NULL,
    bindata BLOB NOT NULL DEFAULT x'',
    email TEXT NOT NULL DEFAULT '',
    entityDBID INTEGER NOT NULL UNIQUE,
    flags INTEGER NOT NULL DEFAULT 0,
    deadline INTEGER NOT NULL DEFAULT 0,
    regtime INTEGER NOT NULL DEFAULT 0,
    lasttime INTEGER NOT NULL DEFAULT 0,
    numlogin INTEGER NOT NULL DEFAULT 0
)"""

_BARRING_FLAGS = {1: "ACCOUNT_LOCK", 2: "ACCOUNT_NOT_ACTIVATED"}
PLAIN_NAME = re.compile(r"\w+", re.ASCII)
MAIL_NAME = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", re.ASCII)
#: The values of loginapp/account_type. The third, the default, takes both kinds of name.
PLAIN_ONLY, MAIL_ONLY = 1, 2


class Account(NamedTuple):
    password: str
    data: bytes
    dbid: int
    flags: int
    deadline: int

    def barred(self) -> str:
        """The name of the error that keeps it from logging in, if there is one."""
        for flag, name in _BARRING_FLAGS.items():
            if self.flags & flag:
                return name
        return "ACCOUNT_DEADLINE" if 0 < self.deadline < time.time() else ""


def find(connection: Connection, name: str) -> Account | None:
    # A raw command may have put any type in any column.
    row = connection.execute(
        "SELECT CAST(password AS TEXT), CAST(bindata AS BLOB), entityDBID, CAST(flags AS INTEGER),"
        " CAST(deadline AS INTEGER) FROM kbe_accountinfos WHERE accountName = ?",
        (name,),
    ).fetchone()
    return None if row is None else Account(*row)


def add(
    connection: Connection, name: str, password: str, data: bytes, new_entity: Callable[[Connection], int]
) -> Account | None:
    """Add the account and its entity's row. None if the name is taken."""
    if find(connection, name):
        return None
    connection.execute(
        "INSERT INTO kbe_accountinfos (accountName, password, bindata, email, entityDBID, regtime)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (
            name,
            password,
            data,
            name if "@" in name else f"{name}@0.0",
            new_entity(connection),
            int(time.time()),
        ),
    )
    return find(connection, name)


def count_login(connection: Connection, name: str) -> None:
    connection.execute(
        "UPDATE kbe_accountinfos SET lasttime = ?, numlogin = numlogin + 1 WHERE accountName = ?",
        (int(time.time()), name),
    )
