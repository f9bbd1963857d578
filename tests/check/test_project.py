"""Callbacks, definitions, settings and plugin lists."""

import json

import pytest

from engine_host import HostError
from engine_host.project.callbacks import CALLBACKS, ENTRY
from engine_host.project.layout import FOLDERS

SETTINGS = "res/server/kbengine.xml"


@pytest.mark.parametrize("asyncio_on", [True, False])
def test_every_callback_in_the_table_as_async_def(verify, asyncio_on):
    files = {"scripts/entities.xml": "<root><Account/></root>", "scripts/entity_defs/Account.def": "<root/>"}
    files |= {} if asyncio_on else {SETTINGS: "<root/>"}
    for row in CALLBACKS:
        code = "async-callback" if not row.may_be_async else "" if asyncio_on else "asyncio-off"
        mark = f"# finds: {code}" if code else ""
        folder = f"scripts/{FOLDERS[row.component]}"
        if row.owner == ENTRY:
            name, head, parameters = f"{folder}/kbemain.py", "", row.parameters
        else:
            name, parameters = f"{folder}/Some{row.owner}.py", ("self", *row.parameters)
            head = f"import KBEngine\nclass Thing(KBEngine.{row.owner}):\n"
        line = f"{' ' if head else ''}async def {row.name}({', '.join(parameters)}): ... {mark}\n"
        files[name] = files.get(name, head) + line
    assert verify(files)


def test_callbacks_are_found_however_they_arrive(verify):
    verify(
        {
            SETTINGS: "<root><baseapp><entryScriptFile>start</entryScriptFile></baseapp></root>",
            "scripts/entity_defs/Avatar.def": "<root><BaseMethods><buy/></BaseMethods></root>",
            "scripts/base/kbemain.py": "async def onReadyForLogin(first): ...",
            "scripts/base/start.py": """
                import asyncio
                from shared import ready as onReadyForLogin
                async def boot(): ...
                def onBaseAppReady(first):  # finds: asyncio-off
                    return boot()
                def onInit():  # finds: callback-signature
                    global task
                    task = asyncio.create_task(boot())  # finds: no-running-loop
                def onBaseAppShutDown(*state): ...
            """,
            "scripts/common/shared.py": """
                async def ready(first): ...  # finds: async-callback
                class Archiving:
                    async def onPreArchive(self): ...  # finds: async-callback
                class Unrelated:
                    async def onPreArchive(self): ...
            """,
            "scripts/base/Avatar.py": """
                from KBEngine import *
                from shared import Archiving
                class Avatar(Entity, Archiving):
                    async def __init__(self): ...  # finds: async-callback
                    async def buy(self): ...  # finds: asyncio-off
                    async def helper(self): ...
                    async def onLogOnAttempt(self): ...
                    def onTimer(self, timer): ...  # finds: callback-signature
                    def onWriteToDB(self, data, extra=1): ...
            """,
        }
    )


METHODS = """
    <root><BaseMethods>
        <buy><Exposed/><Arg>INT8</Arg></buy> {mark}
    </BaseMethods></root>
"""
MISMATCH = "# finds: script-mismatch"
ENTITY = "import KBEngine\nclass Avatar(KBEngine.Entity):\n"


@pytest.mark.parametrize(
    ("script", "in_definition"),
    [
        (ENTITY + " def buy(self, item): ...", False),
        (ENTITY + " def buy(self, caller, item, *rest): ...", False),
        (ENTITY + f" def buy(self): ... {MISMATCH}", False),
        (ENTITY + f" def buy(self, a, b, c=1): ... {MISMATCH}", False),
        (ENTITY + " def sell(self, item): ...", True),
        (ENTITY + " pass\nAvatar.buy = lambda self, item: 1", False),
        (ENTITY + " pass\nsetattr(Avatar, 'buy', lambda self, item: 1)", False),
        (f"class Avatar: {MISMATCH}\n def buy(self, item): ...", False),
        (f"import KBEngine {MISMATCH}\nclass avatar(KBEngine.Entity): ...", False),
        (
            "import KBEngine as K\nclass A:\n def buy(self): ...\nclass B(A): ...\nclass C(A):\n"
            " def buy(self, item): ...\nclass Avatar(K.Entity, B, C): ...",
            False,
        ),
    ],
)
def test_a_mismatch_is_reported_exactly_when_the_boot_refuses_it(
    verify, boot, tmp_path, script, in_definition
):
    mark = "<!-- finds: script-mismatch -->" if in_definition else ""
    messages = verify(
        {"scripts/entity_defs/Avatar.def": METHODS.format(mark=mark), "scripts/base/Avatar.py": script}
    )
    if messages:
        with pytest.raises(HostError):
            boot(tmp_path / "0")
    else:
        boot(tmp_path / "0")


def test_every_fault_of_the_definitions_is_listed(verify):
    messages = verify(
        {
            "scripts/entities.xml": """
                <root>
                    <Avatar/>
                    <Ghost/> <!-- finds: bad-definition -->
                    <Door hasCell="true"/> <!-- finds: bad-definition -->
                </root>
            """,
            "scripts/entity_defs/Door.def": "<root/>",
            "scripts/entity_defs/Avatar.def": """
                <root><Properties>
                    <hp><Type>UNIT32</Type><Flags>BASE</Flags></hp> <!-- finds: unknown-type -->
                    <mp><Type>INT32</Type><Flags>BAES</Flags></mp> <!-- finds: bad-definition -->
                    <xp><Type>BOOL</Type><Flags>BASE</Flags></xp> <!-- engine-host: ignore -->
                </Properties></root>
            """,
            "scripts/entity_defs/types.xml": """
                <root>
                    <A>FIXED_DICT<implementedBy>bags.inst</implementedBy> <!-- finds: script-mismatch -->
                        <Properties><n><Type>INT8</Type></n></Properties></A>
                    <B>FIXED_DICT<implementedBy>nowhere.inst</implementedBy> <!-- finds: script-mismatch -->
                        <Properties><n><Type>INT8</Type></n></Properties></B>
                </root>
            """,
            "scripts/user_type/bags.py": """
                class Converter:
                    def createObjFromDict(self, values): ...
                    def getDictFromObj(self, bag): ...
                inst = Converter()
            """,
        }
    )
    assert "the nearest is UINT32" in messages[2] and "it has no isSameType" in messages[4]


def test_settings(verify):
    messages = verify(
        {
            SETTINGS: """
                <root>
                    <asyncioRepeatOfset>0.01</asyncioRepeatOfset> <!-- finds: misspelt-setting -->
                    <gameupdatehertz>30</gameupdatehertz> <!-- finds: misspelt-setting -->
                    <archivePeriod>30</archivePeriod> <!-- finds: misspelt-setting -->
                    <baseapp>
                        <asyncioRepeatOffset>0.01</asyncioRepeatOffset> <!-- finds: misspelt-setting -->
                        <backupPeriode>1</backupPeriode> <!-- finds: misspelt-setting -->
                        <backupPeriod>1</backupPeriod> <externalAddress>a</externalAddress>
                        <entryScriptFile>nowhere</entryScriptFile> <!-- finds: bad-setting -->
                    </baseapp>
                    <stallBudget>soon</stallBudget> <!-- finds: bad-setting -->
                    <callback_timeout>0,5</callback_timeout> <!-- finds: bad-setting -->
                    <dbmgr><databaseInterfaces><mine><host>a</host></mine></databaseInterfaces></dbmgr>
                    <customCfg><param name="a">1</param></customCfg>
                    <ourStudio><timeout>1</timeout></ourStudio>
                </root>
            """
        }
    )
    assert [message.rpartition(" ")[2] for message in messages[:5]] == [
        "asyncioRepeatOffset",
        "gameUpdateHertz",
        "baseapp/archivePeriod",
        "asyncioRepeatOffset",
        "baseapp/backupPeriod",
    ]


def test_logins_need_an_account_type(verify):
    entities = "<root><Avatar/></root> <!-- finds: bad-setting -->"
    [message] = verify({"scripts/login/kbemain.py": "", "scripts/entities.xml": entities})
    assert message.endswith("names Account, which is not in entities.xml")


def test_a_spare_copy_of_the_entry_script_need_not_compile(verify):
    verify({"scripts/base/old_kbemain.py": "def (", "scripts/base/more.py": "def (  # finds: bad-script"})


def test_malformed_settings(verify):
    verify({SETTINGS: "<root>\n<a></b> <!-- finds: bad-setting -->\n</root>"})


def test_plugins(verify):
    messages = verify(
        {
            "res/plugins.xml": """
                <root>
                    <plugin>http_control</plugin>
                    <plugin>captrue</plugin> <!-- finds: bad-plugin -->
                    <plugin>egg</plugin>
                    <plugin>broken</plugin>
                </root>
            """,
            "res/plugins/broken.py": "def f(:  # finds: bad-script",
            "res/plugins/hen/__init__.py": "requires = ['egg']  # finds: bad-plugin",
            "res/plugins/egg.py": """
                from engine_host import hookimpl, hookspec
                requires = [
                    "hen",
                    "nest",  # finds: bad-plugin
                ]
                @hookspec
                def hatch(chick): ...
                class Egg:
                    @hookimpl
                    def hatch(self, chick): ...
                    @hookimpl(tryfirst=True)
                    async def capture_samples(self, session, extra=1): ...
                    @hookimpl
                    def http_routes(self, host): ...
                    @hookimpl
                    def component_redy(self, component): ...  # finds: bad-plugin
                    @hookimpl
                    def host_tick(self, ticks): ...  # finds: bad-plugin
                    @hookimpl(optionalhook=True)
                    def from_elsewhere(self): ...
            """,
        }
    )
    text = "\n".join(messages)
    assert "the nearest is component_ready" in text and "egg requires hen requires egg" in text


def test_a_plugin_listed_twice(verify):
    verify({"res/plugins.xml": "<root><capture/>\n<capture/> <!-- finds: bad-plugin -->\n</root>"})


def test_nex_plugins(verify):
    manifest = {"name": "Mail", "prefix": "Mail", "components": {"base": {"entry": "plugin_entry"}}}
    verify(
        {
            "scripts/plugins.xml": """
                <root>
                    <plugin>Mail</plugin>
                    <plugin>Absent</plugin> <!-- finds: bad-plugin -->
                </root>
            """,
            "scripts/plugins/Mail/plugin.json": json.dumps(manifest),
            "scripts/plugins/Mail/base/plugin_entry.py": """
                import mail_box
                async def onInit(isReload): ...  # finds: async-callback
            """,
            "scripts/plugins/Mail/common/mail_box.py": "return  # finds: bad-script",
        }
    )
