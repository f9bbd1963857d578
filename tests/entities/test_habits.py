"""What the engine lets real projects get away with, and what it does not."""

import pickle

import pytest
from entity_projects import (
    base,
    create,
    definition,
    entity_class,
    errors,
    fixed_dict,
    load,
    prop,
    saved,
    thing,
)

from engine_host import HostError

CONVERTER = """
    class Purse(dict):
        pass

    class Converter:
        def createObjFromDict(self, values): return Purse(values)
        def getDictFromObj(self, purse): return dict(purse)
        def isSameType(self, value): return isinstance(value, Purse)
"""


def test_a_converters_dict_may_have_spare_keys_and_lack_some(boot):
    types = fixed_dict("PURSE", "<implementedBy>purse.Converter</implementedBy>", gold="INT32", gems="INT32")
    files = thing(prop("purse", "PURSE", persistent=True), types=types)
    host = boot({**files, "scripts/user_type/purse.py": CONVERTER})
    entity = saved(host)
    entity.purse.update(gold=5, cached=object())
    del entity.purse["gems"]
    entity.destroy()
    assert load(host).purse == {"gold": 5, "gems": 0}
    [error] = errors(host)
    assert "getDictFromObj left out gems" in error


def test_a_fixed_dict_of_another_type_is_refused_despite_equal_keys(boot):
    types = fixed_dict("A", n="INT8") + fixed_dict("B", n="INT8") + "<SAME>A</SAME>"
    host = boot(thing(prop("a", "A"), prop("b", "B"), prop("same", "SAME"), types=types))
    entity = create(host, a={"n": 1})
    entity.b = entity.same = entity.a
    assert (entity.b["n"], entity.same["n"]) == (0, 1)
    [error] = errors(host)
    assert "expected B, got A" in error


def test_a_repeated_type_keeps_its_first_meaning(boot):
    host = boot(thing(prop("n", "ID"), types="<ID>INT8</ID>\n<ID>UNICODE</ID>"))
    assert create(host).n == 0
    assert host.log_text().count("types.xml:2: the type ID is already defined") == 1


@pytest.mark.parametrize(("kind", "advice"), [("MAILBOX", "ENTITYCALL"), ("DBID", "types.xml")])
def test_a_project_for_an_older_engine_is_told_so(boot, kind, advice):
    files = thing(prop("n", kind))
    files["scripts/entity_defs/alias.xml"] = files.pop("scripts/entity_defs/types.xml")
    with pytest.raises(HostError, match=f"Thing.def:2: .*older KBEngine's name for {advice}"):
        boot(files)


def test_params_are_merged_into_cell_data(boot):
    host = boot(thing(prop("d", "PY_DICT", "CELL", "{'x': 1}"), prop("hp", "INT8", "CELL"), cell="    pass"))
    given = {"y": 2}
    data = create(host, d=given, hp=3, cellData={"hp": 1, "note": "kept"}).cellData
    assert (data["d"], data["hp"], data["note"], given) == ({"x": 1, "y": 2}, 3, "kept", {"y": 2})


def test_a_scripts_setattr_sees_only_the_scripts_own_attributes(boot):
    body = (
        "    def __setattr__(self, name, value): self.__dict__.setdefault('seen', []).append((self.id, name))"
    )
    host = boot(thing(body=body))
    entity = saved(host, colour="red")
    base(host).reloadScript()
    entity.size = entity.addTimer(1, 0, 0)
    entity.destroy()
    assert (entity.seen, errors(host)) == ([(1, "colour"), (1, "size")], [])


def test_an_entity_call_finds_its_components_and_has_no_other_attribute(boot):
    host = boot(
        {
            **thing(more="<Components><bag><Type>Bag</Type></bag></Components>", cell="    pass"),
            "scripts/entity_defs/components/Bag.def": definition(more="<CellMethods><open/></CellMethods>"),
            "scripts/cell/components/Bag.py": entity_class(
                "Bag", "    def open(self): print('opened')", "EntityComponent"
            ),
        }
    )
    entity = create(host)
    entity.createCellEntityInNewSpace(None)
    assert host.run_until(lambda: entity.cell, 1)
    [bag] = entity.cell.getComponent("Bag", True)
    copy = host.components["baseapp"].call(lambda: pickle.loads(pickle.dumps(bag)))
    for each in (entity.cell.getComponent("Bag"), copy):
        each.open()
    host.run_for(0.1)
    assert (host.log_text().count("opened"), bag.id, entity.cell.getComponent("Box")) == (2, 1, None)
    assert not hasattr(entity.cell, "className")


def test_garbages_are_the_destroyed_entities_that_something_holds(boot):
    host = boot(thing())
    held, live = create(host), create(host)
    held.destroy()
    create(host).destroy()
    assert base(host).entities.garbages.items() == [(1, held)]
    assert base(host).entities.values() == [live]


def test_the_decorator_module_imports_and_names_what_is_missing(boot):
    host = boot({**thing(), "scripts/base/kbemain.py": "import EntityDef as Def"})
    with pytest.raises(NotImplementedError, match=r"EntityDef\.entity"):
        host.components["baseapp"].scripts.import_module("kbemain").Def.entity()


def test_a_spare_copy_of_the_entry_script_is_not_imported(boot):
    host = boot({**thing(), "scripts/base/old_kbemain.py": "1 / 0", "scripts/base/more.py": "print('more')"})
    assert "more" in host.log_text()


def test_a_classic_script_has_python_37s_library_names(boot):
    script = (
        "from collections import Iterable\nfrom time import clock\nprint(isinstance([clock()], Iterable))"
    )
    assert "True" in boot({"scripts/base/kbemain.py": script}).log_text()


def test_a_cell_that_is_asked_for_as_the_stop_begins_comes_and_goes(boot):
    body = (
        "    def onGetCell(self): print('got')\n    def onLoseCell(self): self.createCellEntityInNewSpace(0)"
    )
    script = """
        import KBEngine

        def onBaseAppShutDown(state):
            if state == 0:
                KBEngine.createEntityLocally("Thing", {}).createCellEntityInNewSpace(None)
    """
    host = boot({**thing(body=body, cell="    pass"), "scripts/base/kbemain.py": script})
    host.stop()
    assert host.log_text().count("] got") == 1
    [error] = errors(host)
    assert "the cellapp is shutting down" in error


def test_an_async_shutdown_check_is_refused_and_does_not_hold_up_the_last_saves(boot):
    host = boot({**thing(), "scripts/base/kbemain.py": "async def onReadyForShutDown(): return True"})
    entity = saved(host)
    host.stop()
    assert entity.isDestroyed
    assert errors(host)
    assert all("onReadyForShutDown cannot be `async def`" in error for error in errors(host))


def test_a_built_in_method_may_be_declared_for_remote_calls(boot):
    methods = "<BaseMethods><writeToDB/></BaseMethods><CellMethods><destroy/></CellMethods>"
    cell = "    def onDestroy(self): self.base.writeToDB()"
    host = boot(thing(more=methods, body="    def onGetCell(self): self.cell.destroy()", cell=cell))
    entity = create(host)
    entity.createCellEntityInNewSpace(None)
    assert host.run_until(lambda: entity.databaseID, 10)
    assert (entity.cell, errors(host)) == (None, [])


def test_scripts_have_the_variables_of_the_engines_start_scripts(boot, monkeypatch):
    monkeypatch.delenv("KBE_ROOT", raising=False)
    script = "import os\nroot, folders = os.getenv('KBE_ROOT'), os.getenv('KBE_RES_PATH').split(os.pathsep)"
    host = boot({"scripts/base/kbemain.py": script})
    entry, root = host.components["baseapp"].scripts.import_module("kbemain"), host.project.root
    assert entry.root == str(root.parent)
    assert entry.folders == [str(root), str(root / "res"), str(root / "scripts")]
