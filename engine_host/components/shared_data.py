"""`globalData`, `baseAppData` and `cellAppData`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine_host.entities.containers import MapView
from engine_host.entities.reports import Mismatch

if TYPE_CHECKING:
    from engine_host.components.entity_app import EntityApp

#: The components that have each.
SHARED_DATA = {
    "globalData": ("baseapp", "cellapp"),
    "baseAppData": ("baseapp",),
    "cellAppData": ("cellapp",),
}
_NO_DEFAULT: Any = object()


class SharedData(MapView):
    """The writer keeps the very object and hears nothing. The others later get a copy, and a callback."""

    __slots__ = ("_app", "_name", "_peers", "_pickled")

    def __init__(self, app: EntityApp[Any], name: str) -> None:
        super().__init__({})
        self._app = app
        self._name = name
        self._peers = [each for each in SHARED_DATA[name] if each != app.name and app.component.reaches(each)]
        self._pickled = app.world.types.scalar("PYTHON")
        app.component.handle(name, self._on_change)

    def _announce(self, key: Any, *value: Any) -> None:
        try:
            wire = [self._pickled.encode(each) for each in (key, *value)]
        except Mismatch as error:
            self._app.reports.error(f"{self._name}[{key!r}] is not shared: {error}")
            return
        for peer in self._peers:
            self._app.component.send(peer, self._name, *wire)

    def _on_change(self, sender: str, *wire: bytes) -> None:
        try:
            key, *value = map(self._pickled.decode, wire)
        except Mismatch as error:
            self._app.reports.error(f"a change to {self._name} from {sender} is dropped: {error}")
            return
        callback = f"on{self._name[0].upper()}{self._name[1:]}"
        if value:
            self._values[key] = value[0]
            self._app.notify(callback, key, value[0])
        elif key in self._values:
            del self._values[key]
            self._app.notify(f"{callback}Del", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._app.reports.check_thread(f"KBEngine.{self._name}")
        self._values[key] = value
        self._announce(key, value)

    def __delitem__(self, key: Any) -> None:
        self._app.reports.check_thread(f"KBEngine.{self._name}")
        del self._values[key]
        self._announce(key)

    def update(self, values: Any) -> None:
        """As in the engine, this changes only this component's copy."""
        self._app.reports.check_thread(f"KBEngine.{self._name}")
        self._values.update(values)

    def pop(self, key: Any, default: Any = _NO_DEFAULT) -> Any:
        if key not in self and default is not _NO_DEFAULT:
            return default
        value = self[key]
        del self[key]
        return value

    def clear(self) -> None:
        for key in self.keys():
            del self[key]
