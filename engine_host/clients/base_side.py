"""The baseapp's part of a login: it finds or loads the account's Proxy, and gives it the client."""

from __future__ import annotations

import hashlib
from functools import partial
from typing import Any

from engine_host.clients.charges import Charges
from engine_host.clients.codes import SUCCESS, error
from engine_host.clients.links import Link, Links
from engine_host.clients.proxy import Proxy
from engine_host.clients.streams import Streams
from engine_host.components.baseapp import BaseApp
from engine_host.components.constants import CONSTANTS


class Admission:
    def __init__(self, app: BaseApp, links: Links) -> None:
        self._app = app
        self._world = app.world
        self._links = links
        self._type_name = app.component.settings.account_entity_type
        self._type: Any = app.world.script_types.get(self._type_name)
        app.component.handle("account.locate", self._on_locate)
        app.component.handle("proxy.admit", self._on_admit)

    def _on_locate(
        self, sender: str, origin: str, request: int, account: str, reply: bytes, dbid: int, data: bytes
    ) -> None:
        """The loginapp's script is told whether the account is online, which only the baseapp knows."""
        if issubclass(getattr(self._type, "cls", None) or object, Proxy):
            code = (
                SUCCESS if self._world.stored.live(self._type, dbid) is None else error("ACCOUNT_IS_ONLINE")
            )
        else:
            self._app.reports.error(
                f"no one can log in: {self._type_name} is not derived from KBEngine.Proxy"
            )
            code, dbid = error("SRV_NO_READY"), 0
        self._app.component.send(origin, "account.answer", request, code, account, reply, dbid, data)

    def _on_admit(
        self, sender: str, client: list[Any], account: str, password: str, dbid: int, data: bytes
    ) -> None:
        link = Link(*client, self._links.now())  # type: ignore[call-arg]
        self._links.open[link.target, link.key] = link
        if self._app.shutting_down:
            self._links.kick(link, error("IN_SHUTTINGDOWN"))
        elif (live := self._world.stored.live(self._type, dbid)) is not None:
            self._attempt(link, password, live)
        else:

            def prepare(proxy: Any) -> None:
                proxy._eh_client_type, proxy._eh_login_data = link.client_type, link.data
                proxy._eh_create_data = data

            digest = hashlib.md5(password.encode(), usedforsecurity=False).hexdigest().upper()
            params = {"__ACCOUNT_NAME__": account, "__ACCOUNT_PASSWORD__": digest}
            loaded = partial(self._on_loaded, link, account, password)
            self._world.stored.load(self._type, dbid, loaded, params, prepare=prepare)

    def _on_loaded(self, link: Link, account: str, password: str, proxy: Any, was_active: bool) -> None:
        if proxy is None:
            self._app.reports.error(f"{account!r} cannot log in: its {self._type_name} cannot be loaded")
            self._links.kick(link, error("SRV_NO_READY"))
        elif proxy.isDestroyed:
            self._links.kick(link, error("PROXY_DESTROYED"))
        elif (link.target, link.key) not in self._links.open:
            if not was_active:
                self._world.notify(proxy, "onClientDeath")
        elif was_active:
            self._attempt(link, password, proxy)
        else:
            self._links.attach(link, proxy)

    def _attempt(self, link: Link, password: str, proxy: Any) -> None:
        """Only the entity's answer counts, but its components are told too."""
        answer, *_ = [
            self._world.tell(holder, "onLogOnAttempt", link.ip, link.port, password)
            for holder in (proxy, *proxy._eh_parts)
        ]
        if proxy.isDestroyed:
            self._links.kick(link, error("OP_FAILED"))
        elif answer != CONSTANTS["LOG_ON_ACCEPT"]:
            self._links.kick(link, error("ACCOUNT_IS_ONLINE"))
        else:
            if proxy._eh_link is not None:
                self._links.kick(proxy._eh_link, error("ACCOUNT_LOGIN_ANOTHER"))
            self._links.attach(link, proxy)


def install(app: BaseApp) -> None:
    component = app.component
    if component.reaches("loginapp") and (
        fault := component.project.account_type_error(app.world.script_types)
    ):
        raise fault
    links = Links(app.world)
    app.export_class("Proxy", Proxy)
    exported = component.KBEngine.Proxy
    exported._eh_links, exported._eh_streams = links, Streams(app)
    Admission(app, links)
    Charges(app)
