"""The loginapp component, where a client registers and logs in.

A request goes on through interfaces, if that runs, to the dbmgr. The baseapp then admits the client.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from engine_host.clients.accounts import MAIL_NAME, MAIL_ONLY, PLAIN_NAME, PLAIN_ONLY
from engine_host.clients.codes import SUCCESS, error, plain_values
from engine_host.components.service_app import ServiceApp
from engine_host.dispatch.handles import Timer
from engine_host.runtime.component import FAILED

# The engine's limits on a name, a password and the data, in bytes.
_LIMITS = {"NAME": 128, "PASSWORD": 255, "OP_FAILED": 1024}
_CREATE, _LOGIN = "account.create", "account.login"
_RESULTS = {_CREATE: "client.registered", _LOGIN: "client.closed"}


class _Refusal(Exception):
    def __init__(self, code: int, data: bytes = b"") -> None:
        self.code = code
        self.data = data


@dataclass
class _Request:
    kind: str
    target: str
    key: int
    name: str
    password: str
    data: bytes
    client_type: int = 0
    address: tuple[str, int] = ("", 0)
    expiry: Timer | None = None

    def check_sizes(self) -> None:
        values = self.name.encode(), self.password.encode(), self.data
        for (code, limit), value in zip(_LIMITS.items(), values, strict=True):
            if len(value) > limit:
                raise _Refusal(error(code))


class LoginApp(ServiceApp):
    name = "loginapp"
    ready_callback = "onLoginAppReady"
    shutdown_callback = "onLoginAppShutDown"
    _open = False

    def fill_module(self) -> None:
        super().fill_module()
        self._ids = count(1)
        self._pending: dict[int, _Request] = {}
        self._busy: set[tuple[str, str]] = set()  # Each pending request's kind and name.
        self._waiting: dict[tuple[str, int], _Request] = {}  # Those whose client is still there.
        self.component.handle("login.register", partial(self._on_request, _CREATE))
        self.component.handle("login.login", partial(self._on_request, _LOGIN))
        self.component.handle("login.gone", self._on_gone)
        self.component.handle("account.answer", self._on_answer)

    def open_logins(self) -> None:
        self._open = True

    def _on_request(self, kind: str, *values: Any) -> None:
        request = _Request(kind, *values)
        request.name = request.name.strip()
        try:
            request.check_sizes()
            if self.shutting_down:
                raise _Refusal(error("IN_SHUTTINGDOWN"))
            (self._vet_login if kind == _LOGIN else self._vet_registration)(request)
            if (kind, request.name) in self._busy:
                raise _Refusal(error("BUSY"))
        except _Refusal as refusal:
            self._tell(request, refusal.code, refusal.data)
        else:
            self._pass_on(request)

    def _vet_registration(self, request: _Request) -> None:
        settings = self.component.settings
        if not settings.account_registration:
            raise _Refusal(error("ACCOUNT_REGISTER_NOT_AVAILABLE"))
        request.password = request.password.strip()
        self._ask(request, "onRequestCreateAccount")
        is_plain = settings.account_type != MAIL_ONLY and PLAIN_NAME.fullmatch(request.name)
        if not (is_plain or (settings.account_type != PLAIN_ONLY and MAIL_NAME.fullmatch(request.name))):
            raise _Refusal(error("NAME_MAIL" if settings.account_type == MAIL_ONLY else "NAME"))

    def _vet_login(self, request: _Request) -> None:
        if not self._open:
            raise _Refusal(error("SRV_STARTING"))
        if request.name:
            self._ask(request, "onRequestLogin", request.client_type)
        if not request.name:
            raise _Refusal(error("NAME"))

    def _ask(self, request: _Request, callback: str, *client_type: int) -> None:
        """The script may refuse, or change the name, password and data. The client's type stays."""
        args = request.name, request.password, *client_type, request.data
        answer = self.notify(callback, *args, default=(SUCCESS, *args))
        kinds = int, *map(type, args)
        values = plain_values(answer, *kinds)
        if values is None:
            if answer is not FAILED:
                wanted = ", ".join(kind.__name__ for kind in kinds)
                self.reports.error(f"{callback} must return an error code and its arguments: ({wanted})")
            raise _Refusal(error("OP_FAILED"))
        code, request.name, request.password, *_, data = values
        request.data = data or request.data
        if code != SUCCESS:
            raise _Refusal(code, request.data)

    def _pass_on(self, request: _Request) -> None:
        component, request_id = self.component, next(self._ids)
        self._pending[request_id] = self._waiting[request.target, request.key] = request
        self._busy.add((request.kind, request.name))
        request.expiry = component.dispatcher.call_later(
            component.settings.callback_timeout, partial(self._expire, request_id)
        )
        values = request.name, request.password, request.data, error("LOCAL_PROCESSING"), request.data
        onward = "interfaces" if component.reaches("interfaces") else "dbmgr"
        component.send(onward, request.kind, self.name, request_id, *values)

    def _take(self, request_id: int) -> tuple[_Request, bool]:
        """The request, which is no longer pending, and whether its client still waits."""
        request = self._pending.pop(request_id)
        self._busy.remove((request.kind, request.name))
        if request.expiry is not None:
            request.expiry.cancel()
        return request, self._waiting.pop((request.target, request.key), None) is not None

    def _tell(self, request: _Request, code: int, data: bytes) -> None:
        self.component.send(request.target, _RESULTS[request.kind], request.key, code, data)

    def _expire(self, request_id: int) -> None:
        request, _ = self._take(request_id)
        self.component.log.error(f"the request for {request.name!r} got no answer within callback_timeout")
        self._tell(request, error("SRV_OVERLOAD"), b"")

    def _on_answer(
        self, sender: str, request_id: int, code: int, account: str, reply: bytes, dbid: int = 0, *data: bytes
    ) -> None:
        if request_id not in self._pending:
            return
        request, waited_for = self._take(request_id)
        if request.kind == _CREATE:
            self.notify("onCreateAccountCallbackFromDB", request.name, code, reply)
        else:
            self.notify("onLoginCallbackFromDB", request.name, account, code, reply)
        if not dbid:
            self._tell(request, code, reply)
        elif waited_for:
            client = [request.target, request.key, *request.address, request.client_type, reply]
            self.component.send("baseapp", "proxy.admit", client, account, request.password, dbid, *data)

    def _on_gone(self, sender: str, key: int) -> None:
        # Passed on from here, it cannot reach the baseapp before the client's admission does.
        self.component.send("baseapp", "proxy.gone", sender, key)
        if (request := self._waiting.pop((sender, key), None)) is not None:
            self.notify("onLoseLogin", request.name)
