"""What the pickles of entities and containers call, to come back in whichever component loads them.

Stored pickles name this module, so it must keep its name.
"""

from __future__ import annotations

import sys
from typing import Any


def _world() -> Any:
    """The running component shows its own KBEngine module in `sys.modules`."""
    return getattr(sys.modules.get("KBEngine"), "_world", None)


def reference(*wire: Any) -> Any:
    world = _world()
    if world is None:
        raise RuntimeError("an entity can be unpickled only in a component that has entities")
    return world.calls.decode(wire)


def container(type_name: str, values: Any) -> Any:
    """The typed container again, or the plain list or dict where that type is gone or has changed."""
    world = _world()
    return values if world is None else world.types.rebuild(type_name, values)
