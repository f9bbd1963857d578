"""Who may ask: the token, and the checks that keep other web sites out."""

from __future__ import annotations

import hmac
import ipaddress
import re
import secrets
from enum import Enum, auto

from aiohttp import hdrs, web

from .config import Config
from .replies import Refusal

_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)


class Needs(Enum):
    NOTHING = auto()
    PAGE_PASS = auto()
    """The token, or the cookie that the printed URL sets. For the dashboard's files, which hold no data."""
    TOKEN = auto()


class Access:
    def __init__(self, config: Config, port: int) -> None:
        # The printed URL carries a token that dies with the process, so a configured one is never logged.
        self.run_token = secrets.token_urlsafe(24)
        self._tokens = [token for token in (self.run_token, config.token) if token]
        # Browsers send a cookie to every port of a host, so the cookie must not open the API.
        self._page_pass = secrets.token_urlsafe(24)
        self._names = {"localhost", config.address.lower(), *config.allowed_hosts}
        self._proxied_names = config.allowed_hosts
        self._cookie = f"engine_host_{port}"

    def check(self, request: web.Request, needs: Needs) -> None:
        self._check_site(request)
        if needs is Needs.NOTHING or self.has_token(request, in_query=needs is Needs.PAGE_PASS):
            return
        if needs is Needs.PAGE_PASS and _is_one_of(request.cookies.get(self._cookie, ""), [self._page_pass]):
            return
        raise Refusal(
            401,
            "the token is missing or wrong: send 'Authorization: Bearer TOKEN', "
            "or open the URL that the host printed when it started",
            {hdrs.WWW_AUTHENTICATE: "Bearer"},
        )

    def has_token(self, request: web.Request, in_query: bool) -> bool:
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        if scheme.lower() == "bearer" and _is_one_of(token.strip(), self._tokens):
            return True
        return in_query and _is_one_of(request.query.get("token", "").strip(), self._tokens)

    def grant_page_pass(self, response: web.StreamResponse) -> None:
        response.set_cookie(self._cookie, self._page_pass, httponly=True, samesite="Lax")

    def _check_site(self, request: web.Request) -> None:
        host = request.headers.get(hdrs.HOST, "").lower()
        name = _host_name(host)
        # DNS rebinding needs a name that someone else controls, so a bare address is always safe.
        if name not in self._names and not _is_address(name):
            raise Refusal(
                403, f"the Host header {host!r} is not this server; the allowedHosts setting adds a name"
            )
        origin = request.headers.get(hdrs.ORIGIN)
        if origin is not None:
            authority = origin.lower().partition("://")[2]
            if authority != host and _host_name(authority) not in self._proxied_names:
                raise Refusal(403, f"requests from pages at {origin!r} are not allowed")


def _host_name(authority: str) -> str:
    match = _HOST_HEADER.fullmatch(authority)
    return (match["ipv6"] or match["name"]) if match else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_one_of(offered: str, secrets: list[str]) -> bool:
    return offered.isascii() and any(hmac.compare_digest(offered, secret) for secret in secrets)
