"""The hooks that the host itself calls. Each may be `def` or `async def`, except `cli_commands`."""

from __future__ import annotations

from typing import Any, NamedTuple

from engine_host.hooks.markers import hookspec


class EntityInfo(NamedTuple):
    """Names an entity of another component. By the time a hook runs, the entity may be gone."""

    id: int
    className: str


@hookspec
def plugin_start(host: Any, settings: Any) -> None:
    """Before any script loads, in load order. A failure stops the boot."""


@hookspec
def component_start(component: Any) -> None:
    """The component's scripts have loaded and its start-up callbacks are next. A failure stops the boot."""


@hookspec
def component_ready(component: Any) -> None:
    """The component has started, and its `onReadyForLogin` has agreed."""


@hookspec
def host_tick(host: Any, tick: int) -> None:
    """After each game tick."""


@hookspec
def entity_created(component: Any, entity: EntityInfo) -> None:
    """An entity was created in any component."""


@hookspec
def entity_destroyed(component: Any, entity: EntityInfo) -> None:
    """An entity was destroyed in any component."""


@hookspec
def component_stop(component: Any) -> None:
    """The component's shutdown callbacks have run."""


@hookspec
def host_stopping(host: Any) -> None:
    """Every component has stopped, and every plugin still runs."""


@hookspec
def plugin_stop(host: Any) -> None:
    """In reverse load order, for each plugin that had started."""


@hookspec
def cli_commands(commands: Any) -> None:
    """Add commands to argparse's subparsers. A plain function of the plugin's module; there is no host."""
