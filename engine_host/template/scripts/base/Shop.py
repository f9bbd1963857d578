import KBEngine
import rules


class Shop(KBEngine.Entity):
    stock: int

    def __init__(self):
        super().__init__()
        self.addTimer(rules.RESTOCK_SECONDS, rules.RESTOCK_SECONDS, 0)

    def onTimer(self, timerID, userArg):
        self.stock = min(self.stock + 1, rules.FULL_STOCK)
