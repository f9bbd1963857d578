import KBEngine


class Sheep(KBEngine.Entity):
    pass
