"""Records an iPhone's frames and load, beside the server's ticks.

The child processes and `engine-host --help` import this module, so it loads the rest on demand.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host import hookimpl

from . import hookspecs as hookspecs

if TYPE_CHECKING:
    from engine_host import Host, PluginSettings

    from .plugin import Capture

requires = ["sessions"]


def create_plugin(host: Host, settings: PluginSettings) -> Capture:
    from .plugin import Capture

    return Capture(host, settings)


@hookimpl
def cli_commands(commands: Any) -> None:
    from .commands import add_commands

    add_commands(commands)
