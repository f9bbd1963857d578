"""`engine-host check` on a usual project and on one ten times the size, against compiling their scripts."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Row, temporary_project

USUAL_TYPES = 30
_METHODS = 8

_METHOD = '''
    def act{n}(self, amount):
        """Spend, and tell the client."""
        if amount <= 0 or self.gold < rules.cost(amount, {n}):
            DEBUG_MSG("%s %i cannot afford %i" % (self.className, self.id, amount))
            return
        for key, row in table{type}.rows.items():
            if row["level"] > self.level:
                self.bonus[key] = self.combat(row["power"] * amount)
        self.gold -= amount
'''
_COROUTINE = """
    async def refresh{n}(self, otherID):
        while not self.isDestroyed:
            try:
                answer = await shared_http.get_json(rules.url(self.databaseID, {n}))
            except shared_http.HttpError:
                await asyncio.sleep(5)
                continue
            other = KBEngine.entities.get(otherID)
            if self.isDestroyed or other is None:
                return
            self.act{n}(answer["gold"])
"""
_HEAD = """\
import asyncio
import KBEngine
import rules, shared_http, table{type}
from KBEDebug import *
from interfaces.Combat import Combat

class Type{type}(KBEngine.Entity, Combat):
    def onTimer(self, timerID, userArg):
        return self.refresh0(userArg)
"""
_COMBAT = """\
class Combat:
    def combat(self, power):
        self.act0(power)
        return self.level + power
"""


def project_files(types: int) -> dict[str, str]:
    """Each entity type has a base and a cell script of some 130 lines, and a table of 200 rows."""
    methods = "".join(f"<act{n}><Arg>INT32</Arg></act{n}>" for n in range(_METHODS))
    files = {
        "res/server/kbengine.xml": "<root><asyncioRepeatOffset>0.01</asyncioRepeatOffset></root>",
        "scripts/entities.xml": f"<root>{''.join(f'<Type{each}/>' for each in range(types))}</root>",
        "scripts/common/KBEDebug.py": "def DEBUG_MSG(text):\n    print(text)\n",
        "scripts/common/rules.py": "def cost(a, b):\n    return a * b\ndef url(a, b):\n    return str(a)\n",
    }
    rows = "".join(f"    {n}: {{'level': {n}, 'power': {n * 7}, 'name': 'item {n}'}},\n" for n in range(200))
    for each in range(types):
        body = [_METHOD.format(n=n, type=each) for n in range(_METHODS)]
        body += [_COROUTINE.format(n=n) for n in range(_METHODS // 2)]
        files[f"scripts/data/table{each}.py"] = f"rows = {{\n{rows}}}\n"
        files[f"scripts/entity_defs/Type{each}.def"] = (
            f"<root><BaseMethods>{methods}</BaseMethods><CellMethods>{methods}</CellMethods></root>"
        )
        for side in ("base", "cell"):
            files[f"scripts/{side}/Type{each}.py"] = _HEAD.format(type=each) + "".join(body)
            files[f"scripts/{side}/interfaces/Combat.py"] = _COMBAT
    return files


def _best_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) * 1000


def _python(*arguments: str | Path) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-P", *arguments], check=True, capture_output=True)


def measure() -> list[Row]:
    rows = []
    for types in (USUAL_TYPES, USUAL_TYPES * 10):
        files = project_files(types)
        lines = sum(text.count("\n") for name, text in files.items() if name.endswith(".py"))
        with temporary_project(files) as folder:
            ours = _best_ms(_python("-m", "engine_host", "check", folder))
            compiling = _best_ms(_python("-m", "compileall", "-fq", folder))
        rows.append(Row(f"check, {lines:,} lines (baseline: compileall)", ours, compiling, "ms"))
    growth = rows[1].ours / rows[0].ours
    return [
        *rows,
        Row("check, time for ten times the project", growth, None, "x", "at most 10x", growth <= 10),
    ]
