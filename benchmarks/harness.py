"""What every benchmark shares: its result rows, and projects to run."""

from __future__ import annotations

import contextlib
import math
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """One figure. `baseline` is in the same unit and from the same run, unless `name` says otherwise."""

    name: str
    ours: float
    baseline: float | None
    unit: str
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        ratio = ""
        if self.baseline and self.ours:
            more = self.ours > self.baseline
            factor = self.ours / self.baseline if more else self.baseline / self.ours
            ratio = f"{_figure(factor)}x {'more' if more else 'less'}"
        baseline = "" if self.baseline is None else f"{_figure(self.baseline)} {self.unit}"
        verdict = {True: "met", False: "NOT MET", None: ""}[self.met]
        return [self.name, f"{_figure(self.ours)} {self.unit}", baseline, ratio, self.target, verdict]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


@contextlib.contextmanager
def temporary_project(files: Mapping[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text), encoding="utf-8")
        yield Path(folder)
