"""plugins.xml: which plugins a project enables, and their settings."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from engine_host.errors import HostError
from engine_host.project.layout import Project
from engine_host.project.settings import parse_flag
from engine_host.project.xml import line_of, read_xml, text_of

T = TypeVar("T")


class PluginSettings(Mapping[str, str]):
    """One entry of the list: the text of each of its child tags."""

    def __init__(self, plugin: str, path: Path | None = None, line: int | None = None) -> None:
        self.plugin = plugin
        self.path = path
        self.line = line
        self._values: dict[str, str] = {}
        self._lines: dict[str, int | None] = {}

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def set(self, key: str, value: str, line: int | None = None) -> None:
        self._values[key] = value
        self._lines[key] = line

    def error(self, key: str, message: str) -> HostError:
        """An error about one setting, placed where it was written."""
        line = self._lines.get(key, self.line)
        return HostError(f"plugin {self.plugin}: {key} {message}", self.path if line else None, line)

    def number(self, key: str, default: float) -> float:
        return self._parse(key, default, _finite, "a number")

    def integer(self, key: str, default: int) -> int:
        return self._parse(key, default, int, "a whole number")

    def flag(self, key: str, default: bool) -> bool:
        return self._parse(key, default, parse_flag, "true or false")

    def _parse(self, key: str, default: T, parse: Callable[[str], T], wanted: str) -> T:
        try:
            return parse(self[key]) if key in self else default
        except ValueError:
            raise self.error(key, f"must be {wanted}, not {self[key]!r}") from None


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def read_plugin_list(path: Path) -> dict[str, PluginSettings]:
    """The enabled plugins by name, in load order. Without the file there are none."""
    listed: dict[str, PluginSettings] = {}
    for element in read_xml(path) if path.exists() else ():
        tag, line = str(element.tag), line_of(element)
        name = (element.get("name") or text_of(element)).strip() if tag.lower() == "plugin" else tag
        if not re.fullmatch(r"\w[\w-]*", name):
            raise HostError(f"a plugin's name is letters, digits, _ and -, not {name!r}", path, line)
        if name in listed:
            raise HostError(f"plugin {name} is listed twice; first at line {listed[name].line}", path, line)
        settings = listed[name] = PluginSettings(name, path, line)
        for child in element:
            if text_of(child) and str(child.tag) not in settings:
                settings.set(str(child.tag), text_of(child), line_of(child))
    return listed


def read_nex_plugins(project: Project, faults: list[HostError] | None = None) -> None:
    """Fill `project.extensions` from the list beside the scripts. Given `faults`, collect the errors of
    single plugins there and read on."""
    listing = project.scripts / "plugins.xml"
    if project.scripts == project.res or not listing.exists():  # res/plugins.xml lists the host's own.
        return
    from engine_host.project.manifest import read_extension

    for name, listed in read_plugin_list(listing).items():
        try:
            if extension := read_extension(listing, name, listed.line, project.extensions):
                project.extensions.append(extension)
        except HostError as error:
            if faults is None:
                raise
            faults.append(error)
