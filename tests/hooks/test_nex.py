import io
import json
import re

import pytest
from entity_projects import definition, entity_class, errors, prop
from hosts import write_project
from services import WITH_ACCOUNT, module

from engine_host import HostError
from engine_host.project.layout import Project
from engine_host.project.plugin_list import read_nex_plugins

ENTRY = """
import KBEngine
print("> NAME imported")
def onInit(isReload): print("> NAME onInit", bool(isReload))
def onComponentReady(isFirstGroup): print("> NAME ready", isFirstGroup)
def onFini(): print("> NAME onFini")
"""
POST = {
    "name": "Mail",
    "prefix": "Mail",
    "description": "邮件",
    "entities": [{"name": "MailOffice", "def": "entity_defs/MailOffice.def", "hasBase": True}],
    "components": {
        "base": {"entry": "plugin_entry", "scriptPaths": ["base/components"]},
        "db": {"entry": "plugin_entry"},
        "client": {"entry": "plugin_entry"},
    },
}
GUILD = {"name": "Guild", "prefix": "Guild", "components": {"base": {"entry": "plugin_entry"}}}


def project(more=(), scripts="", **changes):
    files = {
        "plugins.xml": "<root>\n<plugin> Mail </plugin>\n<Guild/>\n<plugin name='Off'/></root>",
        "entities.xml": "<root><Player/></root>",
        "entity_defs/Player.def": definition(
            prop("last", "Mail_ID"), more="<Components><box><Type>MailBox</Type></box></Components>"
        ),
        "base/Player.py": "print('> entity script')\n" + entity_class("Player"),
        "base/kbemain.py": """
            print("> project imported")
            def onInit(isReload): print("> project onInit")
            def onBaseAppReady(isBootstrap): print("> project ready")
            def onBaseAppShutDown(state): print("> project stop", state)
        """,
        "plugins/Mail/plugin.json": json.dumps({**POST, **changes}, ensure_ascii=False),
        "plugins/Mail/common/postage.py": "PRICE = 3",
        "plugins/Mail/entity_defs/types.xml": "<root><Mail_ID>UINT32</Mail_ID></root>",
        "plugins/Mail/entity_defs/MailOffice.def": definition(prop("sent", "Mail_ID", default=5)),
        "plugins/Mail/entity_defs/components/MailBox.def": definition(prop("size", "Mail_ID", default=20)),
        "plugins/Mail/base/MailOffice.py": "import postage\n" + entity_class("MailOffice"),
        "plugins/Mail/base/components/MailBox.py": "from plugins.Mail.common.postage import PRICE\n"
        + entity_class("MailBox", "    price = PRICE", "EntityComponent"),
        "plugins/Mail/base/plugin_entry.py": ENTRY.replace("NAME", "Mail"),
        "plugins/Mail/db/plugin_entry.py": ENTRY.replace("NAME", "Mail"),
        "plugins/Guild/plugin.json": json.dumps(GUILD),
        "plugins/Guild/base/plugin_entry.py": ENTRY.replace("NAME", "Guild"),
        "plugins/Off/plugin.json": json.dumps({**GUILD, "name": "Off", "enabled": False}),
        "plugins/Unlisted/plugin.json": "not read",
        **dict(more),
    }
    return {scripts + name: text for name, text in files.items() if text is not None}


def trace(text, component="baseapp"):
    return re.findall(rf"\[{component}\] > (.*)", text)


@pytest.mark.parametrize("scripts", ["", "scripts/"])
def test_hooks_run_when_the_engine_calls_them(boot, scripts):
    host = boot(project(scripts=scripts))
    host.run_until(lambda: host.ready)
    host.stop()
    assert ", ".join(trace(host.log_text())) == (
        "project imported, Mail imported, Guild imported, entity script, "
        "project onInit, Mail onInit False, Guild onInit False, "
        "project ready, Mail ready True, Guild ready True, "
        "project stop 0, project stop 1, project stop 2, Guild onFini, Mail onFini"
    )
    expected = ["Mail imported", "Mail onInit False", "Mail ready True", "Mail onFini"]
    assert (trace(host.log_text(), "dbmgr"), errors(host)) == (expected, [])


def test_entities_components_and_types_join_the_project(boot):
    engine = module(boot(project()))
    box = engine.createEntityLocally("Player", {}).box
    assert (box.size, box.price, engine.createEntityLocally("MailOffice", {}).sent) == (20, 3, 5)


def test_they_are_listed_beside_the_hosts_own(boot):
    files = project({"res/plugins.xml": "<root><mine/></root>", "res/plugins/mine.py": ""})
    host = boot({**files, "plugins/Guild/base/plugin_entry.py": "def onFini(): 1 / 0"})
    host.run_until(lambda: host.ready)
    host.stop()
    assert [
        (each["name"], each["origin"], each["hooks"], each["errors"]) for each in host.plugins.describe()
    ] == [
        ("mine", "project", [], 0),
        ("Mail", "nex", ["onComponentReady", "onFini", "onInit"], 0),
        ("Guild", "nex", ["onFini"], 1),
    ]
    assert "plugin Guild failed in onFini" in errors(host)[0]
    assert trace(host.log_text())[-1] == "Mail onFini"


def test_bots_and_cells_get_their_entries(boot):
    entries = {key: {"entry": "plugin_entry"} for key in ("bots", "cell")}
    files = {
        **WITH_ACCOUNT,
        "scripts/plugins.xml": "<root><Guild/></root>",
        "scripts/plugins/Guild/plugin.json": json.dumps({**GUILD, "components": entries}),
        "scripts/plugins/Guild/common/ranks.py": "",
    }
    for key in entries:
        source = "from plugins.Guild.common import ranks" + ENTRY.replace("NAME", key)
        files[f"scripts/plugins/Guild/{key}/plugin_entry.py"] = source
    host = boot(files, settings={"bots/defaultAddBots/totalCount": "0"})
    host.run_until(lambda: host.ready)
    for component, key in ("bots", "bots"), ("cellapp", "cell"):
        assert trace(host.log_text(), component) == [
            f"{key} imported",
            f"{key} onInit False",
            f"{key} ready True",
        ]


def test_a_reload_calls_the_new_on_init(boot):
    host = boot(project())
    host.run_until(lambda: host.ready)
    write_project(
        host.project.root, {"plugins/Guild/base/plugin_entry.py": ENTRY.replace("NAME", "New Guild")}
    )
    module(host).reloadScript()
    host.run_for(0.2)
    assert trace(host.log_text())[-3:] == ["project onInit", "Mail onInit True", "New Guild onInit True"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_manifest_as_windows_editors_save_it(boot, encoding):
    saved = json.dumps(POST, ensure_ascii=False, indent=2).replace("\n", "\r\n").replace("/", "\\\\")
    host = boot(project({"plugins/Mail/plugin.json": saved.encode(encoding)}))
    assert module(host).createEntityLocally("Player", {}).box.size == 20


def office(**changes):
    return {"entities": [{**POST["entities"][0], **changes}]}


def on_base(**fields):
    return {"components": {"base": fields}}


MANIFEST, SCRIPT = "plugins/Mail/plugin.json", "plugins/Mail/base/plugin_entry.py"
REFUSED = [
    (project({"plugins.xml": "<root><plugin/></root>"}), r"plugins.xml:1: a plugin's name"),
    (project({"plugins.xml": "<root><plugin>a-b</plugin></root>"}), r"plugins.xml:1: a Nex plugin's name"),
    (
        project({"plugins.xml": "<root><Mail/>\n<Mail/></root>"}),
        r"plugins.xml:2: plugin Mail is listed twice",
    ),
    (project({MANIFEST: None}), r"plugins.xml:2: plugin Mail: cannot read .*plugin.json"),
    (project({MANIFEST: "{\n,}"}), r"plugin.json:2: plugin Mail: malformed JSON"),
    (project({MANIFEST: "[" * 100_000}), r"plugin.json: plugin Mail"),
    (project({MANIFEST: '{"name": "Mail"}'}), r"missing required field `prefix`"),
    (project(name="Post"), r"name must be that of its folder"),
    (project(prefix=""), r"prefix is letters"),
    (project(enabled="yes"), r"Expected `bool`, got `str` - at `\$.enabled`"),
    (project(**office(hasCell=1)), r"entities\[0\].hasCell"),
    (project(components={"baseapp": {}}), r"plugin.json: .*'baseapp'"),
    (
        project({"plugins/Guild/plugin.json": json.dumps({**GUILD, "prefix": "Mail"})}),
        r"taken by plugin Mail",
    ),
    (project(**office(name="Mailer")), r"entity name 'Mailer' must be the prefix Mail"),
    (
        project({"plugins/Mail/entity_defs/types.xml": "<r>\n<ID>INT8</ID></r>"}),
        r"types.xml:2: .*type name 'ID'",
    ),
    (project(entities=POST["entities"] * 2), r"plugin.json: the entity MailOffice is already listed"),
    (project({"entities.xml": "<r><MailOffice/></r>"}), r"entities.xml:1: the entity MailOffice is already"),
    (project(**office(**{"def": "absent.def"})), r"MailOffice has no definition .*absent.def"),
    (project({"plugins/Mail/base/MailOffice.py": None}), r"MailOffice is declared with a base part"),
    (project(**office(**{"def": "../Guild/x.def"})), r"must be relative"),
    (project(**on_base(scriptPaths=["/base"])), r"must be relative"),
    (project(**on_base(scriptPaths=["C:base"])), r"must be relative"),
    (project(**on_base(entry="..\\entry")), r"must be relative"),
    (project({SCRIPT: None}), r"the base entry .*plugin_entry.py does not exist"),
    (project({SCRIPT: "x = 1\n1 / 0"}), r"plugin_entry.py:2: plugin Mail: cannot import"),
    (project({SCRIPT: "async def onInit(isReload): pass"}), r"(?s)plugin Mail failed.*cannot be `async def`"),
    (
        project({SCRIPT: "def onComponentReady(first): 1 / 0"}),
        r"Mail failed to start, in onComponentReady on",
    ),
    (
        project({"res/plugins.xml": "<root><Mail/></root>", "res/plugins/Mail.py": ""}),
        r"plugins.xml:2: another enabled plugin is named Mail",
    ),
]


@pytest.mark.parametrize(("files", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_what_stops_the_boot(boot, files, message):
    with pytest.raises(HostError, match=message):
        host = boot(files)
        host.run_until(lambda: host.ready, 5)


def test_after_a_failed_on_init_the_loaded_plugins_get_on_fini(boot):
    log = io.StringIO()
    with pytest.raises(HostError, match="plugin Guild failed to start, in onInit on baseapp"):
        boot(project({"plugins/Guild/base/plugin_entry.py": "def onInit(isReload): 1 / 0"}), log_stream=log)
    assert trace(log.getvalue())[-2:] == ["Mail onInit False", "Mail onFini"]


def test_faults_can_be_collected(tmp_path):
    opened, faults = Project.open(write_project(tmp_path, project(prefix="-"))), []
    read_nex_plugins(opened, faults)
    assert ([each.name for each in opened.extensions], len(faults)) == (["Guild"], 1)
