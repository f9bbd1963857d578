import KBEngine
import rules


class Account(KBEngine.Proxy):
    """A player. One is loaded at each login."""

    gold: int
    potions: int

    def buy(self, count):
        shop, cost = KBEngine.globalData["shop"], count * rules.PRICE
        if count > shop.stock:
            self.client.onRefused("sold out")
        elif cost > self.gold:
            self.client.onRefused("not enough gold")
        else:
            shop.stock -= count
            self.gold -= cost
            self.potions += count

    def onClientDeath(self):
        self.destroy()  # This saves it.
