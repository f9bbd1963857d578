"""Sources that plugins add, through the `capture_sources` hook."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import protocol
from .metrics.summary import FIGURES
from .pipeline import Pipeline
from .recording import Recording
from .samples import Json

_RESERVED_SOURCES = {"frame", "app", "*", *protocol.SOURCES}
_RESERVED_METRICS = {"kind", "time", *FIGURES}


@dataclass(frozen=True)
class Source:
    """`read` is an async generator function that yields `{metric: number}` for each reading.

    In the host it is given the session. With `on_device` it runs in the collector instead, is given
    the device (`.dvt`, `.lockdown`, `.pid`), and must be defined at the top level of its file.
    """

    name: str
    metrics: Mapping[str, tuple[str, str]]  # name: unit, label
    read: Callable[[Any], AsyncIterator[Mapping[str, float]]]
    on_device: bool = False

    def claim(self, catalog: dict[str, Json]) -> None:
        """Enter this source's metrics in the catalog, where each has one owner."""
        if not inspect.isasyncgenfunction(self.read):
            raise ValueError("read must be an async generator function")
        if self.on_device and self.read.__qualname__ != self.read.__name__:
            raise ValueError("read must be a top-level function, for the collector to import it")
        if self.name in {*_RESERVED_SOURCES, *(metric["source"] for metric in catalog.values())}:
            raise ValueError("another source has that name")
        entries = {}
        for name, (unit, label) in self.metrics.items():
            if name in catalog or name in _RESERVED_METRICS:
                owner = catalog[name]["source"] if name in catalog else "frames"
                raise ValueError(f"the metric {name!r} belongs to the source {owner!r}")
            entries[name] = {"source": self.name, "unit": str(unit), "label": str(label)}
        catalog.update(entries)

    def address(self) -> tuple[str, str, str]:
        """Where the collector finds `read`."""
        return self.name, inspect.getfile(self.read), self.read.__name__


class PluginSources:
    """The added sources of one session. One that fails is marked so, and the others go on."""

    def __init__(self, recording: Recording, pipeline: Pipeline) -> None:
        self._recording = recording
        self._pipeline = pipeline
        self._in_host: list[Source] = []
        self._tasks: list[asyncio.Task[None]] = []

    def adopt(self, answers: Iterable[Any], log: Any) -> list[tuple[str, str, str]]:
        """Take the hook's answers, and return the addresses of the sources that the collector runs."""
        addresses = []
        for answer in answers:
            for source in answer if isinstance(answer, list | tuple) else [answer]:
                try:
                    if not isinstance(source, Source):
                        raise TypeError("it is not a Source")
                    source.claim(self._recording.catalog)
                except (TypeError, ValueError) as error:
                    log.error(f"capture_sources: {getattr(source, 'name', source)!r} is refused: {error}")
                    continue
                if source.on_device:
                    addresses.append(source.address())
                else:
                    self._in_host.append(source)
        return addresses

    def start(self, session: object) -> None:
        self._tasks = [asyncio.create_task(self._read(source, session)) for source in self._in_host]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _read(self, source: Source, session: object) -> None:
        put = self._pipeline.put
        while self._recording.clock is None:
            await asyncio.sleep(0.05)
        await put(protocol.SourceState(source.name, "running"))
        try:
            async for reading in source.read(session):
                if undeclared := reading.keys() - source.metrics.keys():
                    raise ValueError(f"{undeclared.pop()!r} is not among its metrics")
                values = {name: float(value) for name, value in reading.items() if value is not None}
                await put(
                    protocol.Sample(self._recording.clock.to_device(time.perf_counter()), source.name, values)
                )
                await asyncio.sleep(0)
        except Exception as error:
            await put(protocol.SourceState(source.name, "failed", f"{type(error).__name__}: {error}"))
