import asyncio
import contextvars
import pickle
import sys
from unittest import mock

import pytest
from hosts import ASYNCIO_ON, write_project

SCRIPT = """
from __future__ import annotations
import asyncio, builtins, dataclasses, importlib, pickle, threading
import KBEngine
from shared import seen

WHO = {who!r}
seen.append(WHO)
builtins.MARK = WHO

@dataclasses.dataclass
class Item:
    name: str

def late():
    import helper
    from pack.leaf import WHO
    return helper.WHO, WHO, importlib.import_module("other").WHO, MARK

def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    return thread, results

def say():
    print("hello from", WHO)
"""
FOLDERS = {"baseapp": "base", "interfaces": "interface"}


def two_components():
    files = {**ASYNCIO_ON, "scripts/common/shared.py": "seen = []"}
    for name, folder in FOLDERS.items():
        files |= {
            f"scripts/{folder}/kbemain.py": SCRIPT.format(who=name),
            f"scripts/{folder}/pack/leaf.py": "from .root import WHO",
            f"scripts/{folder}/pack/root.py": f"WHO = {name!r}",
            f"scripts/{folder}/helper.py": f"WHO = {name!r}",
            f"scripts/{folder}/other.py": f"WHO = {name!r}",
        }
    return files


@pytest.fixture
def host(boot, either_loop):
    return boot(two_components())


def each(host):
    return [
        (name, host.components[name], host.components[name].scripts.modules["kbemain"]) for name in FOLDERS
    ]


def test_each_component_has_its_own_modules(host):
    for name, component, main in each(host):
        assert (main.WHO, main.seen, main.KBEngine.component) == (name, [name], name)
        assert component.call(main.late) == (name,) * 4
    assert not {"kbemain", "KBEngine", "shared", "pack"} & sys.modules.keys()
    assert not [path for path in sys.path if str(host.project.root) in path]


def test_imports_and_prints_in_a_thread_belong_to_their_component(host):
    (_, base, _), (_, _, main) = each(host)
    thread, results = main.in_thread(lambda: (main.say(), main.late())[1])
    base.call(thread.join)
    assert results == [("interfaces",) * 4]
    assert "[interfaces] hello from interfaces" in host.log_text()


def test_pickle_importlib_and_mock_see_the_entered_component(host):
    import importlib

    for name, component, main in each(host):

        def check(name=name, main=main):
            assert pickle.loads(pickle.dumps(main.Item("axe"))) == main.Item("axe")
            assert name == importlib.import_module("other").WHO
            assert name == importlib.reload(sys.modules["other"]).WHO
            with mock.patch("pack.root.WHO", "patched"):
                return sys.modules["pack.root"].WHO, sys.modules["kbemain"] is main

        assert component.call(check) == ("patched", True)


def test_context_variables_and_loops_are_per_component(host):
    variable = contextvars.ContextVar("variable", default="unset")
    (_, base, _), (_, interfaces, _) = each(host)
    base.call(variable.set, "base")

    async def look():
        running = asyncio.get_running_loop()
        inside = interfaces.call(
            lambda: (asyncio._get_running_loop(), asyncio.get_event_loop(), variable.get())
        )
        return variable.get(), running is asyncio.get_running_loop() is base.loop, inside

    assert host.complete(look(), base) == ("base", True, (None, interfaces.loop, "unset"))
    assert base.call(interfaces.call, base.call, variable.get) == "base"
    assert variable.get() == "unset"


async def test_stepping_from_inside_an_async_test(host):
    outer = asyncio.get_running_loop()
    base = host.components["baseapp"]
    assert base.call(asyncio._get_running_loop) is None
    assert host.complete(asyncio.sleep(5, "slept"), base) == "slept"
    assert asyncio.get_running_loop() is outer
    await asyncio.sleep(0)


def test_a_script_named_like_a_library_never_shadows_it(boot, tmp_path, monkeypatch):
    library = {"utils.py": "WHO = 'library'", "lazy_lib.py": "def who():\n import utils\n return utils.WHO"}
    monkeypatch.syspath_prepend(write_project(tmp_path / "site", library))
    host = boot(
        {
            "scripts/common/utils.py": "WHO = 'project'\nclass Tool: pass",
            "scripts/common/colorsys.py": "WHO = 'project'",
            "scripts/base/json/data.txt": "a bare folder is no module",
            "scripts/base/kbemain.py": """
                import colorsys, json, lazy_lib, pickle, utils
                def onInit(isReload):
                    copy = pickle.loads(pickle.dumps(utils.Tool()))
                    print(utils.WHO, lazy_lib.who(), colorsys.WHO, json.dumps(1), type(copy) is utils.Tool)
                """,
        }
    )
    assert "project library project 1 True" in host.log_text()
    assert sys.modules.pop("utils").WHO == "library"
    del sys.modules["lazy_lib"]


def test_messages_are_copies_and_keep_their_order(host):
    (_, base, _), (_, interfaces, _) = each(host)
    heard, value = [], [1]
    interfaces.handle("note", lambda sender, what: heard.append((sender, what, sys.modules["kbemain"].WHO)))
    for _ in range(2):
        base.send("interfaces", "note", value)
        value.append(2)
    assert heard == []
    host.run_for(0)
    assert heard == [("baseapp", [1], "interfaces"), ("baseapp", [1, 2], "interfaces")]
    with pytest.raises(ValueError, match="unmarshallable"):
        base.send("interfaces", "note", object())


def test_whatever_a_script_writes_reaches_the_log(boot):
    script = """
        import contextlib, io, sys
        def onInit(isReload):
            print("a", "b", sep="-", end="")
            sys.stdout.write("c\\n")
            print("oops", file=sys.stderr)
            with contextlib.redirect_stdout(io.StringIO()) as caught:
                print("private")
            print(repr(caught.getvalue()))
            print("unfinished", end="")
        """
    host = boot({"scripts/base/kbemain.py": script})
    host.stop()
    lines = [line.split(maxsplit=1)[1] for line in host.log_text().splitlines() if "[baseapp]" in line]
    assert lines == [
        "INFO    [baseapp] a-bc",
        "ERROR   [baseapp] oops",
        "INFO    [baseapp] 'private\\n'",
        "INFO    [baseapp] unfinished",
    ]
