"""`KBEngine.charge` on the baseapp."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from engine_host.clients.codes import SUCCESS, plain_values
from engine_host.components.scripted import ScriptedApp
from engine_host.dispatch.handles import Timer


class _Order(NamedTuple):
    dbid: int
    callback: Callable[..., object]
    expiry: Timer


class Charges:
    def __init__(self, app: ScriptedApp) -> None:
        self._app = app
        self._orders: dict[str, _Order] = {}
        app.export(charge=self._charge)
        app.component.handle("charge.answer", self._on_answer)

    def _charge(self, *args: Any) -> None:
        component, reports = self._app.component, self._app.reports
        values = plain_values(args[:-1], str, int, bytes)
        if values is None or not (values[0] and values[1] > 0 and callable(args[-1])):
            raise reports.failure("charge takes (orderID: str, dbid above 0, data: bytes, callback)")
        (order, dbid, data), callback = values, args[-1]
        if self._app.shutting_down:
            raise reports.failure(f"charge({order!r}): the host is shutting down")
        if order in self._orders or not component.reaches("interfaces"):
            cause = "that order is still open" if order in self._orders else "no interfaces is running"
            reports.error(f"charge({order!r}) fails: {cause}")
            component.dispatcher.call_soon(partial(component.invoke, callback, order, dbid, False, b""))
            return
        expiry = component.dispatcher.call_later(component.settings.orders_timeout, lambda: self._drop(order))
        self._orders[order] = _Order(dbid, callback, expiry)
        component.send("interfaces", "charge.request", order, dbid, data)

    def _drop(self, order: str) -> None:
        del self._orders[order]
        self._app.component.log.error(
            f"the charge {order!r} got no answer within interfaces/orders_timeout;"
            " a later one goes to onLoseChargeCB"
        )

    def _on_answer(self, sender: str, order: str, data: bytes, code: int) -> None:
        known = self._orders.pop(order, None)
        if known is not None:
            known.expiry.cancel()
            self._app.component.invoke(known.callback, order, known.dbid, code == SUCCESS, data)
        elif self._app.defines("onLoseChargeCB"):
            self._app.notify("onLoseChargeCB", order, 0, code == SUCCESS, data)
        else:
            self._app.reports.error(f"the answer to the unknown charge {order!r} needs an onLoseChargeCB")
