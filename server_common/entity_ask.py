"""Await another entity's answer. Declared methods return nothing, so a pair of them carries both ways.

    class Bank(KBEngine.Entity, entity_ask.Asking):
        @entity_ask.answers
        def balance(self, owner):
            return self.accounts[owner]

    gold = await self.ask(bank, "balance", self.databaseID)

Both entities declare the pair, on each side that asks or answers. Never mark it Exposed: it carries pickles.

    <onAsk> <Arg>ENTITYCALL</Arg> <Arg>UINT64</Arg> <Arg>BLOB</Arg> </onAsk>
    <onAnswer> <Arg>UINT64</Arg> <Arg>BLOB</Arg> </onAnswer>

This file uses only the public `KBEngine` API, so it can be copied to a project on KBEngine-Nex.
"""

from __future__ import annotations

import asyncio
import inspect
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import KBEngine

F = TypeVar("F", bound=Callable[..., Any])

TIMEOUT = 5.0

# Kept if the scripts are reloaded while questions are open.
_waiting: dict[int, asyncio.Future[bytes]] = globals().get("_waiting", {})
_answering: set[asyncio.Task[Any]] = globals().get("_answering", set())


class Refusal(Exception):
    """Raise it in an answering method to say no. The asker gets it as an AskError, and nothing is logged."""


class AskError(Exception):
    """The answering method raised. `kind` is the name of its exception's class, and `reason` its text."""

    def __init__(self, method: str, kind: str, reason: str) -> None:
        super().__init__(f"{method} raised {kind}: {reason}")
        self.kind = kind
        self.reason = reason


def answers(method: F) -> F:
    """Let other entities ask this method, which may be `def` or `async def`."""
    vars(method)["answersAsks"] = True
    return method


class Asking:
    """Mix into the entities that ask and those that answer."""

    async def ask(self, target: Any, method: str, *args: Any, timeout: float = TIMEOUT) -> Any:
        """`target` is an entity or an EntityCall. The arguments and the answer are copies either way."""
        number = KBEngine.genUUID64()
        question = pickle.dumps((method, args))
        answer = _waiting[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout):
                target.onAsk(self, number, question)
                kind, value = pickle.loads(await answer)
        except TimeoutError:
            raise TimeoutError(f"entity {target.id} did not answer {method} within {timeout:g} s") from None
        finally:
            del _waiting[number]
        if kind:
            raise AskError(method, kind, value)
        return value

    def onAsk(self, asker: Any, number: int, question: bytes) -> None:
        def reply(get: Callable[[], Any]) -> None:
            asker.onAnswer(number, _outcome(get))

        try:
            result = _begin(self, question)
            # Started here, because the engine never sees the result of a direct call on a local entity.
            task = asyncio.get_event_loop().create_task(result) if inspect.iscoroutine(result) else None
        except Exception as error:
            return asker.onAnswer(number, _failure(error))  # type: ignore[no-any-return]
        if task is None:
            return reply(lambda: result)
        _answering.add(task)
        task.add_done_callback(_answering.discard)
        task.add_done_callback(lambda task: reply(task.result))

    def onAnswer(self, number: int, outcome: bytes) -> None:
        answer = _waiting.get(number)  # None if the asker has stopped waiting.
        if answer is not None and not answer.done():
            answer.set_result(outcome)


def _begin(entity: Any, question: bytes) -> Any:
    if entity.isDestroyed:
        raise Refusal(f"{entity.className} {entity.id} is destroyed")
    name, args = pickle.loads(question)
    method = getattr(entity, name, None)
    if getattr(method, "answersAsks", None) is not True:
        raise AttributeError(f"{entity.className} has no method {name} marked with @entity_ask.answers")
    return getattr(entity, name)(*args)


def _outcome(get: Callable[[], Any]) -> bytes:
    try:
        return pickle.dumps(("", get()))
    except (Exception, asyncio.CancelledError) as error:
        return _failure(error)


def _failure(error: BaseException) -> bytes:
    """The traceback is logged where it happened. The asker's side may not have the exception's class."""
    if not isinstance(error, Refusal | asyncio.CancelledError):
        sys.stderr.write("answering an entity failed\n" + "".join(traceback.format_exception(error)))
    return pickle.dumps((type(error).__name__, str(error)))
