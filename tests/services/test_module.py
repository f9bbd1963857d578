"""Resources, settings, watchers and the process."""

import socket
import struct
import threading
import time

import pytest
from entity_projects import create, errors, thing
from services import module

FILES = {
    **thing(),
    "scripts/interface/kbemain.py": "",
    "res/maps/a.xml": "res",
    "res/maps/deep/b.txt": "森林".encode("gbk"),
    "res/maps/xml": "",
    "scripts/maps/a.xml": "scripts",
    "scripts/data/spawn.xml": "",
}


def test_resources_are_searched_in_the_engines_order(boot):
    host = boot(FILES)
    engine, root = module(host), host.project.root.as_posix()
    assert engine.getResFullPath("maps/a.xml") == f"{root}/res/maps/a.xml"
    assert engine.getResFullPath("scripts\\data\\spawn.xml") == f"{root}/scripts/data/spawn.xml"
    assert engine.matchPath("/data") == f"{root}/scripts/data"
    assert (engine.hasRes("data/spawn.xml"), engine.hasRes("absent")) == (True, False)
    assert (engine.getResFullPath("absent"), engine.matchPath("absent")) == ("", "")
    with pytest.raises(SystemError, match="hasRes takes a path"):
        engine.hasRes(None)


def test_open(boot, tmp_path):
    host = boot(FILES)
    with module(host).open("maps/deep/b.txt", "r", "gbk") as file:
        assert file.read() == "森林"
    with module(host, "interfaces").open(str(tmp_path / "new"), "w") as file:
        file.write("made")
    assert (tmp_path / "new").read_text() == "made"
    assert not errors(host)
    assert module(host, "interfaces").open("maps/a.xml") is None
    with pytest.raises(SystemError, match="absent"):
        module(host).open("absent")
    assert len(errors(host)) == 2


@pytest.mark.parametrize(
    ("extensions", "found"),
    [
        ((), ["a.xml", "deep/b.txt", "xml"]),
        (("*.*",), ["a.xml", "deep/b.txt", "xml"]),
        ((".xml",), ["a.xml"]),
        (("xml|txt",), ["a.xml", "deep/b.txt"]),
        ((["txt", "png"],), ["deep/b.txt"]),
    ],
)
def test_listing(boot, extensions, found):
    host = boot(FILES)
    folder = host.project.res.as_posix()
    assert module(host).listPathRes("maps/", *extensions) == tuple(f"{folder}/maps/{name}" for name in found)


def test_listing_what_is_no_folder_logs(boot):
    host = boot(FILES)
    assert module(host).listPathRes("absent") == ()
    assert "no resource folder 'absent'" in errors(host)[0]


CONFIG = """<root><customCfg>
<param name="players" type="int">1</param>
<param name="players" type="int" desc="人数">  100\t</param>
<param name="rate" type="float">1.5</param>
<param name="open" type="bool">Yes</param>
<param name="motd">你好</param>
<param name="empty"/>
<param name="drops" type="dict">{"gold": [1, 2]}</param>
<param name="ids" type="list">[1, 2]</param>
<param name="code" type="list">[print("secret")]</param>
<param name="kind" type="dict">[]</param>
<param name="odd" type="set">{1}</param>
</customCfg></root>"""


def test_custom_settings(boot):
    host = boot({**FILES, "res/server/kbengine.xml": CONFIG})
    get = module(host, "interfaces").getCustomCfg
    get("ids").clear()
    values = [get(key, "unused") for key in ("players", "rate", "open", "motd", "empty", "drops", "ids")]
    assert values == [100, 1.5, True, "你好", "", {"gold": [1, 2]}, [1, 2]]
    assert (get("absent"), get("absent", 7), errors(host)) == (None, 7, [])
    assert [get(key, 7) for key in ("code", "kind", "odd")] == [None] * 3
    assert [line.rpartition("kbengine.xml:")[2] for line in errors(host)] == ["10", "11", "12"]
    assert "secret" not in host.log_text()


def test_watchers(boot):
    host = boot(FILES)
    engine, reads = module(host), []
    engine.addWatcher("world/count", "UINT8", lambda: reads.append(1) or 254 + len(reads))
    engine.addWatcher("name", "STRING", lambda: "north")
    engine.addWatcher("load", "FLOAT", lambda: 0.1)
    assert len(reads) == 1
    assert [engine.getWatcher("root/scripts/world/count") for _ in range(2)] == [0, 1]
    assert engine.getWatcher("root/scripts/name") == "north"
    assert engine.getWatcher("root/scripts/load") == struct.unpack("f", struct.pack("f", 0.1))[0]
    assert engine.getWatcherDir("root/scripts") == ("load", "name", "world")
    assert (engine.delWatcher("name"), engine.delWatcher("name"), errors(host)) == (True, False, [])
    with pytest.raises(SystemError, match="no watcher 'root/scripts/name'"):
        engine.getWatcher("root/scripts/name")


def test_faulty_watchers_are_named(boot):
    host = boot(FILES)
    engine = module(host)
    with pytest.raises(SystemError, match="addWatcher"):
        engine.addWatcher("broken", "UINT8", lambda: 1 / 0)
    engine.addWatcher("vector", "VECTOR3", int)
    engine.addWatcher("twice", "INT8", int)
    engine.addWatcher("twice", "INT8", str)
    assert engine.getWatcher("root/scripts/twice") == 0
    assert engine.getWatcherDir("root/scripts") == ("twice",)
    for text in ("ZeroDivisionError", "cannot be of type VECTOR3", "twice exists", "gave a str, not a INT8"):
        assert text in host.log_text()


def test_uuids_differ_across_components_and_past_the_engines_count(boot):
    host = boot(FILES)
    makers = module(host).genUUID64, module(host, "interfaces").genUUID64
    began = int(time.time())
    numbers = [make() for make in makers for _ in range(35_000)]
    assert numbers == sorted(set(numbers))
    assert began <= numbers[0] >> 32 <= time.time() + 1


def test_the_process(boot):
    host = boot(FILES)
    engine = module(host)
    assert socket.inet_ntoa(struct.pack("<I", engine.address()[0])) == "127.0.0.1"
    assert engine.getAppFlags() == engine.APP_FLAGS_NONE
    engine.setAppFlags(engine.APP_FLAGS_NOT_PARTCIPATING_LOAD_BALANCING)
    assert engine.getAppFlags() == 1
    host.run_for(0.125)
    assert engine.quantumPassedPercent() == 25
    create(host)
    engine.debugTracing()
    assert "live entities: Thing 1" in host.log_text()
    with pytest.raises(AssertionError, match="kbassert"):
        engine.kbassert()


def test_another_thread_is_refused(boot):
    engine, caught = module(boot(FILES)), []

    def work():
        with pytest.raises(RuntimeError, match=r"KBEngine\.hasRes was used from the thread") as error:
            engine.hasRes("maps")
        caught.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert caught
