import KBEngine
import tally


class Purse(KBEngine.EntityComponent):
    def onSale(self, sale):
        tally.counts["gold"] += sale["wool"] * sale["price"]
