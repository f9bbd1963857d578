"""The cellapp component."""

from __future__ import annotations

from engine_host.cells.entity import CellEntity, SpaceEntity
from engine_host.cells.functions import CellFunctions
from engine_host.cells.links import BaseLink, ClientLink
from engine_host.cells.world import CellWorld
from engine_host.components.app import Progress
from engine_host.components.entity_app import EntityApp
from engine_host.project.definitions import Definitions

_GROUP_ORDER = 1


class CellApp(EntityApp[CellWorld]):
    name = "cellapp"
    _destroying = False  # Until then bases still get their cells, as in the engine.
    _stopped = False

    def new_world(self, definitions: Definitions) -> CellWorld:
        return CellWorld(self.component, definitions, self.reports)

    def fill_module(self) -> None:
        super().fill_module()
        self.export_class("Entity", CellEntity)
        self.export_class("Space", SpaceEntity)
        functions = CellFunctions(self.world, self.notify, lambda: self.shutting_down)
        self.export(**{name: getattr(functions, name) for name in vars(CellFunctions) if name[0] != "_"})
        BaseLink(self.world, lambda: self._destroying)
        ClientLink(self.world)

    def start(self) -> None:
        super().start()
        self.initialise(False)
        self.emit("ready")

    def initialise(self, is_reload: bool) -> None:
        super().initialise(is_reload)
        # A reload may have given a class its `onUpdateBegin`.
        for space in self.world.spaces.values():
            for witness in space.witnesses:
                self.world.feed.enrol(witness)

    def poll_ready(self) -> bool:
        return self.ready_for_login(_GROUP_ORDER)

    def check_shutdown(self) -> Progress:
        self._destroying = True
        # The engine's order is arbitrary. Scripts tend to need their space's entity, so those go last.
        entities = self.world.entities
        for space in self.world.spaces.values():
            if space.founder in entities:
                entities[space.founder] = entities.pop(space.founder)
        self.destroy_batch(self.component.settings.cell_destroy_batch, self.world.destroy)
        if entities:
            return Progress.BUSY
        if not self._stopped and self.component.reaches("baseapp"):
            self._stopped = True
            self.component.send("baseapp", "cellapp.stopped")
        return Progress.DONE
