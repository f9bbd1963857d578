import KBEngine


class Meadow(KBEngine.Space):
    def onGetCell(self):
        KBEngine.globalData["meadow"] = self
