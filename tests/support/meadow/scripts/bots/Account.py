import KBEngine
import tally


class Account(KBEngine.Entity):
    def __init__(self):
        tally.counts["logins"] += 1
        self.base.play()
