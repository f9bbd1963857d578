from types import SimpleNamespace

import pytest
from entity_projects import errors
from helper_projects import MANUAL, run
from services import module, script


@pytest.fixture
def host(boot):
    return boot(MANUAL)


@pytest.fixture
def calls(host):
    return script(host, "awaitables")


def test_the_manuals_mail_reaches_a_live_wallet_and_a_stored_one(host, calls):
    send_gold = script(host, "mail").send_gold

    async def story():
        wallet = await calls.createEntityAnywhere("Wallet", {"gold": 1})
        dbid = await calls.writeToDB(wallet)
        await send_gold(dbid, 10)
        assert (dbid, wallet.gold, wallet.isDestroyed) == (wallet.databaseID, 11, False)
        wallet.destroy()
        await send_gold(dbid, 100)
        assert not module(host).entities.values()
        return await calls.createEntityFromDBID("Wallet", dbid)

    wallet, was_active = run(host, story())
    assert (wallet.gold, was_active, errors(host)) == (111, False, [])


def test_sql_and_failures(host, calls):
    async def story():
        assert (await calls.executeRawDatabaseCommand("select 6 * 7")).rows == [[b"42"]]
        with pytest.raises(calls.EngineError, match="absent"):
            await calls.executeRawDatabaseCommand("select * from absent")
        with pytest.raises(calls.EngineError, match="Wallet 99 failed"):
            await calls.createEntityFromDBID("Wallet", 99)

    run(host, story())


def test_a_callback_that_comes_too_late_is_harmless(host, calls):
    callbacks = []
    silent = SimpleNamespace(className="Wallet", id=5, databaseID=1, writeToDB=callbacks.append)

    async def story():
        with pytest.raises(TimeoutError, match="writeToDB of Wallet 5 had no answer within 30 s"):
            await calls.writeToDB(silent)
        calls.writeToDB(silent).cancel()
        for callback in callbacks:
            callback(True, silent)

    run(host, story())
    host.run_for(60)
    assert (len(callbacks), errors(host)) == (2, [])
