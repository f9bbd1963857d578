"""The capture commands' options. Each command's code is imported only when it runs."""

from __future__ import annotations

import importlib
from argparse import ArgumentParser, Namespace
from typing import Any

_SESSION = 'a session\'s id, a unique start of one, or "latest"'


def add_commands(commands: Any) -> None:
    def command(
        name: str, module: str, about: str, *, data: bool = True, json: bool = True
    ) -> ArgumentParser:
        def run(options: Namespace) -> Any:
            return getattr(importlib.import_module(f".{module}", __name__), name)(options)

        parser: ArgumentParser = commands.add_parser(name, help=about, description=about)
        parser.set_defaults(run=run)
        if data:
            parser.add_argument("--data", metavar="DIR", help="where sessions are stored")
        if json:
            parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
        return parser

    def output(parser: ArgumentParser) -> Any:
        parser.add_argument("-o", "--output", metavar="FILE", help="instead of standard output")
        return parser.add_argument

    command("devices", "devices", "list devices, and what each needs before it can be recorded", data=False)

    add = command("capture", "record", "record one session, until Ctrl-C or its end").add_argument
    add("--device", metavar="sim|UDID", help="by default, the only phone that is plugged in")
    add("--app", metavar="BUNDLE_ID", help="add this app's load, and count only its time in the foreground")
    add("--scenario", metavar="NAME_OR_FILE", help="what the simulated device does")
    add("--duration", type=float, metavar="SECONDS", help="stop after this long")
    add("--name", help="a name for the session")
    add("--raw", metavar="FILE", help="also save what the device sent")
    add("--replay", metavar="FILE", help="feed a raw recording through the pipeline, with no device")
    add("--verify", action="store_true", help="judge the pipeline by six criteria; status 1 if one fails")
    add("--project", metavar="DIR", help="load this project's plugins, such as added sources")
    add("--plugin", action="append", default=[], metavar="NAME", help="enable one more plugin")

    add = output(command("sessions", "stored", "list stored sessions, or show one"))
    add("id", nargs="?", metavar="ID", help=_SESSION)

    add = output(command("export", "stored", "write a session as CSV, JSON or a Perfetto trace", json=False))
    add("id", metavar="ID", help=_SESSION)
    add(
        "--format",
        choices=("csv", "json", "trace"),
        help="by default trace for .trace.json, json for .json, else csv",
    )

    add = output(command("compare", "stored", "compare session B with session A"))
    add("a", metavar="A", help=_SESSION)
    add("b", metavar="B", help=_SESSION)
    add(
        "--threshold",
        action="append",
        default=[],
        metavar="METRIC=AMOUNT",
        help="status 1 if B is worse by more than this, as in fps=5%% or jank=2; can be repeated",
    )
