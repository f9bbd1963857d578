"""The built-in functions that scripts get their own versions of."""

from __future__ import annotations

import builtins
import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from engine_host.dispatch.monitor import Monitor
from engine_host.runtime.stage import Actor, Stage


def script_builtins(actor: Actor, stage: Stage, monitor: Monitor) -> dict[str, Callable[..., Any]]:
    def print(
        *values: object, sep: str | None = " ", end: str | None = "\n", file: Any = None, flush: bool = False
    ) -> None:
        if file is None:
            # In a thread, in a test or after a breakpoint, `sys.stdout` is someone else's.
            entered = stage.current is actor and threading.get_ident() == monitor.thread
            redirected = entered and sys.stdout is not stage.outside[0]
            file = sys.stdout if redirected else actor.log.stdout
        # One write, so that lines from two threads do not mix.
        file.write((" " if sep is None else sep).join(map(str, values)) + ("\n" if end is None else end))
        if flush:
            file.flush()

    def breakpoint(*args: Any, **options: Any) -> Any:
        if sys.breakpointhook is not sys.__breakpointhook__ or os.environ.get("PYTHONBREAKPOINT"):
            return builtins.breakpoint(*args, **options)
        import pdb

        if stage.current is not None:
            # The prompt needs the terminal. The log gets the streams back at the next switch.
            sys.stdout, sys.stderr = stage.outside[:2]
        if pdb.set_trace.__module__ != "pdb":
            return pdb.set_trace()  # pytest's, which first stops capturing output.
        return pdb.Pdb().set_trace(sys._getframe(1))

    return {"print": print, "breakpoint": breakpoint, "open": _Shared("open"), "input": _Shared("input")}


class _Shared:
    """A built-in function that is looked up at each call, so that a test's `mock.patch` reaches scripts."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: Any, **options: Any) -> Any:
        return getattr(builtins, self.__name__)(*args, **options)


def drop_log_handlers(actor: Actor) -> None:
    """`logging` outlives the host. A handler left on its log would swallow the lines of the next one."""
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        if isinstance(logger, logging.Logger):
            for handler in logger.handlers[:]:
                if vars(handler).get("stream") in (actor.log.stdout, actor.log.stderr):
                    logger.removeHandler(handler)
