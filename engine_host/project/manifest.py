"""A Nex plugin's `plugin.json`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from engine_host.errors import HostError
from engine_host.project.layout import FOLDERS, Extension, ExtensionEntity
from engine_host.project.xml import line_of, read_xml

_WORD = re.compile(r"[A-Za-z0-9_]+")


class _Entity(msgspec.Struct, rename="camel"):
    name: str
    definition: str = msgspec.field(name="def")
    has_base: bool = False
    has_cell: bool = False
    has_client: bool = False


class _Scripts(msgspec.Struct, rename="camel"):
    entry: str = ""
    script_paths: tuple[str, ...] = ()


class _Manifest(msgspec.Struct):
    name: str
    prefix: str
    version: str = ""
    enabled: bool = True
    entities: tuple[_Entity, ...] = ()
    components: dict[
        Literal["base", "cell", "db", "interface", "login", "logger", "bots", "client"], _Scripts
    ] = {}


def read_extension(
    listing: Path, name: str, line: int | None, earlier: Sequence[Extension]
) -> Extension | None:
    """The plugin at that line of the list, or None if it is disabled. Refuses what Nex refuses."""
    if not _WORD.fullmatch(name):
        raise HostError(f"a Nex plugin's name is letters, digits and _, not {name!r}", listing, line)
    path = listing.parent / "plugins" / name / "plugin.json"
    try:
        manifest = _read(path, name)
    except OSError as error:
        raise HostError(f"plugin {name}: cannot read {path}: {error.strerror}", listing, line) from None
    if not manifest.enabled:
        return None
    for other in earlier:
        if other.prefix == manifest.prefix:
            raise HostError(f"plugin {name}: the prefix {other.prefix} is taken by plugin {other.name}", path)
    return _Reader(path, manifest).extension(line)


def _read(path: Path, name: str) -> _Manifest:
    try:
        # Only a description, which nothing reads, would be in another encoding.
        manifest = msgspec.convert(json.loads(path.read_text("utf-8-sig", "replace")), _Manifest)
    except json.JSONDecodeError as error:
        raise HostError(f"plugin {name}: malformed JSON: {error.msg}", path, error.lineno) from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise HostError(f"plugin {name}: {error}", path) from None
    if manifest.name != name:
        raise HostError(f"plugin {name}: name must be that of its folder, not {manifest.name!r}", path)
    if not _WORD.fullmatch(manifest.prefix):
        raise HostError(f"plugin {name}: prefix is letters, digits and _, not {manifest.prefix!r}", path)
    return manifest


class _Reader:
    def __init__(self, path: Path, manifest: _Manifest) -> None:
        self.path = path
        self.folder = path.parent
        self.manifest = manifest

    def error(self, message: str) -> HostError:
        return HostError(f"plugin {self.manifest.name}: {message}", self.path)

    def extension(self, line: int | None) -> Extension:
        entities = tuple(map(self.entity, self.manifest.entities))
        types = self.folder / "entity_defs" / "types.xml"
        for element in read_xml(types) if types.exists() else ():
            if isinstance(element.tag, str):
                self.check_prefix("type", element.tag, types, line_of(element))
        with_entities = {
            "base": any(each.has_base for each in entities),
            "cell": any(each.has_cell for each in entities),
            "bots": any(each.has_client for each in entities),
        }
        declared: dict[str, _Scripts] = {str(key): each for key, each in self.manifest.components.items()}
        paths = {key: tuple(map(self.inside, each.script_paths)) for key, each in declared.items()}
        entries = {key: self.entry(key, each.entry) for key, each in declared.items() if each.entry}
        script_paths = {
            component: (
                self.folder / "common",
                *([self.folder / key] if with_entities.get(key) else ()),
                *paths.get(key, ()),
            )
            for component, key in FOLDERS.items()
        }
        modules = {component: entries[key] for component, key in FOLDERS.items() if key in entries}
        name, prefix = self.manifest.name, self.manifest.prefix
        return Extension(name, self.folder, self.path, entities, script_paths, modules, prefix, line)

    def inside(self, text: str) -> Path:
        steps = re.split(r"[/\\]", text)
        if not steps[0] or ".." in steps or ":" in text or "\0" in text:
            raise self.error(f"the path {text!r} must be relative, with no : or .. in it")
        return self.folder.joinpath(*steps)

    def check_prefix(self, kind: str, name: str, path: Path, line: int | None = None) -> None:
        prefix = self.manifest.prefix
        if not re.fullmatch(rf"{prefix}[A-Z_]\w*", name):
            message = (
                f"the {kind} name {name!r} must be the prefix {prefix}, followed by a capital letter or _"
            )
            raise HostError(f"plugin {self.manifest.name}: {message}", path, line)

    def entity(self, entity: _Entity) -> ExtensionEntity:
        self.check_prefix("entity", entity.name, self.path)
        definition = self.inside(entity.definition)
        if not definition.is_file():
            raise self.error(f"the entity {entity.name} has no definition {definition}")
        return ExtensionEntity(entity.name, definition, entity.has_base, entity.has_cell, entity.has_client)

    def entry(self, key: str, entry: str) -> str:
        """The module's name. Every plugin may call its file plugin_entry.py."""
        steps = (key, *self.inside(entry.removesuffix(".py")).relative_to(self.folder).parts)
        script = self.folder.joinpath(*steps[:-1], f"{steps[-1]}.py")
        if key in FOLDERS.values() and not script.is_file():
            raise self.error(f"the {key} entry {script} does not exist")
        return ".".join(("plugins", self.manifest.name, *steps))
