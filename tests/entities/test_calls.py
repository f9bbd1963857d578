import pytest
from entity_projects import answer, base, create, errors, thing

METHODS = (
    "<BaseMethods><hear><Arg>UNICODE</Arg></hear><meet><Arg>ENTITYCALL</Arg></meet></BaseMethods>"
    "<CellMethods><echo><Exposed/><Arg>UNICODE</Arg></echo></CellMethods>"
)
BASE = "    def hear(self, text): self.heard.append(text)\n    def meet(self, other): pass"
CELL = "    def echo(self, caller, text): self.base.hear(f'{text} from {caller}')"


@pytest.fixture
def host(boot):
    return boot(thing(more=METHODS, body=BASE, cell=CELL))


def with_cell(host):
    entity = create(host, heard=[])
    entity.createCellEntityInNewSpace(None)
    assert host.run_until(lambda: entity.cell, 1)
    return entity


def test_hops_lead_to_the_other_part_and_an_exposed_method_gets_its_caller(host):
    entity = with_cell(host)
    base(host).globalData["thing"] = entity
    host.run_for(0.1)
    seen_from_the_cell = host.components["cellapp"].KBEngine.globalData["thing"]
    seen_from_the_cell.cell.echo("via base")
    entity.cell.base.cell.echo("there and back")
    host.run_for(0.1)
    assert sorted(entity.heard) == ["there and back from 1", "via base from 1"]


def test_a_call_to_a_part_that_is_gone_is_logged(host):
    entity = with_cell(host)
    cell = entity.cell
    entity.destroyCellEntity()
    cell.echo("late")
    host.run_for(0.1)
    assert entity.heard == []
    assert "the call of echo is dropped: entity 1 has no cell" in errors(host)[0]


def test_destroy_waits_for_a_cell_that_is_on_its_way(host):
    entity = create(host)
    entity.createCellEntityInNewSpace(None)
    entity.destroy()
    host.run_for(1)
    assert entity.isDestroyed
    assert not host.components["cellapp"].entities


def test_remote_creation_copies_its_params_but_keeps_entities(host):
    friend, notes = create(host), [1]
    params = {"friend": friend, "notes": notes}
    [made] = answer(host, lambda done: base(host).createEntityRemotely("Thing", friend, params, done))
    assert (made.friend is friend, made.notes, made.notes is notes) == (True, [1], False)
    with pytest.raises(SystemError, match="picklable"):
        base(host).createEntityAnywhere("Thing", {"notes": lambda: 0})


def test_shared_data_pop_clear_and_values_that_cannot_travel(host):
    data, copy = base(host).globalData, host.components["cellapp"].KBEngine.globalData
    data["a"], data["b"], data["local"] = 1, 2, lambda: 0
    assert (data.pop("a"), data.pop("a", None)) == (1, None)
    host.run_for(0.1)
    assert copy.items() == [("b", 2)]
    assert "globalData['local'] is not shared" in errors(host)[0]
    data.clear()
    host.run_for(0.1)
    assert len(copy) == 0
