"""The `engine` fixture, and the options and reports around it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from engine_host.errors import HostError

if TYPE_CHECKING:
    from engine_host.testing.engine import Engine

_ENGINE = pytest.StashKey["Engine"]()
_TASKS_LEFT = "engine_tasks_left"
_LANDMARKS = ("res/server/kbengine.xml", "scripts/entities.xml", "scripts/base", "entities.xml")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("engine_host_project", "the project that the engine fixture boots", type="paths")
    parser.addoption("--engine-tasks", action="store_true", help="list the tasks that each test left running")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "engine(project, components, settings, prop, plugins): options of the engine fixture"
    )


def _has_project_files(folder: Path) -> bool:
    return any((folder / name).exists() for name in _LANDMARKS)


def _find_project(item: pytest.Item) -> Path:
    config = item.config
    if chosen := config.getini("engine_host_project"):
        return Path(chosen[0])
    return next(filter(_has_project_files, (config.rootpath, *item.path.parents)), config.rootpath)


@pytest.fixture
def engine(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Engine]:
    """The project, booted on virtual time with fresh modules and an empty store."""
    from engine_host.testing.engine import Engine

    options: dict[str, Any] = {}
    for marker in reversed(list(request.node.iter_markers("engine"))):
        options |= marker.kwargs
    project = options.pop("project", None)
    folder = request.config.rootpath / project if project else _find_project(request.node)
    try:
        engine = Engine(folder, tmp_path_factory.mktemp("engine"), **options)
    except HostError as error:
        raise pytest.fail.Exception(f"the project did not boot: {error}", pytrace=False) from None
    request.node.stash[_ENGINE] = engine
    yield engine
    del request.node.stash[_ENGINE]  # pytest keeps every test's node until the session ends.
    if request.config.getoption("--engine-tasks"):
        request.node.user_properties.append((_TASKS_LEFT, engine.tasks()))
    engine.close()
    _fail_on(engine.errors.take_unexpected(), "while the host stopped")


def _fail_on(faults: list[str], when: str) -> None:
    if faults:
        pytest.fail(
            f"{len(faults)} unexpected in the log {when}:\n\n" + "\n\n".join(faults[:10]), pytrace=False
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    engine = item.stash.get(_ENGINE, None)
    if engine is None or not isinstance(item, pytest.Function):
        return (yield)
    test = item.obj
    if inspect.iscoroutinefunction(test):

        @functools.wraps(test)
        async def beside_the_host(*args: Any, **arguments: Any) -> Any:
            with engine.running_beside():
                return await test(*args, **arguments)

        item.obj = beside_the_host
    try:
        yield
    finally:
        item.obj = test
        # Taken even if the test failed, so that its errors are not blamed on the stop as well.
        faults = engine.take_faults()
    _fail_on(faults, "during the test")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    left = [
        f"{report.nodeid}: {task}"
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "teardown"
        for task in dict(report.user_properties).get(_TASKS_LEFT, ())
    ]
    if left:
        terminalreporter.section("tasks left running")
        terminalreporter.line("\n".join(left))
