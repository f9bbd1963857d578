"""`engine-host capture`."""

from __future__ import annotations

import contextlib
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from engine_host import Host, HostError, data_root

from ..diagnostics import verify
from ..link import SIM
from ..request import Request
from ..samples import Json
from . import text
from .view import live_view

_BARE_PROJECT = Path(__file__).with_name("project")


def capture(options: Namespace) -> int:
    session = _record(options, _request(options))
    criteria = verify(session["diagnostics"]) if options.verify else []
    if options.json:
        verdict = {"verify": [criterion._asdict() for criterion in criteria]} if criteria else {}
        print(json.dumps({**session, **verdict}, indent=2))
    elif _has_samples(session):
        print(text.report(session))
    if criteria:
        rows = [("pass" if each.passed else "FAIL", each.name, each.found) for each in criteria]
        print(text.table(rows), file=sys.stderr if options.json else sys.stdout)
    if session["error"]:
        raise HostError(text.printable(session["error"]))
    if not _has_samples(session):
        causes = [
            f"; {name}: {each['cause']}" for name, each in session["sources"].items() if "cause" in each
        ]
        raise HostError(text.printable(f"the device sent no samples{''.join(causes)}"))
    return 0 if all(criterion.passed for criterion in criteria) else 1


def _has_samples(session: Json) -> bool:
    summary = session["summary"]
    return bool(summary.get("frames") or summary["metrics"] or session["latest"])


def _request(options: Namespace) -> Request:
    if options.replay:
        for name in ("device", "app", "scenario", "raw", "duration"):
            if getattr(options, name) is not None:
                raise HostError(f"--{name} cannot go with --replay, which plays the recording as it was made")
    scenario, raw, replay = (path and Path(path) for path in (options.scenario, options.raw, options.replay))
    device = options.device or (SIM if scenario else None)
    return Request.checked(
        device, options.app, scenario, options.duration, options.name, raw or None, replay or None
    )


def _record(options: Namespace, request: Request) -> Json:
    with live_view(sys.stderr, quiet=options.json) as (show, messages):
        host = Host(
            options.project or _BARE_PROJECT,
            components=[],
            data=data_root(options.data),
            plugins={name: {} for name in ("capture", *options.plugin)},
            log_stream=messages,
        )
        if not (options.project or options.plugin):
            host.log.sink.render = lambda record: None if record.level.name == "INFO" else str(record)
        with host:
            plugin: Any = host.plugins.get("capture")

            async def begin() -> Any:
                return plugin.open(request)

            async def watch() -> None:
                async for update in session.feed.follow(session.describe):
                    with contextlib.suppress(OSError):  # A closed terminal must not cost the recording.
                        show(update)

            async def stop_at_its_end() -> None:
                await session.ended.wait()
                host.request_stop()

            session = host.complete(begin())
            host.service.spawn(watch(), "live view")
            host.service.spawn(stop_at_its_end())
            host.run()
    document: Json = session.describe()
    return document
