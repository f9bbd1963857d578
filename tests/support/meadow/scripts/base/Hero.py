import KBEngine
import rules


class Hero(KBEngine.Proxy):
    account = None

    def onClientEnabled(self):
        self.createCellEntity(KBEngine.globalData["meadow"].cell)

    def onGetCell(self):
        if not self.hasClient:
            self.destroyCellEntity()

    def onClientDeath(self):
        if self.cell is not None:
            self.destroyCellEntity()

    def onLoseCell(self):
        self.destroy()

    def onDestroy(self):
        if self.account is not None and not self.account.isDestroyed:
            self.account.destroy()

    def paid(self, wool):
        self.purse.earn(wool, rules.PRICE)

    def save(self):
        self.writeToDB(self.saved)

    def saved(self, success, _):
        if success and not self.isDestroyed and self.hasClient:
            self.client.onSaved()
