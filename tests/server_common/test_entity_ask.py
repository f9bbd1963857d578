import asyncio

import pytest
from entity_projects import create, errors, thing
from helper_projects import ASKING, MANUAL, inside, new, run
from hosts import ASYNCIO_ON
from services import script

SCRIPT = """
import asyncio
import KBEngine
from entity_ask import Asking, answers

class Thing(KBEngine.Entity, Asking):
    @answers
    async def slowly(self, seconds, items):
        await asyncio.sleep(seconds)
        items.append(KBEngine.component)
        return items

    @answers
    def broken(self):
        return {}["key"]

    @answers
    def unpicklable(self):
        return lambda: None
"""


@pytest.fixture
def host(boot):
    pair = MANUAL[ASKING].partition("<root>")[2].partition("</root>")[0]
    files = thing(more=pair + pair.replace("BaseMethods", "CellMethods"))
    return boot({**ASYNCIO_ON, **files, "scripts/base/Thing.py": SCRIPT, "scripts/cell/Thing.py": SCRIPT})


@pytest.fixture
def entity(host):
    entity = create(host)
    inside(host, entity.createCellEntityInNewSpace, None)
    assert host.run_until(lambda: entity.cell, 5)
    return entity


def test_the_manuals_wallets(boot):
    host = boot(MANUAL)
    shop, customer = new(host, "Wallet"), new(host, "Wallet", gold=10)
    assert [run(host, shop.charge(customer, 7)) for _ in range(2)] == ["3 left", "not enough gold"]
    customer.destroy()
    assert run(host, shop.charge(customer, 1)) == f"Wallet {customer.id} is destroyed"
    assert not errors(host)


def test_answers_find_their_questions_in_both_directions(host, entity):
    items = ["mine"]

    async def ask_all():
        targets = (entity.cell, 3), (entity, 2), (entity.cell, 1)
        return await asyncio.gather(*(entity.ask(to, "slowly", wait, [*items, wait]) for to, wait in targets))

    assert run(host, ask_all()) == [["mine", 3, "cellapp"], ["mine", 2, "baseapp"], ["mine", 1, "cellapp"]]
    cell = host.components["cellapp"].entities[entity.id]
    assert run(host, cell.ask(cell.base, "slowly", 0, items), "cellapp") == ["mine", "baseapp"]
    assert run(host, entity.ask(entity, "slowly", 0, items)) == ["mine", "baseapp"]
    assert (items, errors(host)) == (["mine"], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("broken",), "broken raised KeyError: 'key'"),
        (("slowly", 0, None), "slowly raised AttributeError"),
        (("slowly",), "slowly raised TypeError"),
        (("unpicklable",), "local object"),
        (("destroy",), "no method destroy marked"),
    ],
)
def test_an_error_reaches_the_asker_and_the_other_sides_log(host, entity, call, message):
    with pytest.raises(script(host, "entity_ask").AskError, match=message):
        run(host, entity.ask(entity.cell, *call))
    [error] = errors(host)
    assert "[cellapp]" in error and entity.cell


def test_a_late_answer_is_dropped(host, entity):
    with pytest.raises(TimeoutError, match="did not answer slowly within 5 s"):
        run(host, entity.ask(entity.cell, "slowly", 9, []))
    host.run_for(10)
    assert (script(host, "entity_ask")._waiting, errors(host)) == ({}, [])
