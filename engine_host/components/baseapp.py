"""The baseapp component."""

from __future__ import annotations

from engine_host.components.app import Progress
from engine_host.components.base_api import BaseFunctions
from engine_host.components.entity_app import EntityApp
from engine_host.entities.base import BaseEntity, Space
from engine_host.entities.base_world import BaseWorld
from engine_host.project.definitions import Definitions
from engine_host.storage.client import STORE_FILE


class BaseApp(EntityApp[BaseWorld]):
    name = "baseapp"
    _loading = False
    _announced = False
    _cells_gone = False
    _destroying = False

    def new_world(self, definitions: Definitions) -> BaseWorld:
        return BaseWorld(self.component, definitions, self.reports, self.database)

    def fill_module(self) -> None:
        super().fill_module()
        self.export_class("Entity", BaseEntity)
        self.export_class("Space", Space)
        self.export(**BaseFunctions(self.world).exports())
        self.component.handle("cellapp.stopped", self._on_cellapp_stopped)

    def start(self) -> None:
        super().start()
        self.initialise(False)
        # A new store has nothing to load, so the usual test is ready without waiting for a thread.
        has_bases = any(each.cls for each in self.world.script_types.values())
        self._loading = has_bases and (self.data_dir / STORE_FILE).exists()
        if self._loading:
            self.world.stored.auto_loaded(self._on_auto_loaded)
        else:
            self._become_ready()

    def _on_auto_loaded(self, rows: list[tuple[str, int]] | None, error: str | None) -> None:
        if error is not None:
            self.reports.error(f"cannot list the entities to auto-load: {error}")
        for name, dbid in rows or ():
            if self.defines("onAutoLoadEntityCreate"):
                self.notify("onAutoLoadEntityCreate", name, dbid)
            else:
                self.world.stored.load(self.world.script_types[name], dbid, lambda entity, live: None)
        # Requests are answered in order, so this one's answer follows the loads'.
        self.world.later(lambda: self.database.request("db.sync", self._on_loaded))

    def _on_loaded(self, result: None, error: str | None) -> None:
        self._loading = False

    def _become_ready(self) -> None:
        self._announced = True
        self.notify("onBaseAppReady", True)
        self.emit("ready")

    def poll_ready(self) -> bool:
        if not (self._loading or self._announced):
            self._become_ready()
        return self._announced and self.ready_for_login(True)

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
        return Progress.BUSY if cells_live or not self.world.settled else Progress.DONE

    def finish_shutdown(self) -> None:
        self.notify("onBaseAppShutDown", 2)
