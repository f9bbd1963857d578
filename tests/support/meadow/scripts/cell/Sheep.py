import random

import KBEngine
import rules


class Sheep(KBEngine.Entity):
    def __init__(self):
        self.addTimer(random.uniform(0, 5), 5, 0)

    def onTimer(self, timer, argument):
        self.fleece = min(3, self.fleece + 1)
        self.moveToPoint(rules.somewhere(), 1.0, 0.0, None, True, False)

    def shear(self, callerID):
        hero = KBEngine.entities[callerID]
        if self.fleece and hero.position.distTo(self.position) <= rules.REACH:
            self.fleece -= 1
            hero.wool += 1
