"""`engine-host new`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from engine_host.errors import HostError
from engine_host.hooks.discovery import bundled

_TEMPLATE = Path(__file__).parents[1] / "template"
_RENAMED = {"gitignore": ".gitignore"}  # Wheels leave out names that start with a dot.


def add_command(commands: Any) -> None:
    parser = commands.add_parser("new", help="write a small working project, with a plugin and tests")
    parser.add_argument("folder", type=Path, metavar="DIR", help="where; no file in it is ever overwritten")
    parser.set_defaults(run=_new)


def _files() -> dict[Path, bytes]:
    files = {}
    for path in sorted(_TEMPLATE.rglob("*")):
        relative = path.relative_to(_TEMPLATE)
        if path.is_file() and not any(step.startswith((".", "__pycache__")) for step in relative.parts):
            files[relative.with_name(_RENAMED.get(path.name, path.name))] = path.read_bytes()
    for helper in sorted(bundled("server_common").glob("[!_]*.py")):
        pointer = f"from engine_host.server_common.{helper.stem} import *\n"
        files[Path("typings", f"{helper.stem}.pyi")] = pointer.encode()
    return files


def _write(files: dict[Path, bytes]) -> None:
    """All of them or none, so that the command can be repeated once the cause is gone."""
    written: list[Path] = []
    try:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "xb") as file:
                written.append(path)
                file.write(data)
    except OSError as error:
        for path in written:
            path.unlink()
        raise HostError(f"cannot write the project: {error.strerror}", error.filename) from None


def _new(options: argparse.Namespace) -> int:
    import shlex

    folder, files = options.folder, _files()
    if taken := [name.as_posix() for name in files if os.path.lexists(folder / name)]:
        names = ", ".join(taken[:3]) + (f" and {len(taken) - 3} more" if len(taken) > 3 else "")
        raise HostError(f"nothing was written, because it would overwrite {names}", folder)
    _write({folder / name: data for name, data in files.items()})
    print(f"Wrote a project in {folder}. Next:\n")
    print(f"    cd {shlex.quote(str(folder))}\n    engine-host run .\n    engine-host check\n    pytest")
    return 0
