"""A client's presence in a space: what it sees, and the events on their way to it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from engine_host.cells.events import CONTROL, ENTER_SPACE, ENTER_WORLD, LEAVE_SPACE, LEAVE_WORLD, MOVE, MOVES
from engine_host.cells.zones import Zone, ZoneIndex
from engine_host.dispatch.timers import TimerSet
from engine_host.entities.script_type import Select

if TYPE_CHECKING:
    from engine_host.cells.body import Body
    from engine_host.cells.space import Space
    from engine_host.cells.world import CellWorld

VIEW_KEY = 0  # In Body.own_zones.

_WIDEST = 507.0, 5.0  # Radius and hysteresis. The engine's packed positions reach no further.
_FOR_OWNER: Select = attrgetter("own_client")
_FOR_OTHERS: Select = attrgetter("other_clients")


def _introduction(body: Body, select: Select) -> tuple[Any, ...]:
    script_type = body.entity._eh_type
    state = script_type.encode_state(body.entity, "cell", select)
    return (
        ENTER_WORLD,
        body.id,
        script_type.name,
        state,
        (body.x, body.y, body.z),
        body.angles,
        body.on_ground,
    )


class Witness(Zone):
    """The zone is the view. Entities enter it at once, and reach the client at the end of the tick."""

    __slots__ = ("address", "entering", "events", "feed", "moves")

    def __init__(self, owner: Body, radius: float, margin: float) -> None:
        super().__init__(owner, radius, radius, margin)
        self.feed = owner.world.feed
        self.address: tuple[str, Any] | None = None  # The client's component, and its key there.
        self.entering: dict[Body, None] = {}
        self.events: list[tuple[Any, ...]] = [_introduction(owner, _FOR_OWNER)]
        self.moves: list[bytes] = []

    def size(self, reach: float, height: float, margin: float) -> None:
        world = self.owner.world
        if not world.component.settings.coordinate_system:
            reach = 0.0
        elif reach + margin > sum(_WIDEST) and world.component.settings.position_packing:
            reach, margin = _WIDEST
            world.reports.error(
                f"the view of {self.owner.entity!r} is cut to {reach:g} + {margin:g}; for a wider one, set"
                " cellapp/coordinate_system/entity_posdir_updates/type to 0"
            )
        super().size(reach, reach, margin)

    def index_in(self, space: Space) -> ZoneIndex:
        return space.views

    def admits(self, body: Body) -> bool:
        return body.visible and body is not self.owner

    def entered(self, body: Body) -> None:
        body.watchers[self] = False
        self.entering[body] = None
        self.feed.wake({self: False})
        if len(body.watchers) == 1:
            self.feed.seen(body)
        body.world.notices.post(self.owner.entity, "onEnteredView", body.entity)

    def left(self, body: Body) -> None:
        self.entering.pop(body, None)
        if body.watchers.pop(self):
            self.events.append((LEAVE_WORLD, body.id))
            self.feed.wake({self: False})
        if body.controller is self.owner:
            body.hand_control(body if body.witness else None)
            body.world.notices.post(body.entity, "onLoseControlledBy", self.owner.id)
        if not body.watchers:
            self.feed.unseen(body)

    def uninstall(self) -> list[Body]:
        inside = super().uninstall()
        for body in inside:
            self.left(body)
        return inside

    def resize(self, radius: float, margin: float) -> None:
        self.size(radius, radius, margin)
        if self.reach <= 0:
            self.uninstall()
        elif self.space is None:
            self.owner.install(self)
        else:
            self.follow(everywhere=True)

    def forget(self) -> None:
        """The client drops every other entity by itself, so it needs no word of those that now leave."""
        for body in self.inside:
            body.watchers[self] = False
        self.entering = dict.fromkeys(self.inside)

    def start_again(self) -> None:
        """A new client takes over, and knows nothing yet."""
        self.forget()
        self.events = [_introduction(self.owner, _FOR_OWNER)]

    def enter_space(self) -> None:
        if (space := self.owner.space) is not None:
            space.witnesses[self] = None
            self.send((ENTER_SPACE, self.owner.id, space.id, dict(space.data)))

    def leave_space(self, space: Space) -> None:
        self.forget()
        if self in space.witnesses:
            del space.witnesses[self]
            self.send((LEAVE_SPACE, self.owner.id))

    def close(self) -> None:
        self.forget()
        self.uninstall()
        if self.owner.space is not None:
            self.owner.space.witnesses.pop(self, None)
        self.feed.updating.pop(self, None)
        self.send((LEAVE_WORLD, self.owner.id))
        self.address = None

    def send(self, event: tuple[Any, ...]) -> None:
        """Send now, behind what was queued, so that it keeps its place among the base's messages."""
        self.events.append(event)
        self.flush()

    def flush(self) -> None:
        if self.address is not None and self.events:
            (target, key), events, self.events = self.address, self.events, []
            self.owner.world.component.send(target, "client.world", [(key, self.owner.id, events)])


class Feed:
    """Ends each tick in which something changed with one message to each component that holds clients."""

    def __init__(self, world: CellWorld) -> None:
        self.due = math.inf
        self.updating: dict[Witness, None] = {}  # Those whose script wants to hear of every update.
        self._world = world
        self._awake: dict[Witness, bool] = {}
        self.moved: dict[Body, None] = {}
        self._timers = TimerSet(world.timers)

    def wake(self, witnesses: Mapping[Witness, bool]) -> None:
        self._awake.update(witnesses)
        self.due = 0

    def enrol(self, witness: Witness) -> None:
        entity = witness.owner.entity
        if hasattr(entity, "onUpdateBegin") or hasattr(entity, "onUpdateEnd"):
            self.updating[witness] = None
            self.due = 0

    def note_move(self, body: Body) -> None:
        self.moved[body] = None
        self.due = 0

    def seen(self, body: Body) -> None:
        self.cancel_unseen(body)
        self._world.notices.post(body.entity, "onWitnessed", True)

    def unseen(self, body: Body) -> None:
        """Its script hears of that later, unless someone looks again first."""
        timeout = self._world.component.settings.witness_timeout
        if body.entity.isDestroyed:
            return
        if timeout:
            body.unseen_timer = self._timers.add(timeout, 0, self, body)
        else:
            self._world.notices.post(body.entity, "onWitnessed", False)

    def cancel_unseen(self, body: Body) -> None:
        if body.unseen_timer:
            self._timers.cancel(body.unseen_timer)
            body.unseen_timer = 0

    def onTimer(self, timer_id: int, body: Body) -> None:
        body.unseen_timer = 0
        self._world.notices.tell(body.entity, "onWitnessed", False)

    def run(self, tick: int) -> None:
        updating = list(self.updating)
        self._tell(updating, "onUpdateBegin")
        self.due = 0 if self.updating else math.inf
        self._share_moves()
        awake, self._awake = self._awake, {}
        introductions: dict[Body, tuple[Any, ...]] = {}
        batches = defaultdict(list)
        for witness in awake:
            if witness.address is not None and self._gather(witness, introductions):
                target, key = witness.address
                batches[target].append((key, witness.owner.id, witness.events))
                witness.events = []
        for target, batch in batches.items():
            self._world.component.send(target, "client.world", batch)
        self._tell(updating, "onUpdateEnd")

    def _tell(self, witnesses: list[Witness], name: str) -> None:
        for witness in witnesses:
            if witness.address is not None:
                self._world.tell(witness.owner.entity, name)

    def _share_moves(self) -> None:
        moved, self.moved = self.moved, {}
        for body in moved:
            record = MOVE.pack(body.id, body.x, body.y, body.z, *body.angles, body.on_ground)
            driver = body.controller and body.controller.witness
            for witness, told in body.watchers.items():
                if told and witness is not driver:
                    witness.moves.append(record)
            self._awake.update(body.watchers)

    def _gather(self, witness: Witness, introductions: dict[Body, tuple[Any, ...]]) -> bool:
        events = witness.events
        if witness.moves:
            events.append((MOVES, b"".join(witness.moves)))
            witness.moves.clear()
        for body in witness.entering:
            if body not in introductions:
                introductions[body] = _introduction(body, _FOR_OTHERS)
            events.append(introductions[body])
            body.watchers[witness] = True
            if body.controller is witness.owner:
                events.append((CONTROL, body.id, True))
        witness.entering.clear()
        return bool(events)
