"""Parses the command line and hands over to a command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine_host.cli import check, new, run
from engine_host.errors import HostError
from engine_host.hooks import discovery

_OWN_COMMANDS = (run, new, check)


def _add_commands(commands: Any, plugins: dict[str, discovery.Found]) -> None:
    for name, found in plugins.items():
        try:
            add = getattr(found.load(), "cli_commands", None)
            if add is not None:
                add(commands)
        except Exception as error:
            print(f"engine-host: plugin {name} failed to add its commands: {error!r}", file=sys.stderr)


def _project_plugins() -> dict[str, discovery.Found]:
    """Those that the project in the current folder keeps and enables."""
    listing = Path("res", "plugins.xml").absolute()
    if not listing.is_file():
        return {}
    from engine_host.project.importer import ScriptImporter
    from engine_host.project.plugin_list import read_plugin_list

    folder = listing.with_name("plugins")
    own = discovery.in_project(folder, ScriptImporter([folder], {}).import_module)
    return {name: own[name] for name in read_plugin_list(listing) if name in own}


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="engine-host", description="Run, test and profile KBEngine server scripts."
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in _OWN_COMMANDS:
        module.add_command(commands)
    wanted = arguments[0] if arguments else "--help"
    # Each place is slower to search than the last, and a project's code runs only for its own command.
    for source in (discovery.first_party, discovery.installed, _project_plugins):
        if wanted not in commands.choices and not (source is _project_plugins and wanted.startswith("-")):
            _add_commands(commands, source())
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        print("engine-host", version("engine-host"))
        parser.exit()
    if "run" not in options:
        parser.print_help(sys.stderr)
        parser.exit(2)
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # Closed, or under pythonw.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        status = int(options.run(options) or 0)
        sys.stdout.flush()
        return status
    except HostError as error:
        print(f"engine-host: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
