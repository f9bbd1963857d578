"""Use an answer only if its entity still lives and no newer request has replaced it.

    ticket = latest_request.begin(self, "profile")
    profile = await fetch_profile(self.databaseID)
    if ticket.valid:
        self.profile = profile

This file uses only the public `KBEngine` API, so it can be copied to a project on KBEngine-Nex.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# An entry goes with its ticket, so nothing is left of a request that has ended. Kept across a reload.
_latest: WeakValueDictionary[tuple[int, Hashable], Ticket] = globals().get("_latest", WeakValueDictionary())


class Ticket:
    def __init__(self, entity: Any, key: Hashable, unchanged: Iterable[str]) -> None:
        self._entity = entity
        self._key = id(entity), key
        self._before = {name: getattr(entity, name) for name in unchanged}

    @property
    def valid(self) -> bool:
        entity = self._entity
        return (
            _latest.get(self._key) is self
            and not entity.isDestroyed
            and all(getattr(entity, name) == value for name, value in self._before.items())
        )

    def __bool__(self) -> bool:
        return self.valid


def begin(entity: Any, key: Hashable = None, *, unchanged: Iterable[str] = ()) -> Ticket:
    """Start the entity's newest request of the kind `key`. `unchanged` names attributes, such as `spaceID`,
    that must still equal their present values when the answer comes."""
    ticket = Ticket(entity, key, [unchanged] if isinstance(unchanged, str) else unchanged)
    _latest[id(entity), key] = ticket
    return ticket


def discard(entity: Any, key: Hashable = None) -> None:
    """Make the pending request of this kind stale without starting another."""
    _latest.pop((id(entity), key), None)


def apply(
    entity: Any,
    key: Hashable,
    answer: Awaitable[T],
    use: Callable[[T], object],
    *,
    unchanged: Iterable[str] = (),
) -> Coroutine[Any, Any, bool]:
    """Await `answer`, and pass it to the plain function `use` if it is still valid. Says if it was."""
    # Taken now and not when the coroutine first runs, which may be after the next request.
    ticket = begin(entity, key, unchanged=unchanged)

    async def apply() -> bool:
        value = await answer
        if not ticket.valid:
            return False
        if isinstance(result := use(value), Coroutine):
            result.close()
            raise TypeError("`use` cannot be `async def`: the ticket holds only until the next await")
        return True

    return apply()
