import random

import pytest
from entity_projects import (
    answer,
    base,
    create,
    definition,
    entity_class,
    errors,
    fixed_dict,
    load,
    prop,
    saved,
    sql,
    thing,
)

GOLD = prop("gold", "INT32", persistent=True)
HP = prop("hp", "INT32", "CELL_PRIVATE", persistent=True)
WITH_CELL = thing(GOLD, HP, cell="    def onDestroy(self): self.hp += 1")


def with_cell(host, **params):
    entity = create(host, **params)
    entity.createCellEntityInNewSpace(None)
    assert host.run_until(lambda: entity.cell, 1)
    return entity


def test_every_callback_comes_once_and_in_order(restart):
    host, calls = restart(thing(GOLD)), []
    entity = create(host)
    for number in range(5):  # While the first save is under way, and with nothing changed.
        entity.writeToDB(lambda success, _, number=number: calls.append((number, success)))
    with pytest.raises(SystemError, match="first save"):
        entity.destroy()
    host.run_for(1)
    assert calls == [(number, True) for number in range(5)]
    assert sql(host, "SELECT count(*) FROM tbl_Thing")[0] == [[b"1"]]
    entity.destroy()
    assert answer(host, entity.writeToDB) == (False, entity)


def test_a_save_asked_for_inside_a_save_joins_it(restart):
    host = restart(thing(GOLD, body="    def onWriteToDB(self, data): self.writeToDB(self.note)"))
    calls = []
    entity = saved(host, note=lambda success, _: calls.append(success))
    assert (calls, entity.databaseID) == ([True], 1)


@pytest.mark.parametrize("then", ["pass", "self.destroy()"])
def test_a_save_that_the_cells_end_overtakes_still_happens(restart, then):
    host = restart(
        {**WITH_CELL, "scripts/base/Thing.py": entity_class("Thing", f"    def onLoseCell(self): {then}")}
    )
    entity = with_cell(host, hp=5)
    entity.destroyCellEntity()
    assert answer(host, entity.writeToDB) == (True, entity)
    assert sql(host, "SELECT sm_hp FROM tbl_Thing")[0] == [[b"6"]]


def test_changes_in_place_are_saved(restart):
    files = thing(
        prop("items", "ARRAY<of>ITEM</of>", persistent=True),
        prop("notes", "PYTHON", persistent=True),
        types=fixed_dict("ITEM", count="UINT8"),
    )
    entity = saved(restart(files), items=[{"count": 1}], notes={"a": []})
    entity.items[0]["count"] = 2
    entity.notes["a"].append(3)
    entity = load(restart(files))
    assert (repr(entity.items), entity.notes) == ("[{'count': 2}]", {"a": [3]})


def test_a_value_that_cannot_be_encoded_fails_the_save_and_spoils_nothing(restart):
    files = thing(GOLD, prop("notes", "PYTHON", persistent=True))
    host = restart(files)
    entity = saved(host, notes="good")
    entity.notes, entity.gold = lambda: 0, 7
    assert answer(host, entity.writeToDB) == (False, entity)
    assert "Thing.notes cannot be sent or saved" in errors(host)[0]
    entity = load(restart(files))
    assert (entity.notes, entity.gold) == ("good", 7)


def test_a_unique_index_fails_only_the_save_that_breaks_it(restart):
    host, results = restart(thing(prop("name", "UNICODE", persistent=True, more="<Index>UNIQUE</Index>"))), []
    entities = [create(host, name=name) for name in "abacbd"]
    for entity in entities:
        entity.writeToDB(lambda success, _: results.append(success))
    host.run_for(1)
    assert results == [True, True, False, True, False, True]
    assert [entity.databaseID for entity in entities] == [1, 2, 0, 3, 0, 4]


def test_a_clean_stop_saves_a_thousand_entities_cells_first(restart):
    host = restart(WITH_CELL)
    room = with_cell(host)
    entities = [create(host, hp=number) for number in range(1000)]
    for entity in entities:
        entity.writeToDB()
        entity.createCellEntity(room.cell)
    host.run_for(1)
    for entity in entities:
        entity.gold = entity.databaseID * 2
    later = restart(WITH_CELL)
    assert not errors(host)
    query = "SELECT count(*) FROM tbl_Thing WHERE sm_gold = id * 2 AND sm_hp = id"
    assert sql(later, query)[0] == [[b"1000"]]


def test_a_stop_during_the_first_save_keeps_the_latest_values(restart):
    script = """
        import KBEngine
        def onBaseAppShutDown(state):
            if state == 1:
                entity = KBEngine.createEntityLocally("Thing", {})
                entity.writeToDB()
                entity.gold = 9
            if state == 2:
                KBEngine.executeRawDatabaseCommand("UPDATE tbl_Thing SET sm_gold = sm_gold * 10")
    """
    restart({**thing(GOLD), "scripts/base/kbemain.py": script})
    assert load(restart(thing(GOLD))).gold == 90


def test_entities_are_archived_each_period_unless_they_opt_out(restart):
    body = "    saves = 0\n    def onWriteToDB(self, data): self.saves += 1"
    host = restart(thing(GOLD, body=body), settings={"baseapp/archivePeriod": "100"})
    entities = [*(saved(host, shouldAutoArchive=mode) for mode in (1, 0, base(host).NEXT_ONLY)), create(host)]
    entities[0].gold = 5
    host.run_for(320)
    assert [entity.saves for entity in entities] == [4, 1, 2, 0]
    assert sql(host, "SELECT sm_gold FROM tbl_Thing WHERE id = 1")[0] == [[b"5"]]


def test_auto_load_comes_before_the_ready_callback(restart):
    script = (
        "import KBEngine\n"
        "def onBaseAppReady(first): print('gold', [e.gold for e in KBEngine.entities.values()])\n"
    )
    files = {**thing(GOLD), "scripts/base/kbemain.py": script}
    host = restart(files)
    for gold, flags in enumerate([(True,), (), (True, False)]):
        entity = saved(host, gold=gold)
        for flag in flags:
            entity.writeToDB(None, flag)
    assert "gold [0]" in restart(files).log_text()
    files["scripts/base/kbemain.py"] += "def onAutoLoadEntityCreate(*args): print('asked', args)"
    assert "asked ('Thing', 1)" in (text := restart(files).log_text())
    assert "gold []" in text


@pytest.mark.parametrize(("args", "flag"), [((), b"1"), ((-1,), b"1"), ((False,), b"0")])
def test_a_cells_save_changes_auto_load_only_when_asked(restart, args, flag):
    host = restart(WITH_CELL)
    cell = host.components["cellapp"].entities[with_cell(host).id]
    cell.writeToDB(True)
    cell.hp = 7
    cell.writeToDB(*args)
    host.run_for(1)
    assert sql(host, "SELECT sm_hp, sm_autoLoad FROM tbl_Thing")[0] == [[b"7", flag]]


def test_components_are_saved_unless_they_are_marked_not_to_be(restart):
    parts = (
        "<Components><bag><Type>Pack</Type></bag>"
        "<belt><Type>Pack</Type><Persistent>false</Persistent></belt></Components>"
    )
    files = {
        **thing(more=parts, cell="    pass"),
        "scripts/entity_defs/components/Pack.def": definition(GOLD, HP),
        **{
            f"scripts/{side}/components/Pack.py": entity_class("Pack", base="EntityComponent")
            for side in ("base", "cell")
        },
    }
    host = restart(files)
    entity = with_cell(host, bag={"gold": 1, "hp": 2}, belt={"gold": 3, "hp": 4})
    assert answer(host, entity.writeToDB)[0]
    entity = load(restart(files))
    assert (entity.bag.gold, entity.belt.gold) == (1, 0)
    assert (entity.cellData["bag"], entity.cellData["belt"]) == ({"hp": 2}, {"hp": 0})


def test_a_load_that_a_deletion_overtakes_finds_nothing(restart):
    host = restart(thing(GOLD))
    saved(host).destroy()
    loads = []
    base(host).createEntityFromDBID("Thing", 1, lambda *args: loads.append(args))
    assert answer(host, lambda done: base(host).deleteEntityByDBID("Thing", 1, done)) == (True,)
    assert loads == [(None, 1, 0)]


@pytest.mark.parametrize("seed", range(3))
def test_racing_loads_saves_and_destructions_lose_no_update(restart, seed):
    host, chance = restart(thing(GOLD)), random.Random(seed)
    for _ in range(3):
        saved(host).destroy()

    def spend(entity, dbid, was_active):
        assert sum(each.databaseID == dbid for each in base(host).entities.values()) == 1
        entity.gold += 1
        chance.choice([entity.destroy, entity.writeToDB, lambda: None])()

    for _ in range(300):
        base(host).createEntityFromDBID("Thing", chance.randint(1, 3), spend)
        for _ in range(chance.choice([0, 0, 1, 3])):
            host.step(0)
    later = restart(thing(GOLD))
    assert not errors(host)
    assert sql(later, "SELECT sum(sm_gold) FROM tbl_Thing")[0] == [[b"300"]]
