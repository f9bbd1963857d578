"""`KBEngine.entities`."""

from __future__ import annotations

import gc
from typing import Any

from engine_host.entities.containers import MapView
from engine_host.entities.entity import Entity
from engine_host.entities.reports import Reports


class Entities(MapView):
    """The live entities by id. Its look-ups refuse other threads."""

    __slots__ = ("_reports",)

    def __init__(self, entities: dict[int, Any], reports: Reports) -> None:
        super().__init__(entities)
        self._reports = reports

    def _own(self) -> dict[int, Any]:
        self._reports.check_thread("KBEngine.entities")
        return self._values

    def __getitem__(self, key: Any) -> Any:
        return self._own()[key]

    def has_key(self, key: object) -> int:  # type: ignore[override]
        return int(key in self._own())

    def get(self, key: Any, default: Any = None) -> Any:
        return self._own().get(key, default)

    def keys(self) -> list[Any]:
        return list(self._own())

    def values(self) -> list[Any]:
        return list(self._own().values())

    def items(self) -> list[tuple[Any, Any]]:
        return list(self._own().items())

    @property
    def garbages(self) -> MapView:
        """Destroyed entities that something still holds. Found on demand, so destroying pays nothing."""
        self._own()
        gc.unfreeze()  # The collector does not list frozen objects.
        gc.collect()
        gc.unfreeze()
        entities = [each for each in gc.get_objects() if issubclass(type(each), Entity)]
        own = [
            each for each in entities if hasattr(each, "_eh_type") and each._eh_type.reports is self._reports
        ]
        return MapView({each.id: each for each in own if each.isDestroyed})
