import itertools

import pytest
from hosts import write_project
from served import TOKEN, Served

BARE_PROJECT = {"res/server/kbengine.xml": "<root/>", "scripts/base/kbemain.py": ""}
WORLD = {
    "scripts/entities.xml": "<root><Account hasClient='true'/><Monster/></root>",
    "scripts/entity_defs/Account.def": "<root/>",
    "scripts/entity_defs/Monster.def": "<root/>",
    "scripts/base/Account.py": "import KBEngine\nclass Account(KBEngine.Proxy):\n    pass",
    "scripts/base/Monster.py": "import KBEngine\nclass Monster(KBEngine.Entity): pass",
    "scripts/base/kbemain.py": """
import KBEngine

def onBaseAppReady(isBootstrap):
    account = KBEngine.createEntityLocally("Account", {})
    account.__ACCOUNT_PASSWORD__ = account.pin = "5ebe2294ecd0e0f0"
    for _ in range(25):
        KBEngine.createEntityLocally("Monster", {})
    print("populated")
""",
}


@pytest.fixture
def world():
    return dict(WORLD)


@pytest.fixture
def launch(cli, tmp_path, monkeypatch):
    """Runs a project with `http_control` enabled; keywords are the plugin's settings."""
    monkeypatch.setenv("ENGINE_HOST_TOKEN", TOKEN)
    numbers = itertools.count()

    def launch(files=None, *arguments, plugins=(), **settings):
        keys = "".join(f"\n<{key}>{value}</{key}>" for key, value in settings.items())
        others = "".join(f"<plugin>{name}</plugin>" for name in plugins)
        enabled = {"res/plugins.xml": f'<root><plugin name="http_control">{keys}</plugin>{others}</root>'}
        project = write_project(tmp_path / f"game{next(numbers)}", BARE_PROJECT | enabled | (files or {}))
        return cli("run", str(project), "--data", str(tmp_path / "data"), *arguments)

    return launch


@pytest.fixture
def serve(launch, tmp_path):
    return lambda *arguments, **settings: Served(launch(*arguments, **settings), tmp_path / "data")
