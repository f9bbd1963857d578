import KBEngine
import rules


class Account(KBEngine.Proxy):
    """It lives for as long as its client, or the hero that it gave the client to."""

    waiting = False

    def onClientEnabled(self):
        self.visits += 1

    def onLogOnAttempt(self, ip, port, password):
        return KBEngine.LOG_ON_REJECT

    def onClientDeath(self):
        if not self.waiting:
            self.destroy()

    def play(self):
        if self.waiting:
            return
        self.waiting = True
        if self.heroID:
            KBEngine.createEntityFromDBID("Hero", self.heroID, lambda hero, *_: self.embody(hero))
        else:
            params = {"name": self.__ACCOUNT_NAME__, "position": rules.somewhere()}
            KBEngine.createEntityLocally("Hero", params).writeToDB(lambda _, hero: self.embody(hero))

    def embody(self, hero):
        self.waiting = False
        if self.isDestroyed or hero.isDestroyed:
            return
        self.heroID = hero.databaseID
        hero.account = self
        if self.hasClient:
            self.giveClientTo(hero)
        else:
            hero.destroy()
