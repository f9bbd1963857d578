def test_restock(engine):
    shop = engine.baseapp.KBEngine.createEntityLocally("Shop", {})
    engine.advance(3600)
    assert shop.stock == 10


def test_a_purchase_survives_a_restart(engine):
    engine.login("ann").base.buy(2)
    engine.advance()
    engine.restart()
    player = engine.login("ann")
    assert (player.gold, player.potions) == (40, 2)


def test_a_player_cannot_overspend(engine):
    player = engine.login("ann")
    player.base.buy(4)
    assert player.wait_for("onRefused").args == ("not enough gold",)
    assert player.gold == 100


def test_stock_is_a_number(engine):
    shop = engine.baseapp.KBEngine.globalData["shop"]
    with engine.expect_error("stock"):
        shop.stock = "many"
    assert shop.stock == 10
