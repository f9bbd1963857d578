"""What entities.xml, the .def files and types.xml declare, as plain data that needs no script."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from engine_host.errors import HostError

Side: TypeAlias = Literal["base", "cell", "client"]
SIDES: tuple[Side, ...] = ("base", "cell", "client")

INTEGER_RANGES = {
    **{f"INT{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
}
VECTOR_SIZES = {"VECTOR2": 2, "VECTOR3": 3, "VECTOR4": 4}
PICKLED_TYPES: dict[str, type] = {"PYTHON": object, "PY_DICT": dict, "PY_LIST": list, "PY_TUPLE": tuple}
SCALAR_TYPES = (
    *INTEGER_RANGES,
    *VECTOR_SIZES,
    *PICKLED_TYPES,
    *("FLOAT", "DOUBLE", "STRING", "UNICODE", "BLOB", "ENTITYCALL"),
)


class Place(NamedTuple):
    path: Path
    line: int | None = None

    def error(self, message: str) -> HostError:
        return HostError(message, self.path, self.line)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class ScalarSpec(NamedTuple):
    name: str


class ArraySpec(NamedTuple):
    name: str
    item: TypeSpec


class KeySpec(NamedTuple):
    name: str
    type: TypeSpec
    persistent: bool


@dataclass(eq=False)
class DictSpec:
    name: str
    keys: tuple[KeySpec, ...]
    implemented_by: str
    place: Place


TypeSpec: TypeAlias = "ScalarSpec | ArraySpec | DictSpec"


class PropertyDef(NamedTuple):
    name: str
    type: TypeSpec
    side: Side  # Where the value lives.
    own_client: bool
    other_clients: bool
    persistent: bool
    default: str
    index_kind: str  # "", "INDEX" or "UNIQUE"
    place: Place


class MethodDef(NamedTuple):
    name: str
    side: Side
    arguments: tuple[TypeSpec, ...]
    exposed: bool
    place: Place


class PartDef(NamedTuple):
    """An entity component, under its attribute name. ("Component" alone means a server process.)"""

    name: str
    definition: EntityDef
    persistent: bool
    place: Place


@dataclass(eq=False)
class EntityDef:
    """An entity type or a component type, with its interfaces and parents merged in."""

    name: str
    path: Path
    place: Place  # Where it is listed, or first used.
    is_part: bool = False
    sides: set[Side] = field(default_factory=set)
    scripts: dict[Side, Path] = field(default_factory=dict)
    properties: dict[Side, dict[str, PropertyDef]] = field(default_factory=lambda: {s: {} for s in SIDES})
    methods: dict[Side, dict[str, MethodDef]] = field(default_factory=lambda: {s: {} for s in SIDES})
    parts: dict[str, PartDef] = field(default_factory=dict)


@dataclass
class Definitions:
    types: dict[str, TypeSpec] = field(default_factory=dict)
    entities: dict[str, EntityDef] = field(default_factory=dict)  # In the order of their numeric ids.
    parts: dict[str, EntityDef] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)  # Every file that was read.
    #: Faults that the engine logs and reads past.
    warnings: list[HostError] = field(default_factory=list)
