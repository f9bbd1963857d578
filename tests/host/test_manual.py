import subprocess
import sys

from docs import example
from hosts import write_project

MAIN = "scripts/base/kbemain.py"
ROCKS = {
    "scripts/entities.xml": "<root><Rock/></root>",
    "scripts/entity_defs/Rock.def": "<root/>",
    "scripts/base/Rock.py": "import KBEngine\nclass Rock(KBEngine.Entity): pass",
}


def test_the_asyncio_page(boot):
    files = {name: example("asyncio.md", f"# {name}") for name in (MAIN, "scripts/base/report.py")}
    host = boot({**files, "res/server/kbengine.xml": example("asyncio.md", "<root>")})
    host.run_for(0.4)
    host.components["baseapp"].scripts.import_module("report").report()
    host.run_for(0.1)
    assert "tasks {'onBaseAppReady': 1}" in host.log_text()
    assert "half a second later" in host.log_text()


def test_the_plugin_page(boot):
    files = {
        name: example("plugins.md", f"# {name}")
        for name in ("res/plugins/census.py", "res/plugins/pricing.py")
    }
    files["res/plugins.xml"] = example("plugins.md", "<!-- res/plugins.xml")
    files["res/plugins/smith.py"] = (
        "from engine_host import hookimpl\n@hookimpl\ndef price_of(item): return 12"
    )
    host = boot({**files, **ROCKS}, plugins={"pricing": {}, "smith": {}})
    for _ in range(3):
        rock = host.components["baseapp"].KBEngine.createEntityLocally("Rock", {})
    host.stop()
    assert f"baseapp is crowded; the latest is Rock {rock.id}" in host.log_text()
    assert "an axe costs 12" in host.log_text()


def test_the_embedding_example(tmp_path):
    program = [sys.executable, "-c", example("plugins.md", "# embed.py"), write_project(tmp_path, ROCKS)]
    output = subprocess.run(program, capture_output=True, text=True, check=True).stdout
    assert "host is up at 50 Hz" in output
    assert output.endswith("stopped\n")
