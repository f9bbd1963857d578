"""Finding a plugin by name: in the project, among the first-party ones, or by entry point."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ENTRY_POINT_GROUP = "engine_host"
FIRST_PARTY = "engine_host.plugins"


class Found(NamedTuple):
    origin: str
    load: Callable[[], Any]


def _modules_in(folder: Path) -> list[str]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [
        entry.stem
        for entry in entries
        if entry.stem.isidentifier() and not entry.stem.startswith("_")
        if entry.suffix == ".py" or (entry / "__init__.py").is_file()
    ]


def in_project(folder: Path, import_module: Callable[[str], Any]) -> dict[str, Found]:
    return {name: Found("project", functools.partial(import_module, name)) for name in _modules_in(folder)}


def first_party() -> dict[str, Found]:
    folder = bundled("plugins")
    return {
        name: Found("first-party", functools.partial(importlib.import_module, f"{FIRST_PARTY}.{name}"))
        for name in _modules_in(folder)
    }


def installed() -> dict[str, Found]:
    from importlib.metadata import entry_points

    return {point.name: Found("installed", point.load) for point in entry_points(group=ENTRY_POINT_GROUP)}


def bundled(package: str) -> Path:
    """The folder of `plugins`, `res` or `server_common`: inside the package, or beside it in a checkout."""
    return Path(os.path.abspath(importlib.import_module(f"engine_host.{package}").__path__[0]))


def find(name: str, own: dict[str, Found]) -> Found | None:
    """Reading the entry points is slow, so it is left until the other places have failed."""
    return own.get(name) or first_party().get(name) or installed().get(name)


def unknown_plugin(name: str, own: dict[str, Found]) -> str:
    known = ", ".join(sorted({*own, *first_party(), *installed()}))
    return f"unknown plugin {name!r}: not in res/plugins/, first-party or installed. Known: {known}"
