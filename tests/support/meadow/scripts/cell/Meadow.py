import KBEngine
import rules


class Meadow(KBEngine.Space):
    def __init__(self):
        KBEngine.setSpaceData(self.spaceID, "weather", "fair")
        for _ in range(self.flock):
            KBEngine.createEntity("Sheep", self.spaceID, rules.somewhere(), (0.0, 0.0, 0.0), {})
