"""The bots component: clients that run the project's `bots` scripts."""

from __future__ import annotations

import os
import time

from engine_host.clients.client_entity import ClientEntity
from engine_host.clients.client_world import ClientWorld
from engine_host.clients.crowd import Callbacks, Crowd
from engine_host.components.entity_app import EntityApp
from engine_host.entities.containers import MapView
from engine_host.errors import HostError
from engine_host.project.definitions import Definitions, DictSpec


class BotsApp(EntityApp[ClientWorld]):
    name = "bots"
    _loaded = False

    def new_world(self, definitions: Definitions) -> ClientWorld:
        # The engine's bots see every FIXED_DICT bare, and their scripts rely on it.
        for spec in definitions.types.values():
            if isinstance(spec, DictSpec):
                spec.implemented_by = ""
        return ClientWorld(self.component, definitions, self.reports)

    def fill_module(self) -> None:
        super().fill_module()
        self.export_class("Entity", ClientEntity)
        settings, callbacks = self.component.settings, Callbacks(self.world)
        prefix = f"{settings.bots_name_prefix}{os.environ['KBE_COMPONENTID']}_"
        # Unless the project numbers them itself, each run has new accounts, as in the engine.
        self._crowd = Crowd(self.world, prefix, settings.bots_name_suffix or time.time_ns() // 1000)
        self.component.KBEngine.bots = MapView(self._crowd.bots)
        self.export(addBots=self._crowd.add, callback=callbacks.add, cancelCallback=callbacks.cancel)
        # The module stands for a client of its own, which never logs in. Each bot has `clientapp.player()`.
        self.export(player=lambda: None)
        self._callbacks_of_module = callbacks

    def load(self) -> None:
        """In the engine the bots are a tool apart, so stale scripts of theirs never keep a server down."""
        try:
            super().load()
        except HostError as error:
            self.component.log.error(f"no bots are started: {error}")
            self.entry = None
        else:
            self._loaded = True

    def start(self) -> None:
        if self._loaded:
            super().start()
            self.initialise(False)
            self.emit("ready")

    def open_logins(self) -> None:
        if self._loaded:
            self._crowd.start()

    def begin_shutdown(self) -> None:
        super().begin_shutdown()
        if self._loaded:
            self.notify("onFinish")
            self._crowd.stop()
            self._callbacks_of_module.cancel_all()
