"""The engine's names, held against the real modules and the manual."""

import compatibility
import pytest
from entity_projects import create, thing
from services import EVERY_COMPONENT, WITH_ACCOUNT, module

from engine_host.services import missing
from engine_host.services.names import NAMES, Name, in_module


@pytest.fixture
def host(boot):
    return boot(WITH_ACCOUNT, components=EVERY_COMPONENT)


def test_the_manual_is_up_to_date(host):
    page = compatibility.PAGE.read_text(encoding="utf-8")
    assert page == compatibility.regenerate(page, host), "run python tests/support/compatibility.py"
    assert compatibility.differences(page) <= {f"{row.owner}.{row.name}" for row in NAMES}


@pytest.mark.parametrize("component", EVERY_COMPONENT)
def test_a_module_has_the_engines_names_and_no_others(host, component):
    engine = module(host, component)
    assert [name for name in dir(engine) if name[0] != "_" and not in_module(component, name)] == []
    own = [row.name for row in NAMES if row.owner == "KBEngine" and component in row.components]
    assert [name for name in own if not name.endswith("*") and not hasattr(engine, name)] == []


def test_scripts_can_tell_components_apart_by_their_names(host):
    def having(name):
        return " ".join(each for each in EVERY_COMPONENT if hasattr(module(host, each), name))

    assert having("addTimer") == "logger dbmgr interfaces loginapp"
    assert having("addWatcher") == having("entities") == "baseapp cellapp"
    assert having("LOG_ON_ACCEPT") == "baseapp"
    assert having("callback") == "bots"


def test_a_name_that_the_host_lacks_raises_when_it_is_used(boot, monkeypatch):
    lacking = [("KBEngine", "fly", True), ("Entity", "swim", True), ("Entity", "depth", False)]
    monkeypatch.setattr(missing, "NAMES", [Name(*row, ("baseapp",)) for row in lacking])
    host = boot({**thing(), "scripts/base/kbemain.py": "from KBEngine import fly"})
    entity = create(host)
    uses = {
        "KBEngine.fly": module(host).fly,
        "Entity.swim": entity.swim,
        "Entity.depth is": lambda: entity.depth,
        "Entity.depth": lambda: setattr(entity, "depth", 1),
    }
    for name, use in uses.items():
        with pytest.raises(NotImplementedError, match=name):
            use()
