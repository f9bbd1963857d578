"""The command line, the pytest kit, plugin hooks and the watchdog, each on a usual and a larger input."""

from __future__ import annotations

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from benchmarks.harness import Row, temporary_project
from benchmarks.pump import switches
from benchmarks.runners import ours
from engine_host import Host, VirtualClock
from engine_host.testing.engine import Engine

COMMAND = [sys.executable, "-P", "-m", "engine_host"]


def game(types: int) -> dict[str, str]:
    """Four components, and `types` entity types with a base and a cell."""
    names = [f"Kind{number}" for number in range(types)]
    files = {f"scripts/{folder}/kbemain.py": "" for folder in ("base", "cell", "login", "interface")}
    entries = "".join(f"<{name}/>" for name in names)
    files["scripts/entities.xml"] = f'<root><Account hasClient="true"/>{entries}</root>'
    files["scripts/entity_defs/Account.def"] = "<root/>"
    files["scripts/base/Account.py"] = "import KBEngine\nclass Account(KBEngine.Proxy): pass"
    for name in names:
        value = "<value><Type>INT32</Type><Flags>BASE</Flags><Persistent>true</Persistent></value>"
        files[f"scripts/entity_defs/{name}.def"] = f"<root><Properties>{value}</Properties></root>"
        script = f"import KBEngine\nclass {name}(KBEngine.Entity):\n"
        script += "    def onTimer(self, timerId, userArg): self.value += 1"
        files |= {f"scripts/base/{name}.py": script, f"scripts/cell/{name}.py": script}
    return files


def milliseconds(action: Callable[[], object], trials: int = 5) -> float:
    times = []
    for _ in range(trials):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return median(times) * 1000


def command_ms(*arguments: object, trials: int = 5) -> float:
    line = [*COMMAND, *map(str, arguments)]
    return milliseconds(lambda: subprocess.run(line, check=True, capture_output=True), trials)


def boot(folder: Path) -> tuple[float, float]:
    """Milliseconds from the launch to `ready for login` on an empty store, and MiB resident then."""
    with tempfile.TemporaryDirectory() as data:
        began = time.perf_counter()
        with subprocess.Popen([*COMMAND, "run", folder, "--data", data], stdout=subprocess.PIPE) as process:
            next(line for line in process.stdout if b"ready for login" in line)
            figures = (
                (time.perf_counter() - began) * 1000,
                psutil.Process(process.pid).memory_info().rss / 2**20,
            )
            process.kill()
    return figures


def open_engine(folder: Path, stack: contextlib.ExitStack, **options: object) -> Engine:
    data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    return stack.enter_context(contextlib.closing(Engine(folder, data, **options)))


def boot_rows(types: int) -> list[Row]:
    usual, size = types <= 10, f"{types} entity types"
    with temporary_project(game(types)) as folder, contextlib.ExitStack() as stack:
        ready, memory = map(median, zip(*[boot(folder) for _ in range(5)], strict=True))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        fixture = milliseconds(lambda: open_engine(folder, stack))
    rows = [
        (f"`run` to ready, {size}", ready, "ms", 1000),
        (f"Memory then, {size}", memory, "MiB", 80),
        (f"The `engine` fixture, {size}", fixture, "ms", 50),
    ]
    return [
        Row(name, value, None, unit, *((f"under {limit} {unit}", value < limit) if usual else ()))
        for name, value, unit, limit in rows
    ]


def virtual_hour(timers: int) -> float:
    with temporary_project(game(1)) as folder, contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        engine = open_engine(folder, stack, settings={"asyncioRepeatOffset": "0.01"})
        for number in range(timers):
            engine.baseapp.KBEngine.createEntityLocally("Kind0", {}).addTimer(number % 10 / 10, 1, 0)
        return milliseconds(lambda: engine.advance(3600), trials=1) / 1000


def hook_microseconds(plugins: int, kind: str) -> float:
    code = f"from engine_host import hookimpl\n@hookimpl\n{kind} host_tick(tick): pass"
    files = {f"res/plugins/p{number}.py": code for number in range(plugins)} | {"res/plugins.xml": "<root/>"}
    enabled = {f"p{number}": {} for number in range(plugins)}
    with (
        temporary_project(files) as folder,
        Host(folder, plugins=enabled, clock=VirtualClock(), log_stream=io.StringIO()) as host,
    ):

        async def calls() -> None:
            for _ in range(1000):
                host.hooks.notify("host_tick", host=host, tick=0)

        def deliver() -> None:
            host.complete(calls())
            host.run_until(lambda: host.hooks.idle)

        return milliseconds(deliver) / plugins


def watchdog_row() -> Row:
    rates: dict[str, list[float]] = {"0.1": [], "0": []}
    for _ in range(5):
        for budget, results in rates.items():
            with ours(lent=True, stallBudget=budget) as runner:
                results.append(switches(runner, 100))
    on, off = map(max, rates.values())
    return Row("Task switches with the watchdog; without", on, off, "/s", "99% at least", on >= 0.99 * off)


def session_rows(minutes: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        scenario, data = Path(folder, "scenario.json"), ("--data", folder)
        scenario.write_text(json.dumps({"frameTimesMs": [16.7] * (3600 * minutes), "speed": 500}))
        commands = {
            "capture": ("--device", "sim", "--scenario", scenario, "--json"),
            "sessions": (),
            "export": ("latest",),
            "report": ("latest", "--output", Path(folder, "report.html")),
            "compare": ("latest", "latest"),
        }
        size = f"a simulated session of {minutes} min"
        return [
            Row(f"`{name}`, {size}", command_ms(name, *options, *data, trials=1), None, "ms")
            for name, options in commands.items()
        ]


def measure() -> list[Row]:
    bare = milliseconds(lambda: subprocess.run([sys.executable, "-c", "pass"], check=True))
    help_ms, hour = command_ms("--help"), virtual_hour(100)
    with tempfile.TemporaryDirectory() as folder:
        new_ms = command_ms("new", Path(folder, "game"), trials=1)
    return [
        Row("`--help`; bare Python", help_ms, bare, "ms", "under 150 ms", help_ms < 150),
        Row("`new`", new_ms, None, "ms"),
        Row("`devices`, none attached", command_ms("devices", trials=1), None, "ms"),
        *boot_rows(10),
        *boot_rows(100),
        Row("A virtual hour, 100 one-second timers", hour, None, "s", "under 2 s", hour < 2),
        Row("A virtual hour, 1,000 one-second timers", virtual_hour(1000), None, "s"),
        *(
            Row(
                f"A notice to one `{kind}` hook, of {plugins} plugins",
                hook_microseconds(plugins, kind),
                None,
                "µs",
            )
            for kind in ("def", "async def")
            for plugins in (2, 20)
        ),
        watchdog_row(),
        *session_rows(1),
        *session_rows(10),
    ]
