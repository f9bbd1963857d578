import random

import KBEngine
import rules
import tally

SPEED = 6.0


class Hero(KBEngine.Entity):
    def onSaved(self):
        tally.counts["saves"] += 1

    def onSaid(self, text):
        tally.counts["heard"] += 1


class PlayerHero(Hero):
    """Goes from sheep to sheep, and after a while sells up, logs out and comes back."""

    def onEnterSpace(self):
        self.clientapp.callback(1, self.think)
        self.clientapp.callback(random.uniform(15, 30), self.go_home)

    def think(self):
        self.next_thought = self.clientapp.callback(1, self.think)
        flock = [
            each for each in self.clientapp.entities.values() if each.className == "Sheep" and each.fleece
        ]
        sheep = min(flock, key=lambda each: self.position.distTo(each.position), default=None)
        if sheep is None:
            self.moveToPoint(rules.somewhere(), SPEED, 0.0, None, True, False)
        elif self.position.distTo(sheep.position) < rules.REACH / 2:
            sheep.cell.shear()
        else:
            self.moveToPoint(sheep.position, SPEED, 1.0, None, True, False)

    def onMove(self, controller, data):
        tally.counts["steps"] += 1

    def set_wool(self, old):
        if self.wool > old and self.wool % 3 == 0:
            self.cell.sell()
            self.base.save()

    def go_home(self):
        self.clientapp.cancelCallback(self.next_thought)
        self.cell.sell()
        self.cell.say("good night")
        self.clientapp.callback(1, lambda: self.clientapp.disconnect(2))
