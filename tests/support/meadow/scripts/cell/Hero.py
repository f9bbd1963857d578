import KBEngine


class Hero(KBEngine.Entity):
    def sell(self, callerID):
        if callerID == self.id and self.wool:
            self.base.paid(self.wool)
            self.wool = 0

    def say(self, callerID, text):
        if callerID == self.id:
            self.allClients.onSaid(text)
