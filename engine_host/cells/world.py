"""The life cycle of cell entities and of their spaces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from engine_host.cells.body import Body
from engine_host.cells.events import PROPERTY
from engine_host.cells.motion import Motions
from engine_host.cells.notices import Notices
from engine_host.cells.space import Space
from engine_host.cells.witness import VIEW_KEY, Feed, Witness
from engine_host.dispatch.timers import TimerSet
from engine_host.entities.properties import Property
from engine_host.entities.reports import Mismatch, Reports
from engine_host.entities.script_type import ScriptType
from engine_host.entities.world import World
from engine_host.project.definitions import Definitions
from engine_host.runtime.component import Component

_SPACE_LINGERS = 3.0  # Seconds for which the data of a destroyed space can still be read.


class CellWorld(World):
    def __init__(self, component: Component, definitions: Definitions, reports: Reports) -> None:
        super().__init__(component, "cell", definitions, reports)
        self.uses_y = component.settings.ranges_use_y
        self.spaces: dict[int, Space] = {}
        #: The ids of the entities whose bases have yet to hear that they have a cell.
        self.unannounced: set[int] = set()
        self.notices = Notices(self)
        self.motions = Motions()
        self.feed = Feed(self)
        component.tickers.extend((self.notices, self.motions, self.feed))
        self.property_changed = self._show_property
        self._next_space_id = count(1).__next__
        self._lingering = TimerSet(self.timers)
        self._navmesh_mentioned = False

    def new_space(self, founder: int) -> Space:
        space = Space(self._next_space_id(), founder)
        self.spaces[space.id] = space
        return space

    def destroy_space(self, space: Space) -> None:
        if not space.is_open:
            return
        space.is_open = False
        entities = list(space.members.values())
        for entity in entities:
            if not entity.isDestroyed:
                self.notify(entity, "onSpaceGone")
        for entity in entities:
            self.destroy(entity)
        self._lingering.add(_SPACE_LINGERS, 0, self, space.id)

    def onTimer(self, timer_id: int, space_id: int) -> None:
        del self.spaces[space_id]

    def mention_navmesh(self) -> None:
        if not self._navmesh_mentioned:
            self._navmesh_mentioned = True
            self.component.log.warning(
                "navmesh files are not read: canNavigate() is False, and navigate, getRandomPoints and"
                " raycast find nothing"
            )

    def prepare(
        self, script_type: ScriptType, entity_id: int, space: Space, params: Mapping[str, Any]
    ) -> Body:
        """List an entity and put it in a space. No script has run, and no range finds it yet."""
        entity = self.entities[entity_id] = self.build(script_type, entity_id)
        body: Body = entity._eh_body
        self._join(body, space)
        if params:
            self.apply(entity, params)
        return body

    def place(self, body: Body) -> None:
        body.place()
        self.notices.settle()

    def _join(self, body: Body, space: Space) -> None:
        body.space = space
        body.entity.__dict__["spaceID"] = space.id
        space.members[body] = body.entity

    def _leave(self, body: Body, space: Space) -> None:
        body.space = None
        body.entity.__dict__["spaceID"] = 0
        del space.members[body]
        if body.witness is not None:
            body.witness.leave_space(space)
        body.unplace()

    def announce(self, entity_id: int) -> None:
        if entity_id in self.unannounced:
            self.unannounced.remove(entity_id)
            self.component.send("baseapp", "base.got_cell", entity_id)

    def tell_base(self, entity: Any, message: str, *more: Any) -> None:
        """Send the base all that the cell holds."""
        body = entity._eh_body
        state = entity._eh_type.encode_state(entity, "cell")
        state.update(position=(body.x, body.y, body.z), direction=body.angles)
        self.announce(entity.id)
        self.component.send("baseapp", message, entity.id, state, *more)

    def save(self, entity: Any, message: str, *more: Any) -> None:
        self.notify(entity, "onWriteToDB")
        if entity._eh_thread:
            self.tell_base(entity, message, *more)

    def destroy(self, entity: Any) -> None:
        if entity.isDestroyed:
            return
        body = entity._eh_body
        self.begin_destroy(entity)
        self.motions.stop(body)
        self.feed.cancel_unseen(body)
        body.controller = None
        self.drop_witness(body)
        if entity.base is not None:
            self.tell_base(entity, "base.lost_cell")
        if (space := body.space) is not None:
            self._leave(body, space)
            self.notices.settle()
            self.notify(entity, "onLeaveSpace")
            if not space.members:
                self.destroy_space(space)
        body.own_zones.clear()
        self.end_destroy(entity)

    def teleport(self, body: Body, near: Any, position: Sequence[float], direction: Sequence[float]) -> None:
        """`near` is an entity in an open space, or None. Any callback here may destroy or teleport too."""
        entity, origin = body.entity, body.space
        space = origin if near is None else near._eh_body.space
        assert origin is not None and space is not None
        if space is origin:
            # Even then the engine takes it out of every trap and view, and puts it back.
            body.unplace()
            body.put(position, direction)
        else:
            self._leave(body, origin)
            self.notices.tell(entity, "onLeaveSpace")
            if not origin.members:
                self.destroy_space(origin)
            if entity.isDestroyed:
                return
            body.put(position, direction)
            if not space.is_open:
                self.notify(entity, "onSpaceGone")
                self.destroy(entity)
                return
            self._join(body, space)
            if body.witness is not None:
                body.witness.enter_space()
            self.notices.tell(entity, "onEnterSpace")
        body.place()
        self.notices.tell(entity, "onTeleportSuccess", near)

    def add_witness(self, body: Body) -> Witness:
        settings, entity = self.component.settings, body.entity
        witness = Witness(body, settings.view_radius, settings.view_hysteresis)
        body.witness = body.own_zones[VIEW_KEY] = witness
        entity.__dict__["client"] = self.calls.make(entity._eh_type, body.id, "client", body.call_client)
        self.feed.enrol(witness)
        body.install(witness)
        return witness

    def greet_witness(self, body: Body) -> None:
        """Show a new client its space, let it drive its entity, and tell the script."""
        if body.witness is not None:
            body.witness.enter_space()
            if body.controller not in (None, body):
                body.hand_control(None)
            body.controller = body
            self.notices.tell(body.entity, "onGetWitness")

    def drop_witness(self, body: Body) -> None:
        if body.witness is not None:
            body.witness.close()
            body.witness = body.entity.__dict__["client"] = None
            del body.own_zones[VIEW_KEY]

    def _show_property(self, entity: Any, part: str, changed: Property, value: Any) -> None:
        body, declared = entity._eh_body, changed.definition
        to_owner = declared.own_client and body.witness is not None
        to_others = declared.other_clients and body.watchers
        if not (to_owner or to_others):
            return
        try:
            event = PROPERTY, body.id, part, changed.name, changed.type.encode(value)
        except Mismatch as error:
            self.reports.error(f"{entity.className}.{changed.name} cannot be sent to clients: {error}")
            return
        if to_others:
            body.broadcast(event)
        if to_owner:
            body.witness.send(event)
