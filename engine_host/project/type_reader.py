"""Reading types.xml, and the type expressions in .def files."""

from __future__ import annotations

from pathlib import Path

from engine_host.errors import HostError
from engine_host.project.definitions import (
    SCALAR_TYPES,
    ArraySpec,
    DictSpec,
    KeySpec,
    Place,
    ScalarSpec,
    TypeSpec,
)
from engine_host.project.xml import Element, line_of, text_of

MAX_DEPTH = 32
MAX_VALUES = 100_000  # Aliases can double a type's size on each line.


def place_of(path: Path, element: Element) -> Place:
    return Place(path, line_of(element))


def name_in(element: Element) -> str:
    """The engine takes both `<Parent> Root </Parent>` and `<Parent> <Root/> </Parent>`."""
    return text_of(element) or (str(element[0].tag) if len(element) else "")


def child(element: Element, tag: str) -> Element | None:
    """The first child of that name that is not empty."""
    return next((each for each in element.iterchildren(tag) if name_in(each)), None)


def value_of(element: Element, tag: str) -> str:
    return text_of(child(element, tag))


def members(element: Element, section: str) -> list[Element]:
    found = child(element, section)
    return [] if found is None else [each for each in found if isinstance(each.tag, str)]


def suggestion(name: str, known: list[str]) -> str:
    import difflib

    by_case = {each.upper(): each for each in known}
    close = difflib.get_close_matches(name.upper(), by_case, n=1)
    return f"; the nearest is {by_case[close[0]]}" if close else ""


class TypeReader:
    def __init__(self) -> None:
        self.types: dict[str, TypeSpec] = {name: ScalarSpec(name) for name in SCALAR_TYPES}
        self.old_file: Path | None = None  # An alias.xml that stands where types.xml should.
        self.warnings: list[HostError] = []
        self._sizes: dict[DictSpec, tuple[int, int]] = {}

    def declare(self, path: Path, element: Element) -> None:
        """Add one child of types.xml."""
        name, place = str(element.tag), place_of(path, element)
        if name.startswith("_"):
            raise place.error(f"the type name {name} may not start with an underscore")
        if name in self.types:
            self.warnings.append(
                place.error(f"the type {name} is already defined, and keeps its first meaning")
            )
            return
        if text_of(element) == "FIXED_DICT":
            self.types[name] = self._fixed_dict(path, element)
        elif name_in(element):
            self.types[name] = self.read(path, element)

    def read(self, path: Path, element: Element) -> TypeSpec:
        """The type that an element such as `<Type>` or `<Arg>` names."""
        name, place = name_in(element), place_of(path, element)
        if name == "ARRAY":
            of = child(element, "of")
            if of is None:
                raise place.error("an ARRAY needs its item type in <of>")
            item = self.read(path, of)
            return self._limited(ArraySpec(f"ARRAY of {item.name}", item), place)
        if name == "FIXED_DICT":
            raise place.error("a FIXED_DICT must be given a name in types.xml, and used by that name")
        if name == "MAILBOX" and name not in self.types:
            raise place.error("unknown type 'MAILBOX'; it is an older KBEngine's name for ENTITYCALL")
        if name not in self.types and self.old_file is not None:
            raise place.error(
                f"unknown type {name!r}; {self.old_file} is an older KBEngine's name for types.xml"
            )
        if name not in self.types:
            hint = suggestion(name, list(self.types)) or "; define it in types.xml, before its first use"
            raise place.error(f"unknown type {name!r}{hint}")
        return self.types[name]

    def _fixed_dict(self, path: Path, element: Element) -> TypeSpec:
        name, place = str(element.tag), place_of(path, element)
        keys: dict[str, KeySpec] = {}
        for key in members(element, "Properties"):
            tag, kind = str(key.tag), child(key, "Type")
            if kind is None:
                raise place_of(path, key).error(f"the key {tag} of {name} has no <Type>")
            if tag in keys:
                raise place_of(path, key).error(f"{name} has the key {tag} twice")
            keys[tag] = KeySpec(tag, self.read(path, kind), value_of(key, "Persistent").lower() != "false")
        if not keys:
            raise place.error(f"the FIXED_DICT {name} needs at least one key in <Properties>")
        converter = value_of(element, "implementedBy")
        if converter and not all(converter.rpartition(".")):
            raise place.error(f"implementedBy must be module.name, not {converter!r}")
        return self._limited(DictSpec(name, tuple(keys.values()), converter, place), place)

    def _limited(self, spec: TypeSpec, place: Place) -> TypeSpec:
        depth, values = self._size(spec)
        if depth > MAX_DEPTH or values > MAX_VALUES:
            raise place.error(f"a type may nest {MAX_DEPTH} deep and hold {MAX_VALUES:,} keys at most")
        return spec

    def _size(self, spec: TypeSpec) -> tuple[int, int]:
        if isinstance(spec, ScalarSpec):
            return 0, 1
        if isinstance(spec, ArraySpec):
            depth, values = self._size(spec.item)
            return depth + 1, values
        if spec not in self._sizes:
            depths, counts = zip(*(self._size(key.type) for key in spec.keys), strict=True)
            self._sizes[spec] = max(depths) + 1, sum(counts)
        return self._sizes[spec]
