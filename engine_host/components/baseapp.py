"""The baseapp component."""

from __future__ import annotations

from typing import Any

from engine_host.components.app import Progress
from engine_host.components.entity_app import EntityApp
from engine_host.entities.base import BaseEntity, Space
from engine_host.entities.base_world import BaseWorld
from engine_host.project.definitions import Definitions


class BaseApp(EntityApp[BaseWorld]):
    name = "baseapp"
    _cells_gone = False
    _destroying = False

    def new_world(self, definitions: Definitions) -> BaseWorld:
        return BaseWorld(self.component, definitions, self.reports)

    def fill_module(self) -> None:
        super().fill_module()
        self.export_class("Entity", BaseEntity)
        self.export_class("Space", Space)
        self.export_class("Proxy", type("Proxy", (BaseEntity,), {"__slots__": ()}))
        self.export(createEntityLocally=self._create_locally, createEntity=self._create_locally)
        self.component.handle("cellapp.stopped", self._on_cellapp_stopped)

    def _create_locally(self, entityType: str, params: dict[str, Any] | None = None) -> Any:
        script_type = self.world.script_type(entityType, "createEntityLocally")
        if params is not None and not isinstance(params, dict):
            self.reports.error("createEntityLocally: params must be a dict, so they are ignored")
            params = None
        return self.world.create(script_type, params)

    def start(self) -> None:
        super().start()
        self.initialise(False)
        self.notify("onBaseAppReady", True)
        self.emit("ready")

    def poll_ready(self) -> bool:
        return self.ready_for_login(True)

    def begin_shutdown(self) -> None:
        super().begin_shutdown()
        self.notify("onBaseAppShutDown", 0)

    def _on_cellapp_stopped(self, sender: str) -> None:
        self._cells_gone = True

    def check_shutdown(self) -> Progress:
        """Cells go first. As in the engine, the script is not asked until they have."""
        cells_live = self.component.reaches("cellapp") and not self._cells_gone
        if not cells_live and not self.script_allows_shutdown():
            return Progress.WAITING
        if not self._destroying:
            self._destroying = True
            self.notify("onBaseAppShutDown", 1)
        if not cells_live:
            self.destroy_batch(self.component.settings.base_destroy_batch, self.world.destroy)
        return Progress.BUSY if cells_live or self.world.entities else Progress.DONE

    def finish_shutdown(self) -> None:
        self.notify("onBaseAppShutDown", 2)
