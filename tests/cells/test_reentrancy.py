"""Scripts do anything from inside any callback; afterwards the world must agree with a plain scan."""

import contextlib
import random

import pytest

from engine_host.project.callbacks import entity_callbacks

AHEAD = (0.0, 0.0, 1.0)


def gap(a, b):
    if a.spaceID != b.spaceID:
        return float("inf")
    return max(abs(a.position.x - b.position.x), abs(a.position.z - b.position.z))


class Chaos:
    def __init__(self, scene, seed):
        self.scene, self.rng = scene, random.Random(seed)
        self.rooms = [scene.room, scene.new_room()]
        self.budget = 0
        self.traps = {}  # (owner, id): range
        self.inside = {}  # (owner, id): who its callbacks say is inside
        self.faults = []
        self.reactions = 0
        reactions = {name: self.reaction(name) for name in ("__init__", *entity_callbacks("cellapp"))}
        scene.recorder.Recorder.reactions = {**reactions, "onTeleport": self.empty_traps}

    def reaction(self, name):
        def react(holder, *args):
            entity = getattr(holder, "owner", holder)
            if name.endswith("Trap") and holder is entity:
                inside, entering = self.inside.setdefault((entity, args[3]), set()), name == "onEnterTrap"
                if (args[0] in inside) == entering:
                    self.faults.append((name, entity, args))
                inside ^= {args[0]}
            if self.budget > 0 and self.rng.random() < 0.4:
                self.reactions += 1
                self.act(self.rng.choice([entity, *[a for a in args if hasattr(a, "spaceID")], self.any()]))

        return react

    def any(self):
        return self.rng.choice(self.scene.cell.entities.values())

    def place(self):
        return self.rng.randint(-30, 30), 0, self.rng.randint(-30, 30)

    def spawn(self, _=None):
        x, _, z = self.place()
        self.scene.spawn(x, z, self.rng.choice(["Mob", "Knight", "Rock"]), self.rng.choice(self.rooms))

    def add_trap(self, entity):
        reach = self.rng.choice([3, 10, 25, 1000])
        if trap := entity.addProximity(reach, 0, 0):
            self.traps[entity, trap] = reach

    def cancel(self, entity):
        entity.cancelController("Movement")
        for owner, trap in [key for key in self.traps if key[0] is entity][:1]:
            del self.traps[owner, trap]
            entity.cancelController(trap)

    def teleport(self, entity):
        near = self.rng.choice([None, self.any()])
        if entity.spaceID and (near or entity).spaceID and not entity.isDestroyed:
            # A teleport empties its traps without a word. This marks that moment among the callbacks.
            self.scene.cell._world.notices.post(entity, "onTeleport")
        entity.teleport(near, self.place(), AHEAD)

    def empty_traps(self, entity):
        self.inside = {key: inside for key, inside in self.inside.items() if key[0] is not entity}

    def act(self, entity):
        rng, self.budget = self.rng, self.budget - 1
        # Misuse, such as moving what has been destroyed, fails and must leave no trace.
        with contextlib.suppress(SystemError):
            if entity in self.rooms:
                return self.spawn()
            rng.choice(
                [
                    lambda e: setattr(e, "position", self.place()),
                    lambda e: setattr(e.position, "x", e.position.x + rng.randint(-3, 3)),
                    lambda e: e.destroy() if rng.random() < 0.7 else None,
                    lambda e: e.moveToPoint(self.place(), 50, 0, None, True, False),
                    lambda e: e.moveToEntity(self.any().id, 50, 1, None, True, False),
                    lambda e: e.addYawRotator(1, 5, None),
                    lambda e: e.addTimer(0.1, 0, 0),
                    lambda e: e.setViewRadius(rng.choice([0, 8, 20]), rng.choice([0, 4])),
                    lambda e: setattr(e, "controlledBy", rng.choice(self.scene.clients).player.base),
                    lambda e: setattr(e, "hp", rng.randint(0, 9)),
                    *(self.spawn, self.add_trap, self.add_trap, self.cancel, self.teleport),
                ]
            )(entity)

    def verify(self):
        live = self.scene.cell.entities.values()
        assert self.faults == []
        for entity in live:
            assert set(entity.entitiesInRange(12.3)) == {e for e in live if gap(entity, e) <= 12.3}
            viewers = [e for e in live if e.hasWitness and entity in e.entitiesInView()]
            assert entity.isWitnessed == bool(viewers)
        for (owner, trap), reach in self.traps.items():
            if not owner.isDestroyed:
                inside = self.inside.get((owner, trap), set())
                self.between(inside, owner, live, reach, reach)
        for client in self.scene.clients:
            player, expected = client.player, {}
            if not player.isDestroyed:
                view, radius = player.entitiesInView(), player.getViewRadius()
                visible = [e for e in live if radius and e.className in ("Mob", "Knight")]
                self.between(set(view), player, visible, radius, radius + player.getViewHystArea())
                expected = {e.id: tuple(e.position) for e in (player, *view)}
            assert client.positions == expected

    def between(self, found, owner, candidates, near, far):
        """The slack is for edges, which are rounded to 32 bits."""
        gaps = {e: gap(owner, e) for e in candidates if e is not owner}
        assert (
            {e for e in gaps if gaps[e] < near - 1e-4} <= found <= {e for e in gaps if gaps[e] <= far + 1e-4}
        )


@pytest.mark.parametrize("seed", range(12))
def test_any_action_in_any_callback(stage, seed):
    scene = stage(**{"cellapp/defaultViewRadius/radius": "15", "cellapp/witness/timeout": str(seed % 2)})
    chaos = Chaos(scene, seed)
    for _ in range(20):
        chaos.spawn()
    for step in range(60):
        if step % 8 == 0:
            scene.connect(scene.based(*chaos.place()[::2], kind="Knight"))
        chaos.budget = 25
        for _ in range(4):
            chaos.act(chaos.any())
        scene.tick()
        chaos.verify()
        chaos.budget = 0
    assert chaos.reactions > 200
    chaos.budget = 100
    for room in chaos.rooms:
        room.destroySpace()
    assert len(scene.cell.entities) == 0
