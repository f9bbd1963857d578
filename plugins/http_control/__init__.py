"""The HTTP API and the dashboard."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host import hookimpl

from . import hookspecs as hookspecs

if TYPE_CHECKING:
    from argparse import Namespace

    from engine_host import Host, PluginSettings

requires = ["capture"]


def create_plugin(host: Host, settings: PluginSettings) -> object:
    from .plugin import HttpControl

    return HttpControl(host, settings)


@hookimpl
def cli_commands(commands: Any) -> None:
    def run(options: Namespace) -> None:
        from .report import write_report

        write_report(options)

    about = "write a session, or a comparison of two, as one HTML file"
    parser = commands.add_parser("report", help=about, description=about)
    parser.set_defaults(run=run)
    parser.add_argument("id", metavar="ID", help='a session\'s id, a unique start of one, or "latest"')
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a session to compare with it")
    parser.add_argument("--data", metavar="DIR", help="where sessions are stored")
    parser.add_argument("-o", "--output", metavar="FILE", help="by default report-ID.html, in this folder")
