"""The plugin's settings, checked before anything listens."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine_host import HostError

if TYPE_CHECKING:
    from engine_host import PluginSettings

TOKEN_VARIABLE = "ENGINE_HOST_TOKEN"
LOOPBACK = "127.0.0.1"
_LISTEN = re.compile(r"(?:(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<name>[\w.-]*)):)?(?P<port>\d{1,5})", re.ASCII)


@dataclass(frozen=True)
class Config:
    address: str
    port: int
    token: str | None
    allowed_hosts: frozenset[str]
    max_body_bytes: int
    max_connections: int
    max_requests: int
    max_streams: int
    request_timeout: float
    idle_timeout: float
    access_log: bool

    @classmethod
    def read(cls, settings: PluginSettings) -> Config:
        def positive(key: str, value: float) -> float:
            if not 0 < value < float("inf"):
                raise settings.error(key, f"{key} must be greater than 0, not {settings[key]}")
            return value

        def count(key: str, default: int) -> int:
            return int(positive(key, settings.integer(key, default)))

        def seconds(key: str, default: float) -> float:
            return positive(key, settings.number(key, default))

        listen = settings.get("listen", "0").strip()
        match = _LISTEN.fullmatch(listen)
        if match is None or int(match["port"]) > 65535:
            raise settings.error(
                "listen", f"the HTTP address must be HOST:PORT, such as {LOOPBACK}:8080, not {listen!r}"
            )
        return cls(
            address=match["ipv6"] or match["name"] or LOOPBACK,
            port=int(match["port"]),
            token=_token_from_environment(),
            allowed_hosts=frozenset(settings.get("allowedHosts", "").lower().replace(",", " ").split()),
            max_body_bytes=count("maxBodyBytes", 256 * 1024),
            max_connections=count("maxConnections", 256),
            max_requests=count("maxRequests", 64),
            max_streams=count("maxStreams", 16),
            request_timeout=seconds("requestTimeout", 30),
            idle_timeout=seconds("idleTimeout", 30),
            access_log=settings.flag("accessLog", False),
        )


def _token_from_environment() -> str | None:
    if TOKEN_VARIABLE not in os.environ:
        return None
    token = os.environ[TOKEN_VARIABLE].strip()
    if not token:
        raise HostError(f"{TOKEN_VARIABLE} is empty: give it a secret, or unset it to have one generated")
    if not (token.isascii() and token.isprintable()):
        raise HostError(f"{TOKEN_VARIABLE} must be printable ASCII, because it travels in an HTTP header")
    return token
