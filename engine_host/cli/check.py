"""`engine-host check`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from engine_host.hooks.discovery import bundled


def add_command(commands: Any) -> None:
    parser = commands.add_parser("check", help="find faults in a project without running it")
    add = parser.add_argument
    add("project", nargs="?", metavar="PROJECT", help="its folder; by default the project that you are in")
    add("--json", action="store_true", help="print the findings as a JSON list")
    add("--prop", metavar="NAME", help="read kbengine_NAME.xml instead of kbengine.xml")
    parser.set_defaults(run=_check)


def _default_project() -> Path:
    """The one around the current folder, else the bundled one, which `run` also falls back on."""
    here = Path.cwd()
    marks = ("res/server/kbengine.xml", "res/plugins.xml", "scripts/entities.xml", "scripts/base")
    around = [folder for folder in (here, *here.parents) if any((folder / mark).exists() for mark in marks)]
    found = around[0] if around else here if (here / "entities.xml").exists() else None
    if found is None or found / "res" == bundled("res"):
        print("engine-host: there is no project here, so the bundled one is checked", file=sys.stderr)
        return bundled("res")
    return found


def _shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def _check(options: argparse.Namespace) -> int:
    from engine_host.check.project import check_project

    findings, scripts = check_project(options.project or _default_project(), options.prop)
    if options.json:
        import json

        rows = [
            {"file": _shown(f.path), "line": f.line, "code": f.code, "message": f.message} for f in findings
        ]
        print(json.dumps(rows, indent=2))
    else:
        for path, line, code, message in findings:
            print(f"{_shown(path)}:{line}: {code} {' '.join(message.splitlines())}")
        sys.stdout.flush()
        print(f"{_count(len(findings), 'finding')}; {_count(scripts, 'script')} read", file=sys.stderr)
    return 1 if findings else 0
