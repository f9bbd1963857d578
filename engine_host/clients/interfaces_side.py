"""The interfaces component's part: a script's say in registrations, logins and charges."""

from __future__ import annotations

from typing import Any, NamedTuple

from engine_host.clients.codes import error, plain_values
from engine_host.components.scripted import ScriptedApp


class _Waiting(NamedTuple):
    origin: str
    id: int
    password: str
    data: bytes
    doubtful: bool  # An answer may be meant for an earlier request, with other credentials.


class Relay:
    """Holds one kind of request until the script answers it by name, then hands it to the dbmgr."""

    def __init__(self, app: ScriptedApp, message: str, callback: str, response: str) -> None:
        self._app = app
        self._message = message
        self._callback = callback
        self._response = response
        self._waiting: dict[str, _Waiting] = {}
        app.component.handle(message, self._on_request)
        app.export(**{response: self._respond})

    def _on_request(self, sender: str, *request: Any) -> None:
        if not self._app.defines(self._callback):
            self._app.component.send("dbmgr", self._message, *request)
            return
        origin, request_id, name, password, data, _, _ = request
        # The loginapp sends a name again only once it has given up on the answer to the last one.
        last = self._waiting.get(name)
        doubtful = last is not None and (last.doubtful or (last.password, last.data) != (password, data))
        self._waiting[name] = _Waiting(origin, request_id, password, data, doubtful)
        self._app.notify(self._callback, name, password, data)

    def _respond(self, *args: Any) -> None:
        values = plain_values(args, str, str, bytes, int)
        if values is None:
            raise TypeError(f"{self._response} takes (name: str, realName: str, data: bytes, errorCode: int)")
        name, account, reply, verdict = values
        waiting = self._waiting.pop(name, None)
        if waiting is None:
            self._app.reports.error(f"{self._response}: no request for {name!r} is waiting")
            return
        verdict = error("BUSY") if waiting.doubtful else verdict
        request = waiting.origin, waiting.id, account, waiting.password, waiting.data, verdict, reply
        self._app.component.send("dbmgr", self._message, *request)


def install(app: ScriptedApp) -> None:
    component = app.component
    Relay(app, "account.create", "onRequestCreateAccount", "createAccountResponse")
    Relay(app, "account.login", "onRequestAccountLogin", "accountLoginResponse")

    def on_charge(sender: str, order: str, dbid: int, data: bytes) -> None:
        if app.defines("onRequestCharge"):
            app.notify("onRequestCharge", order, dbid, data)
        else:
            component.log.error(f"the charge {order!r} fails: the entry script has no onRequestCharge")
            respond(order, b"", error("OP_FAILED"))

    def respond(*args: Any) -> None:
        values = plain_values(args, str, bytes, int)
        if values is None:
            raise TypeError("chargeResponse takes (orderID: str, data: bytes, errorCode: int)")
        if component.reaches("baseapp"):
            component.send("baseapp", "charge.answer", *values)
        else:
            app.reports.error(f"chargeResponse for {values[0]!r} is dropped: no baseapp is running")

    component.handle("charge.request", on_charge)
    app.export(chargeResponse=respond)
