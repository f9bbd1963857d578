"""`python -m benchmarks.soak [SECONDS]`: one host under bots, HTTP, recordings, unplugs and reloads.

It fails if memory, descriptors, tasks or threads grow, if the log has an error, or if a frame or a save is
lost without being counted. The recordings are of the simulator.
"""

from __future__ import annotations

import asyncio
import itertools
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp
import psutil

GAME = Path(__file__).parents[1] / "tests" / "support" / "meadow"
BOTS = 50
TOKEN = "soak"
#: How far the last quarter's median may lie above the second's. The first quarter is the warm-up.
SLACK = {"rss MiB": 8, "descriptors": 12, "tasks": 12, "threads": 4}
#: Memory settles in about two minutes, so a run whose first quarter is shorter can catch only gross growth.
WARM_UP_SECONDS, WARM_UP_MIB = 120, 24
ROUTES = ("/api/status", "/api/entities", "/api/sessions", "/api/plugins", "/metrics", "/healthz")

LEDGER = """
import KBEngine

class Ledger(KBEngine.Entity):
    asked = saved = 0

    def __init__(self):
        print("ledger opened at", self.entries)
        self.addTimer(0.1, 0.1, 0)

    def onTimer(self, timerId, userArg):
        if not KBEngine.isShuttingDown():
            self.entries += 1
            self.asked += 1
            self.writeToDB(self.onSaved, True)

    def onSaved(self, success, entity):
        self.saved += success

    def onDestroy(self):
        print("ledger closed at", self.entries, "asked", self.asked, "saved", self.saved)
"""
LEDGER_DEF = """<root><Properties><entries>
  <Type>UINT32</Type><Flags>BASE</Flags><Persistent>true</Persistent>
</entries></Properties></root>"""
OPEN_LEDGER = """
def onInit(isReload):
    import os
    if not isReload and os.environ.get("NEW_LEDGER"):
        KBEngine.createEntityLocally("Ledger", {})
"""


def write_game(folder: Path) -> Path:
    scripts = shutil.copytree(GAME, folder / "game", ignore=shutil.ignore_patterns("__pycache__")) / "scripts"
    (scripts / "base/Ledger.py").write_text(LEDGER)
    (scripts / "entity_defs/Ledger.def").write_text(LEDGER_DEF)
    listing, main = scripts / "entities.xml", scripts / "base/kbemain.py"
    listing.write_text(listing.read_text().replace("</root>", "<Ledger/></root>"))
    main.write_text(main.read_text() + OPEN_LEDGER)
    return scripts.parent


class Soak:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.game, self.seconds = folder, write_game(folder), seconds
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.figures: dict[str, list[float]] = {name: [] for name in SLACK}
        self.end = 0.0

    def going(self) -> bool:
        return time.monotonic() < self.end

    async def launch(self, *options: str, **variables: str) -> asyncio.subprocess.Process:
        variables |= {"ENGINE_HOST_TOKEN": TOKEN, "USBMUXD_SOCKET_ADDRESS": str(self.folder / "usbmuxd")}
        command = ["-m", "engine_host", "run", str(self.game), "--data", str(self.folder / "data"), *options]
        return await asyncio.create_subprocess_exec(
            sys.executable, *command, env=os.environ | variables, stdout=-1, stderr=-2
        )

    async def run(self) -> None:
        bots = f"bots/defaultAddBots/totalCount={BOTS}"
        host = await self.launch("--http", "127.0.0.1:0", "--reload", "--set", bots, NEW_LEDGER="1")
        try:
            origin = re.search(r"http://[\d.:]+", (await host.stdout.readuntil(b"token=")).decode())[0]
            log = asyncio.create_task(host.stdout.read())
            self.end = time.monotonic() + self.seconds
            async with aiohttp.ClientSession(
                origin, headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True
            ) as self.http:
                await asyncio.gather(
                    self.load(), self.load(), self.record(), self.edit(), self.watch(host.pid)
                )
        finally:
            host.send_signal(signal.SIGINT)
            await host.wait()
        self.judge(host.returncode, (await log).decode())
        reopened, _ = await (await self.launch("--duration", "0.2", "--components", "baseapp")).communicate()
        if f"ledger opened at {self.counts['saves']}\n" not in reopened.decode():
            self.faults.append(f"the ledger did not reopen at {self.counts['saves']}:\n{reopened.decode()}")

    async def ask(self, path: str, body: object = None) -> Any:
        self.counts["requests"] += 1
        async with self.http.request("GET" if body is None else "POST", path, json=body or None) as answer:
            return await (answer.json() if path.startswith("/api") else answer.read())

    async def load(self) -> None:
        for path in itertools.takewhile(lambda _: self.going(), itertools.cycle(ROUTES)):
            await self.ask(path)
            await asyncio.sleep(0.02)

    async def record(self) -> None:
        for scenario in itertools.cycle(("unplugged", "120hz", "ios17")):
            if not self.going():
                break
            path = (
                "/api/sessions/"
                + (await self.ask("/api/sessions", {"device": "sim", "scenario": scenario}))["id"]
            )
            while (session := await self.ask(path))["state"] not in ("stopped", "failed"):
                if scenario != "unplugged" and session["summary"].get("frames", 0) > 200:
                    await self.ask(f"{path}/marks", {"label": "enough"})
                    await self.ask(f"{path}/stop", {})
                await asyncio.sleep(0.25)
            await self.account_for(path, session)

    async def account_for(self, path: str, session: dict[str, Any]) -> None:
        stored = len((await self.ask(f"{path}/samples?kind=frame&limit=10000"))["samples"])
        figures = Counter(session["diagnostics"])
        self.counts.update(sessions=1, frames=stored, reconnects=figures["reconnectCount"])
        whole = (
            figures["deliveredEventCount"] == figures["consumedEventCount"]
            and not figures["ingressUndrained"]
        )
        if session["state"] != "stopped" or stored != session["summary"].get("frames") or not whole:
            self.faults.append(f"{stored} frames are stored of {session}")
        self.counts["counted drops"] += figures["collectorDropCount"]

    async def edit(self) -> None:
        while self.going():
            await asyncio.sleep(min(5, self.seconds / 4))
            self.counts["edits"] += 1
            (self.game / "scripts/base/Ledger.py").write_text(f"{LEDGER}\nEDITION = {self.counts['edits']}\n")

    async def watch(self, pid: int) -> None:
        process = psutil.Process(pid)
        while self.going():
            components = (await self.ask("/api/status"))["components"].values()
            tasks = sum(each["tasks"]["count"] for each in components)
            now = (process.memory_info().rss / 2**20, process.num_fds(), tasks, process.num_threads())
            for series, value in zip(self.figures.values(), now, strict=True):
                series.append(value)
            await asyncio.sleep(0.2)

    def judge(self, status: int | None, log: str) -> None:
        self.counts["reloads"] = len(re.findall(r"reload", log))
        entries, asked, saved = map(int, re.search(r"closed at (\d+) asked (\d+) saved (\d+)", log).groups())
        self.counts["saves"] = entries
        if not entries == asked == saved:
            self.faults.append(f"{entries} entries, {asked} saves asked for, {saved} confirmed")
        if status or " ERROR " in log or not self.counts["reloads"]:
            self.faults.append(f"exit status {status}; the log:\n{log[-8000:]}")
        slack = SLACK | ({"rss MiB": WARM_UP_MIB} if self.seconds / 4 < WARM_UP_SECONDS else {})
        for name, series in self.figures.items():
            size = len(series) // 4
            quarters = [median(series[part * size : (part + 1) * size]) for part in range(4)]
            print(f"{name:12} by quarter:", *(f"{value:7.1f}" for value in quarters))
            if quarters[3] - quarters[1] > slack[name]:
                self.faults.append(f"{name} grew from {quarters[1]:.1f} to {quarters[3]:.1f}")


def main(seconds: float) -> int:
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(Path(folder), seconds)
        asyncio.run(soak.run())
    print(
        f"{seconds:g} s with {BOTS} bots:",
        ", ".join(f"{count:,} {name}" for name, count in soak.counts.items()),
    )
    print(*soak.faults or ["flat, and nothing lost"], sep="\n")
    return bool(soak.faults)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 1200))
