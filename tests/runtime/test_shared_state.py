"""Scripts that use what the whole interpreter shares: `sys.path`, `logging`, builtins, the current loop."""

import logging
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hosts import write_project

MAIN = "scripts/base/kbemain.py"


def main_of(host, name="baseapp"):
    return host.components[name].scripts.modules["kbemain"]


def test_a_folder_that_a_script_adds_to_the_path_is_its_components_own(boot, tmp_path):
    main = """
        import os, sys
        for folder in ("lib", "../tables"):
            sys.path.append(os.path.join(os.path.dirname(__file__), folder))
        import local, table
        def late():
            import later
            return later.KBEngine
        """
    files = {"scripts/tables/table.py": "import KBEngine", "scripts/tables/later.py": "import KBEngine"}
    for folder in ("base", "interface"):
        files |= {f"scripts/{folder}/kbemain.py": main, f"scripts/{folder}/lib/local.py": f"WHO = {folder!r}"}
    project, path = write_project(tmp_path / "game", files), list(sys.path)
    for host in (boot(project), boot(project)):
        for name, folder in (("baseapp", "base"), ("interfaces", "interface")):
            script = main_of(host, name)
            assert script.table.KBEngine is script.late() is host.components[name].KBEngine
            assert folder == script.local.WHO
    assert sys.path == path
    assert "table" not in sys.modules


def test_a_module_stays_known_while_a_thread_imports_it(boot):
    slow = """
        from __future__ import annotations
        import dataclasses, kbemain
        kbemain.pause()
        @dataclasses.dataclass
        class Item:
            name: str
        """
    host = boot({MAIN: "", "scripts/common/slow.py": slow})
    base, meeting = host.components["baseapp"], threading.Barrier(2, timeout=30)
    main_of(host).pause = lambda: (meeting.wait(), meeting.wait())
    thread = threading.Thread(target=base.scripts.import_module, args=["slow"])
    thread.start()
    meeting.wait()
    base.call(int)
    meeting.wait()
    thread.join()
    assert base.scripts.modules["slow"].Item("axe").name == "axe"
    assert "slow" not in sys.modules


def test_with_asyncio_off_a_script_keeps_the_loop_that_it_made(boot):
    main = """
        import asyncio
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        """
    host = boot({MAIN: main, "scripts/interface/kbemain.py": main})
    for name in ("baseapp", "interfaces"):
        script = main_of(host, name)
        assert host.components[name].call(script.asyncio.get_event_loop) is script.loop
    host.stop()
    assert script.loop.is_closed()


def test_a_log_handler_ends_with_its_host(boot):
    main = """
        import logging, sys
        log = logging.getLogger("shared_state_game")
        if not log.handlers:
            log.addHandler(logging.StreamHandler(sys.stdout))
        log.warning("through logging")
        """
    for _ in range(2):
        host = boot({MAIN: main})
        host.stop()
        assert "[baseapp] through logging" in host.log_text()
    assert not logging.getLogger("shared_state_game").handlers


def test_a_patched_open_reaches_scripts(boot):
    script = main_of(
        boot({MAIN: "def read(name):\n    with open(name) as file:\n        return file.read()"})
    )
    with mock.patch("builtins.open", mock.mock_open(read_data="mocked")):
        assert script.read("missing.txt") == "mocked"
    assert script.read(script.__file__).startswith("def read")


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_thread_pickles_its_own_components_classes(boot, protocol):
    main = """
        import collections, enum, pickle
        Colour = enum.Enum("Colour", "RED")
        class Item: pass
        def things():
            return [Item, things, Colour.RED, collections.OrderedDict(a=1), len, type(None)]
        """
    host = boot({MAIN: main, "scripts/interface/kbemain.py": main})
    script, base = main_of(host), host.components["baseapp"]

    def in_thread(function, *args):
        with ThreadPoolExecutor() as pool:
            return host.components["interfaces"].call(lambda: pool.submit(function, *args).result())

    made_in_thread = in_thread(script.pickle.dumps, script.things(), protocol)
    made_entered = base.call(script.pickle.dumps, script.things(), protocol)
    assert base.call(pickle.loads, made_in_thread) == script.things()
    assert in_thread(script.pickle.loads, made_entered) == script.things()
    assert type(in_thread(script.pickle.loads, in_thread(script.pickle.dumps, script.Item()))) is script.Item
    with pytest.raises(pickle.PicklingError):
        in_thread(script.pickle.dumps, main_of(host, "interfaces").Item)


def test_a_module_may_put_an_object_in_its_own_place(boot):
    const = "import sys\nclass Constants:\n    SPEED = 7\nsys.modules[__name__] = Constants()"
    host = boot({MAIN: "import const\nfrom const import SPEED", "scripts/base/const.py": const})
    assert main_of(host).const.SPEED == main_of(host).SPEED == 7
    assert "const" not in sys.modules
