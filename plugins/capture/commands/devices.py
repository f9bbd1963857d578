"""`engine-host devices`."""

from __future__ import annotations

import asyncio
import json
from argparse import Namespace

from ..link import list_devices
from . import text

_COLUMNS = {"id": "ID", "name": "NAME", "model": "MODEL", "osVersion": "IOS", "connection": "CONNECTION"}


def devices(options: Namespace) -> None:
    found = asyncio.run(list_devices())
    if options.json:
        return print(json.dumps(found, indent=2))
    rows = [[*_COLUMNS.values(), "STATUS"]]
    for device in found:
        status = " ".join(device["needs"]) or "ready"
        rows.append(
            [*(device[key] or "-" for key in _COLUMNS), status + " [simulated]" * device["simulated"]]
        )
    print(text.table(rows))
