"""The result codes of registrations, logins and charges, and the answers that carry them."""

from typing import Any

from engine_host.components.constants import CONSTANTS

SUCCESS = 0
_NAMES = {number: name for name, number in CONSTANTS.items() if name.startswith("SERVER_")}


def error(name: str) -> int:
    """The value of `KBEngine.SERVER_ERR_<name>`."""
    return CONSTANTS[f"SERVER_ERR_{name}"]


def name_of(code: int) -> str:
    return _NAMES.get(code, f"error {code}")


def plain_values(values: object, *kinds: type) -> list[Any] | None:
    """What a script gave, as exact builtins that a message can carry. None unless it has those types."""
    if not isinstance(values, tuple | list) or len(values) != len(kinds):
        return None
    pairs = list(zip(values, kinds, strict=True))
    if not all(isinstance(value, kind) for value, kind in pairs):
        return None
    return [str.__str__(value) if kind is str else kind(value) for value, kind in pairs]
