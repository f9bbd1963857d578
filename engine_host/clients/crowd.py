"""Bots: connections that log in by themselves. Scripts see one as `entity.clientapp`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

from engine_host.clients.client_world import ClientWorld
from engine_host.clients.codes import name_of
from engine_host.clients.connection import Connection
from engine_host.dispatch.timers import TimerSet
from engine_host.entities.containers import MapView

BOT_CLIENT_TYPE = 6
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0


class Callbacks:
    """`callback` and `cancelCallback`. Ids are never reused, so a stale one cancels nothing."""

    def __init__(self, world: ClientWorld) -> None:
        self._world = world
        self._timers = TimerSet(world.timers)
        self._ids = count(1)
        self._live: dict[int, int] = {}

    def add(self, *args: Any) -> int | None:
        reports = self._world.reports
        reports.check_thread("callback")
        if len(args) != 2 or not isinstance(args[0], int | float):
            reports.error("callback takes a delay in seconds and a callable")
            return None
        if not callable(args[1]):
            raise reports.failure("callback: the second argument is not callable")
        callback_id = next(self._ids)
        self._live[callback_id] = self._timers.add(args[0], 0, self, (callback_id, args[1]))
        return callback_id

    def cancel(self, callback_id: int) -> None:
        self._world.reports.check_thread("cancelCallback")
        self._timers.cancel(self._live.pop(callback_id, 0))

    def cancel_all(self) -> None:
        self._live.clear()
        self._timers.cancel_all()

    def onTimer(self, timer_id: int, due: tuple[int, Callable[[], object]]) -> None:
        del self._live[due[0]]
        self._world.component.invoke(due[1])


class Bot(Connection):
    def __init__(self, world: ClientWorld, bot_id: int, name: str, crowd: Crowd) -> None:
        super().__init__(world, name, world.component.settings.bots_password, b"bots", BOT_CLIENT_TYPE)
        self.id = bot_id
        self._crowd = crowd
        self._callbacks = Callbacks(world)
        self._retry = _FIRST_RETRY
        self.callback, self.cancelCallback = self._callbacks.add, self._callbacks.cancel

    def __repr__(self) -> str:
        return f"<Bot {self.id} {self.credentials[0]}>"

    @property
    def entities(self) -> MapView:
        return MapView(self.view.entities)

    def player(self) -> Any:
        return self.view.player

    def getSpaceData(self, key: str) -> str | None:
        if key not in self.view.space_data:
            self.world.reports.error(f"getSpaceData: the space has no {key!r}")
        return self.view.space_data.get(key)

    def disconnect(self, lockSeconds: float = 0) -> None:
        """Log out, and in again after that long."""
        self.world.reports.check_thread("clientapp.disconnect")
        self.close()
        self._retry = _FIRST_RETRY
        if self.id in self._crowd.bots:
            self._log_in_after(lockSeconds)

    def close(self) -> None:
        self._callbacks.cancel_all()
        super().close()

    def _log_in_after(self, seconds: float) -> None:
        self._callbacks.add(seconds, lambda: self.open(register=False))

    def on_closed(self, code: int, data: bytes) -> None:
        was_playing = self.view.player is not None
        super().on_closed(code, data)
        if was_playing:
            self._crowd.replace(self)
        else:
            self._crowd.note_refusal(self, code)
            self._log_in_after(self._retry)
            self._retry = min(2 * self._retry, _LONGEST_RETRY)


class Crowd:
    """Keeps as many bots as were asked for, adding a few at a time."""

    def __init__(self, world: ClientWorld, prefix: str, first_number: int) -> None:
        settings = world.component.settings
        self.bots: dict[int, Bot] = {}
        self._world = world
        self._prefix, self._first_number = prefix, first_number
        self._total, self._batch = settings.bots_total, settings.bots_tick_count
        self._period = settings.bots_tick_time
        self._ids = count(1)
        self._timers = TimerSet(world.timers)
        self._refusals: set[int] = set()
        self._running = False

    def start(self) -> None:
        self._running = True
        self._schedule()

    def stop(self) -> None:
        self._running = False
        self._timers.cancel_all()
        while self.bots:
            self.bots.popitem()[1].close()

    def add(self, *args: Any) -> None:
        if (
            len(args) not in (1, 3)
            or not all(map(isinstance, args, (int, int, int | float)))
            or min(args) < 0
        ):
            raise self._world.reports.failure("addBots takes (total) or (total, perTick, tickSeconds)")
        total, batch, period = (*args, 0, 0)[:3]
        self._total += total
        self._batch, self._period = batch or self._batch, period or self._period
        self._timers.cancel_all()
        self._schedule()

    def replace(self, bot: Bot) -> None:
        """As in the engine, a bot that the server throws out makes way for one with a new account."""
        self.bots.pop(bot.id).close()
        self._schedule()

    def note_refusal(self, bot: Bot, code: int) -> None:
        if code not in self._refusals:
            self._refusals.add(code)
            self._world.component.log.warning(
                f"{bot.credentials[0]} cannot log in: {name_of(code)}. Bots keep trying; this is said once"
            )

    def _schedule(self) -> None:
        if self._running and not self._timers.live and len(self.bots) < self._total:
            self._timers.add(self._period, self._period or 1e-3, self, None)

    def onTimer(self, timer_id: int, _: None) -> None:
        for _each in range(min(self._batch, self._total - len(self.bots))):
            bot_id = next(self._ids)
            name = f"{self._prefix}{self._first_number + bot_id - 1}"
            self.bots[bot_id] = Bot(self._world, bot_id, name, self)
            self.bots[bot_id].open(register=True)
        if len(self.bots) >= self._total:
            self._timers.cancel_all()
