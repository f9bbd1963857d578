"""`engine-host run`."""

from __future__ import annotations

import argparse
import atexit
import math
import os
import sys
import threading
import warnings
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from engine_host.host.host import Host

_EXIT_PATIENCE = 2.0


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number of seconds, not {text!r}")


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be KEY=VALUE, not {text!r}")
    return key, value


def add_command(commands: Any) -> None:
    parser = commands.add_parser("run", help="run a project")
    add = parser.add_argument
    add("project", nargs="?", metavar="PROJECT", help="its folder; without one, the bundled project")
    add("--components", metavar="LIST", help="such as baseapp,cellapp; by default those that have scripts")
    add("--duration", type=_seconds, metavar="SECONDS", help="stop cleanly after this long")
    add("--data", metavar="DIR", help="where entities and sessions are stored")
    add("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="override a setting")
    add("--prop", metavar="NAME", help="read kbengine_NAME.xml instead of kbengine.xml")
    add("--plugin", action="append", default=[], metavar="NAME", help="enable one more plugin")
    add("--http", metavar="HOST:PORT", help="serve the dashboard and the API; port 0 takes a free one")
    add("--reload", action="store_true", help="reload scripts when their files change")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from engine_host.host.host import Host

    plugins: dict[str, dict[str, str]] = {name: {} for name in options.plugin}
    if options.http is not None:
        plugins["http_control"] = {"listen": options.http}
    names = options.components
    host = Host(
        options.project,
        components=None if names is None else [name.strip() for name in names.split(",")],
        data=options.data,
        settings=dict(options.set),
        prop=options.prop,
        plugins=plugins,
        reload=options.reload,
    )
    if options.project is not None:
        os.chdir(host.project.root)  # As the engine's start scripts do.

    def show_warning(message: Warning | str, category: type[Warning], file: str, line: int, *_: Any) -> None:
        (host.stage.current or host).log.warning(f"{file}:{line}: {category.__name__}: {message}")

    warnings.showwarning = show_warning  # type: ignore[assignment]
    status = 1
    try:
        host.run(options.duration)
        status = 0
    finally:
        _leave_stragglers(host, status)
    return status


def _leave_stragglers(host: Host, status: int) -> None:
    """Python would wait for ever for a thread that does not end, or for a task that ignores its close."""

    def leave() -> NoReturn:
        for name in _threads():
            host.log.error(f"the thread {name} did not end, and is left behind")
        atexit._run_exitfuncs()
        os._exit(status)

    if host.stragglers:
        if error := sys.exception():
            print(f"engine-host: {error}", file=sys.stderr, flush=True)
        leave()
    elif _threads():
        # Python's own exit comes first, because that is what ends the workers of a script's executor.
        timer = threading.Timer(_EXIT_PATIENCE, lambda: _threads() and leave())
        timer.daemon = True
        timer.start()


def _threads() -> list[str]:
    main = threading.main_thread()
    return [each.name for each in threading.enumerate() if not each.daemon and each is not main]
