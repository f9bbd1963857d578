import KBEngine


class Purse(KBEngine.EntityComponent):
    def earn(self, wool, price):
        self.gold += wool * price
        if self.client is not None:
            self.client.onSale({"wool": wool, "price": price})
