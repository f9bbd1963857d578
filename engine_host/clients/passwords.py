"""Salted password hashes, stored as `scrypt$<log2 of the cost>$<salt>$<key>`."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
from collections.abc import Callable

from engine_host.clients.background import Background
from engine_host.components.scripted import ScriptedApp

_COST = 14
# The bots' password stands in kbengine.xml. Slow hashing cannot protect it, and would throttle a load test.
_PUBLIC_COST = 1
_STORED = re.compile(r"scrypt\$(1[0-4]|[1-9])\$([0-9a-f]{32})\$[0-9a-f]{64}")


def _hash(password: str, cost: int, salt: bytes) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt, n=2**cost, r=8, p=1, dklen=32)
    return f"scrypt${cost}${salt.hex()}${key.hex()}"


class Passwords:
    def __init__(self, app: ScriptedApp) -> None:
        self._public = app.component.settings.bots_password
        self._background = Background(app, "passwords")

    def _derive(self, password: str, cost: int, salt: bytes, done: Callable[[str], None]) -> None:
        if cost == _PUBLIC_COST:
            done(_hash(password, cost, salt))
        else:
            self._background.run(lambda: _hash(password, cost, salt), lambda job: done(job.result()))

    def hash(self, password: str, done: Callable[[str], None]) -> None:
        self._derive(password, _PUBLIC_COST if password == self._public else _COST, os.urandom(16), done)

    def check(self, password: str, stored: str, done: Callable[[bool], None]) -> None:
        """Nothing matches what is not a hash of ours, such as a digest written by a raw command."""
        match = _STORED.fullmatch(stored)
        if match is None:
            done(False)
        else:
            cost, salt = int(match[1]), bytes.fromhex(match[2])
            self._derive(password, cost, salt, lambda found: done(hmac.compare_digest(found, stored)))
