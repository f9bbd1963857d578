import pytest
from entity_projects import answer, base, create, errors, fixed_dict, prop, thing
from hosts import write_project

THING = """
    import KBEngine
    from prices import PRICE
    from Named import Named

    class Thing(KBEngine.Entity, Named):
        def onTimer(self, *args):
            self.gold += PRICE
        def held(self):
            return super().name()
"""
PURSE = """
    class Purse:
        def __init__(self, gold): self.gold = gold
    class Converter:
        def createObjFromDict(self, values): return Purse(values["gold"])
        def getDictFromObj(self, purse): return {"gold": purse.gold}
        def isSameType(self, value): return isinstance(value, Purse)
"""
FILES = {
    **thing(
        prop("gold", "INT32"),
        prop("purse", "PURSE", persistent=True),
        types=fixed_dict("PURSE", "<implementedBy>purse.Converter</implementedBy>", gold="INT32"),
    ),
    "scripts/base/Thing.py": THING,
    "scripts/base/interfaces/Named.py": "class Named:\n    def name(self): return 'old'",
    "scripts/common/prices.py": "PRICE = 1",
    "scripts/user_type/purse.py": PURSE,
    "scripts/base/kbemain.py": "inits = []\ndef onInit(isReload): inits.append(isReload)",
}


def inits(host):
    return host.components["baseapp"].scripts.modules["kbemain"].inits


def test_live_entities_keep_their_state_and_timers_under_the_new_code(boot):
    host = boot(FILES)
    entity = create(host, note="mine", purse={"gold": 4})
    entity.addTimer(1, 1, 0)
    held = entity.held
    host.run_for(1)
    changes = {
        "scripts/common/prices.py": "PRICE = 10",
        "scripts/base/interfaces/Named.py": "class Named:\n    def name(self): return 'new'",
        "scripts/user_type/purse.py": PURSE + "\n",
    }
    write_project(host.project.root, changes)
    base(host).reloadScript()
    host.run_for(1)
    assert (entity.gold, entity.note, entity.name(), held(), inits(host)) == (
        11,
        "mine",
        "new",
        "new",
        [0, 1],
    )
    assert type(entity) is type(create(host))
    assert answer(host, entity.writeToDB) == (True, entity)
    assert not errors(host)
    entity.gold = "still checked"
    assert entity.gold == 11


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("def (", "Thing.py:1: cannot import Thing: SyntaxError"),
        ("PRICE = 7\n1 / 0", "Thing.py:2: cannot import Thing"),
        ("class Thing: pass", "derived from KBEngine.Entity"),
    ],
)
def test_a_failed_reload_leaves_all_the_old_code_running(boot, broken, cause):
    host = boot(FILES, reload=True)
    entity = create(host)
    write_project(
        host.project.root, {"scripts/common/prices.py": "PRICE = 10", "scripts/base/Thing.py": broken}
    )
    host.run_for(5)
    entity.onTimer()
    assert (entity.gold, inits(host)) == (1, [0])
    assert host.components["baseapp"].scripts.modules["prices"].PRICE == 1
    [error] = errors(host)
    assert cause in error
    write_project(host.project.root, {"scripts/base/Thing.py": THING})
    host.run_for(1)
    entity.onTimer()
    assert (entity.gold, inits(host)) == (11, [0, 1])


def test_watching_reloads_only_the_components_that_use_the_file(boot):
    script = "import prices\ndef onInit(isReload): print('price', prices.PRICE)"
    host = boot({**FILES, "scripts/interface/kbemain.py": script, "scripts/cell/kbemain.py": ""}, reload=True)
    host.run_for(2)
    assert "reloaded " not in host.log_text().replace("scripts are reloaded", "")
    write_project(host.project.root, {"scripts/common/prices.py": "PRICE = 2"})
    host.run_for(1)
    assert "[baseapp] reloaded prices, Thing" in host.log_text()
    assert "[interfaces] price 2" in host.log_text()
    assert "[cellapp] reloaded" not in host.log_text()


def test_a_changed_definition_asks_for_a_restart(boot):
    host = boot(FILES, reload=True)
    write_project(host.project.root, {"scripts/entity_defs/Thing.def": "<root/>"})
    host.run_for(5)
    assert host.log_text().count("Thing.def has changed, but definitions are read only at boot") == 1
    assert create(host).gold == 0


def test_the_reload_option(cli, tmp_path):
    script = "def onInit(isReload): print('version {}', isReload)".format
    project = write_project(tmp_path / "project", {"scripts/base/kbemain.py": script(1)})
    command = cli("run", project, "--reload", "--data", tmp_path / "data")
    command.wait_for("ready for login")
    write_project(project, {"scripts/base/kbemain.py": script(2)})
    assert command.wait_for("version 2").endswith("version 2 1")
