"""What the components that have entities share: definitions, entity classes and `KBEngine.entities`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from engine_host.components.entity_map import Entities
from engine_host.components.scripted import ScriptedApp
from engine_host.components.shared_data import SHARED_DATA, SharedData
from engine_host.entities.entity import Entity, EntityComponent
from engine_host.entities.script_type import ScriptType
from engine_host.entities.world import World
from engine_host.errors import HostError
from engine_host.project.def_reader import load_definitions
from engine_host.project.definitions import Definitions

W = TypeVar("W", bound=World)

_SHUTDOWN_BATCHES = 10


class EntityApp(ScriptedApp, Generic[W]):
    world: W
    _batch = 0

    def new_world(self, definitions: Definitions) -> W:
        raise NotImplementedError

    def export_class(self, name: str, implementation: type) -> None:
        """Add `Entity`, and after it subclasses such as `Space`. Each host gets classes of its own,
        because scripts patch them."""
        module = self.component.KBEngine
        derived = issubclass(implementation, Entity) and name != "Entity"
        bases = (implementation, module.Entity) if derived else (implementation,)
        setattr(module, name, type(name, bases, {"__slots__": (), "__module__": "KBEngine"}))

    def fill_module(self) -> None:
        super().fill_module()
        component = self.component
        self.world = self.new_world(load_definitions(component.project))
        component.KBEngine._world = self.world
        component.KBEngine.entities = Entities(component.entities, self.reports)
        self.export_class("EntityComponent", EntityComponent)
        self.export(time=lambda: component.dispatcher.tick, isShuttingDown=lambda: self.shutting_down)
        for name, components in SHARED_DATA.items():
            if self.name in components:
                setattr(component.KBEngine, name, SharedData(self, name))
        if self.world.side != "client":
            self.export(reloadScript=lambda fullReload=True: self.reload(True))

    def load(self) -> None:
        super().load()
        self.bind_classes()
        if self.world.side != "client":
            # Some scripts rely on being imported, to register themselves.
            for name in self.component.project.imported_at_boot(self.name).values():
                self.import_script(name)
        self.note_files()

    def definition_files(self) -> list[Path]:
        return self.world.definitions.files

    def always_reloaded(self) -> list[str]:
        return [each.name for each in (*self.world.part_types.values(), *self.world.script_types.values())]

    def adopt_reloaded(self) -> None:
        self.bind_classes()

    def script_classes(self) -> list[tuple[ScriptType, Any, type]]:
        """Each type that has a script on this side, with the script's class and the base it must have."""
        world, module, found = self.world, self.component.KBEngine, []
        for script_type in (*world.part_types.values(), *world.script_types.values()):
            name, definition = script_type.name, script_type.definition
            if world.side not in definition.sides:
                continue
            script = self.component.scripts.find(name)
            if script is None:
                folder = self.component.project.folder(self.name) / (
                    "components" if definition.is_part else ""
                )
                raise definition.place.error(f"{name} has a {world.side} part, but no {folder / name}.py")
            cls = getattr(self.import_script(name), name, None)
            if cls is None:
                raise HostError(f"the script must define a class named {name}", script)
            found.append((script_type, cls, module.EntityComponent if definition.is_part else module.Entity))
        return found

    def bind_classes(self) -> None:
        """Everything is checked before anything changes, so that a reload can still be called off."""
        converters = self.world.types.find_converters(self.import_script)
        classes = self.script_classes()
        for script_type, cls, base in classes:
            script_type.check(cls, base)
        for kind, converter in converters.items():
            kind.converter = converter
        for script_type, cls, base in classes:
            script_type.bind(cls, base)
        for script_type, _, _ in classes:
            script_type.hide_inherited()

    def ready_for_login(self, argument: object) -> bool:
        answer = self.notify("onReadyForLogin", argument, default=True)
        return isinstance(answer, int | float) and answer >= 0.9999

    def destroy_batch(self, at_least: int, destroy: Callable[[Any], None]) -> None:
        """Destroy one check's share of the entities: enough that a large world still stops promptly."""
        entities = self.world.entities
        self._batch = max(self._batch, at_least, len(entities) // _SHUTDOWN_BATCHES)
        for entity in list(islice(entities.values(), self._batch)):
            if not entity.isDestroyed:
                destroy(entity)
