"""The decorators that mark hook specifications and implementations."""

import pluggy

PROJECT_NAME = "engine_host"
hookspec = pluggy.HookspecMarker(PROJECT_NAME)
hookimpl = pluggy.HookimplMarker(PROJECT_NAME)
