"""What the `engine` fixture gives a test."""

from __future__ import annotations

import asyncio
import contextlib
import random
import sys
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qs, urlsplit

from engine_host.components.registry import choose_apps
from engine_host.dispatch.clock import VirtualClock
from engine_host.dispatch.tasks import describe_task
from engine_host.errors import HostError
from engine_host.host.host import Host
from engine_host.project.layout import Project
from engine_host.project.plugin_list import read_nex_plugins, read_plugin_list
from engine_host.project.settings import COMPONENT_NAMES
from engine_host.runtime.component import Component
from engine_host.testing.errors import Errors, Expectation

if TYPE_CHECKING:
    import aiohttp

    from engine_host.testing.client import Client

T = TypeVar("T")

#: Virtual seconds that a project may take to agree to its shutdown.
STOP_PATIENCE = 600.0
_BEAT = 0.001


class _Captured:
    """pytest swaps `sys.stdout` between a test's phases, so the log looks it up at each write."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.lines: list[str] = []

    def write(self, text: str) -> None:
        self.lines.append(text)
        stage = self._engine.host.stage
        (sys.stdout if stage.current is None else stage.outside[0]).write(text)

    def flush(self) -> None: ...


def _default_components(project: Project) -> list[str]:
    """As in a run, except that a test can always log in, and no bots do."""
    names = [app.name for app in choose_apps(project, None) if app.name != "bots"]
    return [*names, "loginapp"] if "baseapp" in names else names


class Engine:
    host: Host

    def __init__(
        self,
        project: Path,
        data: Path,
        *,
        plugins: Iterable[str] | Mapping[str, Mapping[str, str]] = (),
        **options: Any,
    ) -> None:
        opened = Project.open(project, prop=options.get("prop"))
        read_nex_plugins(opened)
        if options.get("components") is None:
            options["components"] = _default_components(opened)
        enabled = dict(plugins) if isinstance(plugins, Mapping) else {name: {} for name in plugins}
        if "http_control" in {*enabled, *read_plugin_list(opened.res / "plugins.xml")}:
            # The project's own port may be taken by its running host, or by a test in parallel.
            enabled["http_control"] = {"listen": "127.0.0.1:0", **enabled.get("http_control", {})}
        self._options = {**options, "project": project, "data": data, "plugins": enabled}
        self._log = _Captured(self)
        self.errors = Errors()
        self._random_state = random.getstate()
        random.seed(0)
        try:
            self._boot()
        except BaseException:
            random.setstate(self._random_state)
            raise

    def _boot(self) -> None:
        stream: Any = self._log
        self.host = Host(**self._options, clock=VirtualClock(), log_stream=stream)
        self.host.log.sink.observers.append(self.errors.observe)
        self.host.start()
        self.host.run_for(0)

    def __getattr__(self, name: str) -> Component:
        """A component, such as `engine.baseapp`. Its modules become the ones that the test can import."""
        if name not in (*COMPONENT_NAMES, "service"):
            raise AttributeError(f"the engine fixture has no attribute {name!r}")
        if name not in self.host.components:
            raise AttributeError(f"{name} is not running; these are: {', '.join(self.host.components)}")
        self.host.stage.rest_on(self.host.components[name])
        return self.host.components[name]

    @property
    def now(self) -> float:
        """Virtual seconds since the boot."""
        return self.host.dispatcher.clock.now()

    @property
    def log(self) -> str:
        return "".join(self._log.lines)

    def advance(self, seconds: float = 0) -> None:
        """Run all that falls due in the next `seconds`, jumping over the time in between."""
        if not 0 <= seconds < float("inf"):
            raise ValueError(f"time moves forward by a finite amount, not by {seconds}")
        self.host.run_for(seconds)

    def advance_until(self, condition: Callable[[], object], timeout: float = 60) -> None:
        __tracebackhide__ = True
        if not self.host.run_until(condition, timeout):
            raise AssertionError(f"the condition was still false after {timeout:g} virtual seconds")

    def complete(
        self, coroutine: Coroutine[Any, Any, T], component: str = "baseapp", timeout: float = 3600
    ) -> T:
        """Run a coroutine in a component, and advance until it has its result."""
        return self.host.complete(coroutine, getattr(self, component), timeout)

    @contextlib.contextmanager
    def real_time(self) -> Iterator[None]:
        """Inside, time passes at real speed instead of jumping, so a peer outside the test can answer."""
        release = self.host.dispatcher.hold(paced=True)
        try:
            yield
        finally:
            release()

    @contextlib.contextmanager
    def running_beside(self) -> Iterator[None]:
        """Keep the host going at real speed whenever the running loop, an async test's, is waiting."""
        loop = asyncio.get_running_loop()
        pending: asyncio.TimerHandle

        def beat(last: float) -> None:
            nonlocal pending
            if self.host.state == "running":
                self.host.catch_up(min(time.perf_counter() - last, 2 * _BEAT))
            pending = loop.call_later(_BEAT, beat, time.perf_counter())

        pending = loop.call_later(_BEAT, beat, time.perf_counter())
        try:
            yield
        finally:
            pending.cancel()

    async def until(self, condition: Callable[[], object], timeout: float = 10) -> None:
        """In an async test, wait in real time for `condition`."""
        async with asyncio.timeout(timeout):
            while not condition():
                await asyncio.sleep(_BEAT)

    def restart(self) -> None:
        """Stop the host cleanly, and boot a new one on the same store."""
        self.host.stop(STOP_PATIENCE)
        self._boot()

    def login(self, name: str, password: str | None = None, data: bytes = b"", **options: Any) -> Client:
        """Register the account if it is new, and log in a client that records what it receives."""
        from engine_host.testing.client import login

        return login(self.host, name, password, data, **options)

    def record(self, duration: float | None = None, **options: Any) -> Any:
        """Record the simulated device until `duration` or its scenario ends, and return the session."""
        capture = self._plugin("capture")
        if isinstance(options.get("scenario"), str) and options["scenario"].endswith(".json"):
            options["scenario"] = self.host.project.root / options["scenario"]
        session = self.host.complete(capture.start(device="sim", duration=duration, **options))
        self.advance_until(lambda: session.state in ("stopped", "failed"), 60 + (duration or 0))
        return session

    def http(self) -> aiohttp.ClientSession:
        """For an async test: a client of the host's HTTP API, with its address and token set."""
        import aiohttp

        url = urlsplit(self._plugin("http_control").url)
        headers = {"Authorization": f"Bearer {parse_qs(url.query)['token'][0]}"}
        return aiohttp.ClientSession(f"{url.scheme}://{url.netloc}", headers=headers)

    def _plugin(self, name: str) -> Any:
        if (plugin := self.host.plugins.get(name)) is None:
            raise HostError(
                f'{name} is not enabled. Mark the test with @pytest.mark.engine(plugins=["{name}"])'
            )
        return plugin

    def expect_error(self, text: str = "") -> Expectation:
        """Require an error that holds `text`, and let it pass."""
        return self.errors.expect(text)

    def tasks(self) -> list[str]:
        """The scripts' unfinished tasks, and where each waits."""
        components = [each for each in self.host.components.values() if each.name != "service"]
        return [
            f"{each.name}: {describe_task(task)}"
            for each in components
            if each.loop
            for task in each.tasks.all(each.loop)
        ]

    def take_faults(self) -> list[str]:
        for component in self.host.components.values():
            component.tasks.report_uncollected()
        return self.errors.take_unexpected() + self.errors.unmet()

    def close(self) -> None:
        try:
            self.host.stop(STOP_PATIENCE)
        finally:
            random.setstate(self._random_state)
