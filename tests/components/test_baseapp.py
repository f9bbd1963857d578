import pytest
from docs import example
from entity_projects import base, create, errors, thing

from engine_host import HostError

ENTRY = "scripts/base/kbemain.py"


def test_a_project_needs_only_the_files_that_it_uses(boot):
    for files in (thing(), {ENTRY: ""}):
        host = boot(files)
        assert host.run_until(lambda host=host: host.ready, 1)
        assert not errors(host)


def test_the_entry_script_can_be_renamed(boot):
    config = {
        "res/server/kbengine.xml": "<r><baseapp>\n<entryScriptFile>main</entryScriptFile></baseapp></r>"
    }
    assert "from main" in boot({**config, "scripts/base/main.py": "print('from main')"}).log_text()
    with pytest.raises(HostError, match=r"kbengine.xml:2: baseapp/entryScriptFile names main"):
        boot({**config, ENTRY: ""})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {ENTRY: "x = 1\nimport absent"},
            r"(?s)kbemain.py:2: cannot import kbemain.*No module named 'absent'",
        ),
        ({ENTRY: "import tool", "scripts/common/tool.py": "x = 1\ndef ("}, r"tool.py:2: .*SyntaxError"),
        ({ENTRY: "raise SystemExit(0)"}, r"kbemain.py:1: cannot import"),
        ({ENTRY: "", "scripts/base/deep/unused.py": "1 / 0"}, r"(?s)unused.py:1: .*ZeroDivisionError"),
    ],
)
def test_an_import_error_stops_the_boot_at_its_line(boot, files, message):
    with pytest.raises(HostError, match=message):
        boot(files)


def test_print_is_filed_under_the_level_last_set(boot):
    script = """
        import KBEngine
        for name in ("DBG", "WAR", "ERR", "NORMAL"):
            KBEngine.scriptLogType(getattr(KBEngine, "LOG_TYPE_" + name))
            print("said", name)
    """
    lines = [line.split() for line in boot({ENTRY: script}).log_text().splitlines() if "said" in line]
    assert [words[1] for words in lines] == ["DEBUG", "WARNING", "ERROR", "INFO"]


def test_login_waits_for_the_script(boot):
    host = boot({ENTRY: "import KBEngine\ndef onReadyForLogin(first): return KBEngine.time() / 50"})
    host.run_for(4.8)
    assert not host.ready
    host.run_for(0.5)
    assert host.ready


def test_an_async_answer_is_refused_by_name(boot):
    host = boot({ENTRY: "async def onReadyForLogin(first): return True"})
    host.run_for(1)
    assert not host.ready
    assert "onReadyForLogin cannot be `async def`" in errors(host)[0]


def test_nothing_is_destroyed_while_the_script_refuses_to_stop(boot):
    script = """
        import KBEngine
        states = []
        def onBaseAppShutDown(state): states.append((state, len(KBEngine.entities)))
        def onReadyForShutDown(): return KBEngine.time() > 100 or 1
    """
    host = boot({**thing(), ENTRY: script})
    states = host.components["baseapp"].scripts.modules["kbemain"].states
    entities = [create(host) for _ in range(250)]
    host.request_stop()
    host.run_for(9)
    assert states == [(0, 250)]
    host.stop()
    assert states == [(0, 250), (1, 250), (2, 0)]
    assert all(entity.isDestroyed for entity in entities)


def test_a_cell_cannot_be_made_without_a_cellapp(boot):
    body = "    def onCreateCellFailure(self): self.failed = True"
    host = boot(thing(body=body, cell="    pass"), components=["baseapp"])
    entity = create(host)
    entity.createCellEntityInNewSpace(None)
    entity.destroy()
    assert not entity.isDestroyed
    host.run_for(0.1)
    assert entity.failed
    assert entity.isDestroyed
    assert "no cellapp is running" in errors(host)[0]


def test_only_components_without_entities_have_module_timers(boot):
    host = boot({ENTRY: "", "scripts/interface/kbemain.py": ""})
    engine, fired = host.components["interfaces"].KBEngine, []
    assert not hasattr(base(host), "addTimer")
    assert engine.addTimer(1, 0, "not callable") is None
    assert engine.addTimer(1, 1, fired.append) == 1
    host.run_for(2.5)
    assert (engine.delTimer(1), engine.delTimer(1), fired) == (1, -1, [1, 1])


def test_an_unknown_component_is_refused(boot):
    with pytest.raises(HostError, match="unknown component 'base'; choose from"):
        boot({ENTRY: ""}, components=["base"])


def test_the_manuals_project(boot):
    files = {
        **{
            name: example("projects.md", f"<!-- {name}")
            for name in ("scripts/entities.xml", "scripts/entity_defs/Shop.def")
        },
        **{name: example("projects.md", f"# {name}") for name in ("scripts/base/Shop.py", ENTRY)},
    }
    host = boot(files)
    host.run_for(150)
    assert base(host).globalData["shop"].stock == 5
