"""Runs each topic in a process of its own, and prints its rows as a Markdown table."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HEADINGS = ["Workload", "engine-host", "Baseline", "Ratio", "Target", "Result"]


def topics() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef measure(" in file.read_text(encoding="utf-8")]


def main(wanted: list[str]) -> int:
    if unknown := set(wanted) - set(topics()):
        sys.exit(f"no such topic: {', '.join(unknown)}. There are: {', '.join(topics())}")
    if len(wanted) != 1:
        runs = [subprocess.run([sys.executable, "-m", "benchmarks", each]) for each in wanted or topics()]
        return max(run.returncode for run in runs)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(USBMUXD_SOCKET_ADDRESS=f"{folder}/usbmuxd", XDG_DATA_HOME=folder)
        rows = importlib.import_module(f"benchmarks.{wanted[0]}").measure()
    print(f"\n## {wanted[0]}\n")
    for cells in (HEADINGS, ["---"] * len(HEADINGS), *(row.cells() for row in rows)):
        print("|", " | ".join(cells), "|", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
