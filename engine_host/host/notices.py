"""Tells plugins of ticks and entities. A hook that no plugin has costs nothing."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from engine_host.dispatch.dispatcher import Dispatcher
from engine_host.hooks.caller import Hooks
from engine_host.hooks.specs import EntityInfo
from engine_host.runtime.component import Component

#: A script may create a whole world inside one callback, before any plugin gets a turn.
ENTITY_QUEUE_LIMIT = 500_000


class _TickNotices:
    due = 0.0

    def __init__(self, host: object, hooks: Hooks) -> None:
        self._host = host
        self._hooks = hooks

    def run(self, tick: int) -> None:
        self._hooks.notify("host_tick", host=self._host, tick=tick)


def _entity_notice(hooks: Hooks, component: Component, created: bool, entity: Any) -> None:
    arguments = {"component": component, "entity": EntityInfo(entity.id, entity.className)}
    hooks.offer("entity_created" if created else "entity_destroyed", arguments, ENTITY_QUEUE_LIMIT)


def connect_notices(
    host: object, hooks: Hooks, dispatcher: Dispatcher, components: Iterable[Component]
) -> None:
    if hooks.implemented("host_tick"):
        dispatcher.tickers.append(_TickNotices(host, hooks))
    if hooks.implemented("entity_created") or hooks.implemented("entity_destroyed"):
        for component in components:
            component.entity_observers.append(functools.partial(_entity_notice, hooks, component))
