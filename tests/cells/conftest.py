"""A project with one room, and clients that mirror what the cell tells them."""

import pytest
from entity_projects import definition, entity_class, errors, prop

from engine_host.cells.events import MOVE, Event
from engine_host.project.callbacks import entity_callbacks

RECORDER = f"""
import KBEngine

heard = []

class Recorder:
    '''Notes each callback, then runs the test's `reactions` to it.'''
    reactions = {{}}

    def poke(self, caller, amount):
        self.hear("poke", caller, amount)

    def private(self):
        self.hear("private")

    def hear(self, name, *args):
        heard.append((self, name, *args))
        if name in self.reactions:
            self.reactions[name](self, *args)

for name in {[name for name in entity_callbacks("cellapp") if "Update" not in name]}:
    setattr(Recorder, name, lambda self, *args, name=name: self.hear(name, *args))
"""
ENTRY = """
from recorder import heard

def onSpaceData(*args): heard.append((None, "onSpaceData", *args))
def onSpaceGeometryLoaded(*args): heard.append((None, "onSpaceGeometryLoaded", *args))
def onAllSpaceGeometryLoaded(*args): heard.append((None, "onAllSpaceGeometryLoaded", *args))
"""
MEMBERS = definition(
    prop("hp", "INT32", "ALL_CLIENTS", persistent=True),
    prop("gold", "INT32", "OWN_CLIENT"),
    prop("mask", "INT32", "OTHER_CLIENTS"),
    prop("secret", "INT32", "CELL_PRIVATE"),
    more="<CellMethods><poke><Exposed/><Arg>INT32</Arg></poke><private/></CellMethods>"
    "<ClientMethods><say><Arg>UNICODE</Arg></say></ClientMethods>",
)
GEAR = "<Components><gear><Type>Gear</Type></gear></Components>"
NOWHERE = (0.0, 0.0, 0.0)


def recording(name, base="Entity"):
    return (
        f"import KBEngine\nfrom recorder import Recorder\n\nclass {name}(KBEngine.{base}, Recorder):\n"
        "    def __init__(self):\n        self.hear('__init__')\n"
    )


FILES = {
    "scripts/entities.xml": '<root><Room/><Mob hasClient="true"/><Knight hasClient="true"/><Rock/></root>',
    **{f"scripts/entity_defs/{name}.def": MEMBERS for name in ("Mob", "components/Gear")},
    **{f"scripts/entity_defs/{name}.def": definition(prop("n", "INT8", "CELL")) for name in ("Room", "Rock")},
    "scripts/entity_defs/Knight.def": MEMBERS.replace("</root>", GEAR + "</root>"),
    **{f"scripts/cell/{name}.py": recording(name) for name in ("Room", "Mob", "Knight", "Rock")},
    **{f"scripts/base/{name}.py": entity_class(name) for name in ("Room", "Mob", "Knight")},
    "scripts/cell/components/Gear.py": recording("Gear", "EntityComponent"),
    "scripts/cell/recorder.py": RECORDER,
    "scripts/cell/kbemain.py": ENTRY,
    # Any component can hold clients.
    "scripts/interface/kbemain.py": "",
}


class Client:
    def __init__(self, scene, key, player):
        self.scene, self.key, self.player = scene, key, player
        self.events = []
        self.faults = []
        self.positions = {}  # Of each entity that it knows.

    def receive(self, kind, *values):
        kind, known = Event(kind), self.positions
        if kind is Event.MOVES:
            for entity_id, *place in MOVE.iter_unpack(values[0]):
                self._require(entity_id in known and entity_id != self.player.id, kind, entity_id)
                known[entity_id] = tuple(place[:3])
                self.events.append((kind.name, entity_id, known[entity_id]))
            return
        self.events.append((kind.name, *values))
        subject = values[0]
        if kind is not Event.SPACE_DATA:
            self._require((subject in known) != (kind is Event.ENTER_WORLD), kind, subject)
        if kind is Event.ENTER_WORLD:
            known[subject] = values[3]
        elif kind is Event.PLACE and values[1] is not None:
            known[subject] = values[1]
        elif kind is Event.LEAVE_SPACE:
            self.positions = {subject: known[subject]}
        elif kind is Event.LEAVE_WORLD:
            known.clear() if subject == self.player.id else known.pop(subject, None)

    def _require(self, holds, *what):
        if not holds:
            self.faults.append(what)

    def take(self):
        events, self.events = self.events, []
        return events

    def call(self, entity, name, *args):
        self.scene.send("cell.client_call", self.key, self.player.id, entity.id, "", name, list(args))

    def move(self, entity, position, space_id=None):
        space_id = space_id or entity.spaceID
        move = self.key, self.player.id, entity.id, space_id, position, NOWHERE, True
        self.scene.send("cell.client_moves", [move])


class Scene:
    def __init__(self, host):
        self.host = host
        self.cellapp = host.components["cellapp"]
        self.cell = self.cellapp.KBEngine
        self.recorder = self.cellapp.scripts.import_module("recorder")
        self.clients = []
        self.messages = 0
        host.components["interfaces"].handle("client.world", self._deliver)
        self.room = self.new_room()

    def _deliver(self, sender, batches):
        self.messages += 1
        for key, _, events in batches:
            for event in events:
                self.clients[key].receive(*event)

    def tick(self, count=1):
        self.host.run_for(count / self.host.dispatcher.hertz)
        self.deliver()

    def deliver(self):
        self.host.run_for(0.00001)

    def send(self, *message):
        self.host.components["interfaces"].send("cellapp", *message)
        self.deliver()

    def base_of(self, entity):
        return self.host.components["baseapp"].entities[entity.id]

    def new_base(self, kind, **params):
        return self.host.components["baseapp"].KBEngine.createEntityLocally(kind, params)

    def new_room(self):
        base = self.new_base("Room")
        base.createCellEntityInNewSpace(None)
        self.deliver()
        return self.cell.entities[base.id]

    def spawn(self, x=0, z=0, kind="Mob", room=None, y=0, **params):
        return self.cell.createEntity(kind, (room or self.room).spaceID, (x, y, z), NOWHERE, params)

    def based(self, x=0, z=0, kind="Mob", **params):
        base = self.new_base(kind, position=(x, 0, z), **params)
        base.createCellEntity(self.base_of(self.room).cell)
        self.deliver()
        return self.cell.entities[base.id]

    def connect(self, player):
        self.clients.append(client := Client(self, len(self.clients), player))
        self.send("cell.get_witness", player.id, "interfaces", client.key)
        return client

    def player(self, x=0, z=0, kind="Mob", **params):
        """A player and its client, which has heard of all that is in view."""
        client = self.connect(self.based(x, z, kind, **params))
        self.tick()
        for each in self.clients:
            each.take()
        self.heard()
        return client.player, client

    def heard(self, *names):
        """The callbacks since the last call, or only the named ones."""
        calls = [call for call in self.recorder.heard if not names or call[1] in names]
        self.recorder.heard.clear()
        return calls

    def errors(self):
        return errors(self.host)


@pytest.fixture
def stage(boot):
    scenes = []

    def stage(files=None, **settings):
        scenes.append(Scene(boot(FILES | (files or {}), settings=settings)))
        scenes[-1].heard()
        return scenes[-1]

    yield stage
    for scene in scenes:
        assert "Traceback" not in scene.host.log_text()
        assert [fault for client in scene.clients for fault in client.faults] == []


@pytest.fixture
def scene(stage):
    return stage()
