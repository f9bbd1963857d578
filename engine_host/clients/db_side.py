"""The dbmgr's part: it creates accounts and checks logins."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple

from engine_host.clients import accounts
from engine_host.clients.accounts import Account
from engine_host.clients.codes import SUCCESS, error
from engine_host.clients.passwords import Passwords
from engine_host.components.dbmgr import DBMgrApp
from engine_host.runtime.component import FAILED


class Request(NamedTuple):
    """A registration or a login, with what the interfaces script made of it."""

    origin: str  # The component that waits for the answer.
    id: int
    account: str
    password: str
    data: bytes
    verdict: int  # SUCCESS vouches for the password, and LOCAL_PROCESSING leaves the check to us.
    reply: bytes  # For the client.


class AccountDesk:
    def __init__(self, app: DBMgrApp) -> None:
        self._app = app
        self._component = app.component
        self._settings = app.component.settings
        self._passwords = Passwords(app)
        app.store.schema.append(accounts.SCHEMA)
        self._component.handle("account.create", partial(self._receive, self._create))
        self._component.handle("account.login", partial(self._receive, self._login))

    def _receive(self, serve: Callable[[Request], None], sender: str, *values: Any) -> None:
        request = Request(*values)
        self._select_database(request.account)
        serve(request)

    def _select_database(self, account: str) -> None:
        """The script is asked, as in the engine, but every interface is the same database here."""
        name = self._app.notify("onSelectAccountDBInterface", account, default="default")
        declared = self._settings.element("dbmgr/databaseInterfaces")
        if name not in (FAILED, "default", *(each.tag for each in (() if declared is None else declared))):
            self._component.log.error(
                f"onSelectAccountDBInterface returned {name!r}, which is not in dbmgr/databaseInterfaces"
            )

    def _query(self, request: Request, job: Callable[[Connection], Any], then: Callable[[Any], None]) -> None:
        def done(result: Any, failure: BaseException | None) -> None:
            if failure is None:
                then(result)
            else:
                self._component.log.error(f"the account {request.account!r} is out of reach: {failure}")
                self._answer(request, error("DB"))

        self._app.store.submit(job, done)

    def _answer(self, request: Request, code: int) -> None:
        values = request.id, code, request.account, request.reply
        self._component.send(request.origin, "account.answer", *values)

    def _add(self, request: Request, then: Callable[[Account | None], None]) -> None:
        kind = self._settings.account_entity_type
        table = self._app.tables.get(kind)
        if table is None:
            self._component.log.error(f"no account can be made: there is no entity type {kind} with a base")
            self._answer(request, error("SRV_NO_READY"))
            return

        def add(stored: str, connection: Connection) -> Account | None:
            return accounts.add(connection, request.account, stored, request.data, table.insert)

        self._passwords.hash(
            request.password, lambda stored: self._query(request, partial(add, stored), then)
        )

    def _create(self, request: Request) -> None:
        failed = error("ACCOUNT_CREATE_FAILED")
        if request.account and request.verdict in (SUCCESS, error("LOCAL_PROCESSING")):
            self._add(request, lambda account: self._answer(request, SUCCESS if account else failed))
        else:
            self._answer(request, failed)

    def _login(self, request: Request) -> None:
        if request.verdict not in (SUCCESS, error("LOCAL_PROCESSING")):
            self._answer(request._replace(account=""), request.verdict)
        elif not request.account:
            self._answer(request, error("NAME"))
        else:
            self._query(request, partial(accounts.find, name=request.account), partial(self._check, request))

    def _check(self, request: Request, account: Account | None) -> None:
        if account is None:
            self._create_at_login(request)
        elif barred := account.barred():
            self._answer(request, error(barred))
        elif request.verdict == SUCCESS:
            self._admit(request, account, True)
        else:
            self._passwords.check(request.password, account.password, partial(self._admit, request, account))

    def _create_at_login(self, request: Request) -> None:
        settings = self._settings
        if settings.account_type != accounts.PLAIN_ONLY and accounts.MAIL_NAME.fullmatch(request.account):
            self._answer(request, error("CANNOT_USE_MAIL"))
        elif settings.login_auto_create or request.verdict == SUCCESS:
            # If someone else took the name meanwhile, the password is checked against theirs.
            self._add(request, lambda new: self._admit(request, new, True) if new else self._login(request))
        else:
            self._answer(request, error("NOT_FOUND_ACCOUNT"))

    def _admit(self, request: Request, account: Account, right_password: bool) -> None:
        if not right_password:
            self._answer(request, error("PASSWORD"))
            return
        values = request.origin, request.id, request.account, request.reply, account.dbid, account.data
        self._query(
            request,
            partial(accounts.count_login, name=request.account),
            lambda _: self._component.send("baseapp", "account.locate", *values),
        )


def install(app: DBMgrApp) -> None:
    AccountDesk(app)
