"""Exists only on engine-host, not on KBEngine."""

from typing import Any

component: Any  # The engine_host.Component that runs this script.

def stats() -> dict[str, Any]:
    """Tick duration and lateness, pumps, tasks, stalls, memory and garbage collection."""
