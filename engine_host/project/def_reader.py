"""Reading entities.xml and the .def files. No script is run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from engine_host.errors import HostError
from engine_host.project.definitions import (
    SIDES,
    Definitions,
    EntityDef,
    MethodDef,
    PartDef,
    Place,
    PropertyDef,
    Side,
)
from engine_host.project.layout import Project
from engine_host.project.type_reader import (
    TypeReader,
    child,
    members,
    name_in,
    place_of,
    suggestion,
    value_of,
)
from engine_host.project.xml import Element, read_xml

MAX_MERGED_FILES = 200

_Members = Mapping[str, PropertyDef | MethodDef | PartDef]

# Flags: where the value lives, whether its own client sees it, and whether other clients do.
FLAGS: dict[str, tuple[Side, bool, bool]] = {
    "BASE": ("base", False, False),
    "BASE_AND_CLIENT": ("base", True, False),
    **dict.fromkeys(("CELL_PRIVATE", "CELL_PUBLIC", "CELL"), ("cell", False, False)),
    **dict.fromkeys(("OWN_CLIENT", "CELL_PUBLIC_AND_OWN", "CELL_AND_CLIENT"), ("cell", True, False)),
    **dict.fromkeys(("OTHER_CLIENTS", "CELL_AND_OTHER_CLIENTS"), ("cell", False, True)),
    **dict.fromkeys(("ALL_CLIENTS", "CELL_AND_CLIENTS"), ("cell", True, True)),
}

_RESERVED = """
    id position direction spaceID autoLoad cell base client cellData className databaseID isDestroyed
    databaseInterfaceName shouldAutoArchive shouldAutoBackup __ACCOUNT_NAME__ __ACCOUNT_PASSWORD__ clientAddr
    clientEnabled hasClient roundTripTime timeSinceHeardFromClient allClients hasWitness isWitnessed
    otherClients topSpeed topSpeedY interface addTimer delTimer writeToDB destroy registerEvent
    deregisterEvent fireEvent getComponent createCellEntity createCellEntityInNewSpace destroyCellEntity
    setViewRadius getViewRadius getViewHystArea isReal addProximity addYawRotator clientEntity
    cancelController canNavigate navigatePathPoints navigate getRandomPoints moveToPoint moveToEntity
    accelerate entitiesInRange entitiesInView teleport destroySpace debugView getWitnesses isOnGround layer
    controlledBy volatileInfo
"""
RESERVED_NAMES = frozenset((*_RESERVED.split(), *dir(object), "__dict__"))


def load_definitions(project: Project, faults: list[HostError] | None = None) -> Definitions:
    """Read a project's definitions. Given `faults`, collect errors there and read on instead of raising."""
    return _Reader(project, faults).read()


class _Reader:
    def __init__(self, project: Project, faults: list[HostError] | None) -> None:
        self.project = project
        self.faults = faults
        self.type_reader = TypeReader()
        self.result = Definitions(self.type_reader.types, warnings=self.type_reader.warnings)
        self.roots = [project.scripts, *(extension.folder for extension in project.extensions)]
        self.files: dict[Path, Element] = {}

    @contextmanager
    def tolerant(self) -> Iterator[None]:
        try:
            yield
        except HostError as error:
            if self.faults is None:
                raise
            if all(str(error) != str(seen) for seen in self.faults[-100:]):
                self.faults.append(error)

    def read(self) -> Definitions:
        for root in (*self.roots[1:], self.roots[0]):
            path = root / "entity_defs" / "types.xml"
            if not path.exists() and path.with_name("alias.xml").exists():
                self.type_reader.old_file = path.with_name("alias.xml")
            for element in self.children(path):
                with self.tolerant():
                    self.type_reader.declare(path, element)
        for extension in self.project.extensions:
            for entity in extension.entities:
                with self.tolerant():
                    stated = dict(
                        zip(SIDES, (entity.has_base, entity.has_cell, entity.has_client), strict=True)
                    )
                    self.entity(entity.name, entity.definition, Place(extension.manifest), stated)
        path = self.project.scripts / "entities.xml"
        for element in self.children(path):
            with self.tolerant():
                name = str(element.tag)
                attributes = {side: element.get(f"has{side.title()}") for side in SIDES}
                # The engine compares only as many letters as the value has.
                stated = {s: "true".startswith(v.lower()) for s, v in attributes.items() if v is not None}
                file = self.project.scripts / "entity_defs" / f"{name}.def"
                self.entity(name, file, place_of(path, element), stated)
        return self.result

    def children(self, path: Path) -> list[Element]:
        with self.tolerant():
            if path.exists():
                self.result.files.append(path)
                return [element for element in read_xml(path) if isinstance(element.tag, str)]
        return []

    def entity(self, name: str, path: Path, place: Place, stated: dict[Side, bool]) -> None:
        if name in self.result.entities:
            raise place.error(f"the entity {name} is already listed at {self.result.entities[name].place}")
        definition = EntityDef(name, path, place)
        self.merge(definition, path, place, (), [])
        definition.parts = dict(sorted(definition.parts.items()))  # The engine keeps them in a sorted map.
        self.result.entities[name] = definition
        self.find_scripts(definition, "", stated)

    def find_scripts(self, definition: EntityDef, subfolder: str, stated: dict[Side, bool]) -> None:
        for side in SIDES:
            relative = Path(side, subfolder, f"{definition.name}.py")
            script = self.find(relative)
            if stated.get(side, script.is_file()):
                definition.sides.add(side)
                if side != "client" and not script.is_file():
                    script = self.on_script_path(f"{side}app", script)
                if script.is_file():
                    definition.scripts[side] = script
                elif side != "client":
                    raise definition.place.error(
                        f"{definition.name} is declared with a {side} part, but {script} does not exist"
                    )

    def on_script_path(self, component: str, script: Path) -> Path:
        candidates = (folder / script.name for folder in self.project.script_paths(component))
        return next(filter(Path.is_file, candidates), script)

    def find(self, relative: Path) -> Path:
        """The project's file, else an extension's, else where the project's should be."""
        candidates = [root / relative for root in self.roots]
        return next(filter(Path.is_file, candidates), candidates[0])

    def merge(
        self, into: EntityDef, path: Path, used_at: Place, chain: tuple[Path, ...], merged: list[Path]
    ) -> None:
        if path in chain:
            raise used_at.error(f"{path.name} includes itself")
        merged.append(path)
        if len(merged) > MAX_MERGED_FILES:
            raise used_at.error(f"{into.name} merges more than {MAX_MERGED_FILES} definition files")
        if path not in self.files:
            if not path.is_file():
                raise used_at.error(f"{into.name} needs {path}, which does not exist")
            self.files[path] = read_xml(path)
            self.result.files.append(path)
        root, chain = self.files[path], (*chain, path)
        for element in members(root, "Properties"):
            with self.tolerant():
                self.property(into, path, element)
        for side in SIDES:
            for element in members(root, f"{side.title()}Methods"):
                with self.tolerant():
                    self.method(into, side, path, element)
        for element in members(root, "Interfaces"):
            if element.tag in ("Interface", "interface", "Type", "type") and name_in(element):
                file = self.find(Path("entity_defs", "interfaces", self.def_name(path, element)))
                self.merge(into, file, place_of(path, element), chain, merged)
        for element in () if into.is_part else members(root, "Components"):
            with self.tolerant():
                self.part(into, path, element)
        # An interface's own <Parent> means nothing to the engine.
        if (parent := child(root, "Parent")) is not None and path.parent.name != "interfaces":
            file = path.with_name(self.def_name(path, parent))
            self.merge(into, file, place_of(path, parent), chain, merged)

    def def_name(self, path: Path, element: Element) -> str:
        name = name_in(element)
        if not name.replace("-", "_").isidentifier() or len(name.encode()) > 200:
            raise place_of(path, element).error(f"{name!r} is not the name of a .def file")
        return f"{name}.def"

    def claim(self, into: EntityDef, name: str, place: Place, *rivals: _Members) -> None:
        for taken in (into.parts, *rivals):
            if name in taken:
                raise place.error(f"{into.name} already has a member named {name}, at {taken[name].place}")

    def property(self, into: EntityDef, path: Path, element: Element) -> None:
        name, place = str(element.tag), place_of(path, element)
        if name in RESERVED_NAMES:
            raise place.error(f"{name} is a name that the engine reserves; rename the property")
        kind, flags = child(element, "Type"), value_of(element, "Flags").upper()
        if kind is None or not flags:
            raise place.error(f"the property {name} has no <{'Type' if kind is None else 'Flags'}>")
        if flags not in FLAGS:
            raise place.error(f"the property {name} has unknown flags {flags}{suggestion(flags, [*FLAGS])}")
        side, own, others = FLAGS[flags]
        persistent = value_of(element, "Persistent").lower() == "true"
        homes: list[Side] = [side, "client"] if own or others else [side]
        self.claim(into, name, place, *into.methods.values(), *(into.properties[home] for home in homes))
        if persistent:  # The base and the cell may each have the name, but there is only one column.
            stored = [each for each in into.properties.values() if name in each and each[name].persistent]
            self.claim(into, name, place, *stored)
        spec = self.type_reader.read(path, kind)
        default, index = value_of(element, "Default"), value_of(element, "Index").upper()
        declared = PropertyDef(name, spec, side, own, others, persistent, default, index, place)
        for home in homes:
            into.properties[home][name] = declared

    def method(self, into: EntityDef, side: Side, path: Path, element: Element) -> None:
        name, place = str(element.tag), place_of(path, element)
        self.claim(into, name, place, into.methods[side], *into.properties.values())
        arguments = tuple(self.type_reader.read(path, argument) for argument in element.iterchildren("Arg"))
        exposed = side != "client" and element.find("Exposed") is not None
        into.methods[side][name] = MethodDef(name, side, arguments, exposed, place)

    def part(self, into: EntityDef, path: Path, element: Element) -> None:
        name, place, kind = str(element.tag), place_of(path, element), child(element, "Type")
        if name in RESERVED_NAMES:
            raise place.error(f"{name} is a name that the engine reserves; rename the component")
        if kind is None:
            raise place.error(f"the component {name} has no <Type>")
        self.claim(into, name, place, *into.methods.values(), *into.properties.values())
        definition = self.result.parts.get(name_in(kind))
        if definition is None:
            file = self.find(Path("entity_defs", "components", self.def_name(path, kind)))
            definition = EntityDef(name_in(kind), file, place, is_part=True)
            self.merge(definition, file, place, (), [])
            self.result.parts[definition.name] = definition
            stated = {side: True for side in SIDES if definition.properties[side] or definition.methods[side]}
            if any(method.exposed for each in definition.methods.values() for method in each.values()):
                stated["client"] = True
            self.find_scripts(definition, "components", stated)
        into.parts[name] = PartDef(
            name, definition, value_of(element, "Persistent").lower() != "false", place
        )
