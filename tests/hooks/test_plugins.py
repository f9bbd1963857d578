import io
import sys
import textwrap

import pytest
from hosts import write_project

from engine_host import HostError

HEAD = "import asyncio, sys, time\nfrom engine_host import hookimpl, hookspec\n"


def project(listing=None, **plugins):
    listing = listing or "".join(f"<plugin>{name}</plugin>\n" for name in plugins)
    files = {f"res/plugins/{name}.py": HEAD + textwrap.dedent(code) for name, code in plugins.items()}
    return {**files, "res/plugins.xml": f"<root>\n{listing}</root>", "scripts/base/kbemain.py": ""}


def said(host):
    return [line.partition("said ")[2] for line in host.log_text().splitlines() if "] said " in line]


LIFE = """
    @hookimpl
    async def plugin_start(settings):
        await asyncio.sleep(0.1)
        print("said", __name__, "start", dict(settings))
    @hookimpl
    def component_ready(component):
        if component.name == "baseapp":
            name = component.call(lambda: sys.modules["KBEngine"].component)
            print("said", __name__, "ready", name)
    @hookimpl
    async def plugin_stop():
        print("said", __name__, "stop")
    """


def test_plugins_start_in_order_and_stop_in_reverse(boot, either_loop):
    listing = '<plugin> one </plugin><plugin name="two"><minFps> 50 </minFps></plugin>'
    host = boot(project(listing, one=LIFE, two=LIFE))
    host.run_for(1)
    host.stop()
    assert said(host) == [
        "one start {}",
        "two start {'minFps': '50'}",
        "two ready baseapp",
        "one ready baseapp",
        "two stop",
        "one stop",
    ]


def test_own_hooks_follow_pluggys_order_first_result_and_wrappers(boot):
    specs = """
        @hookspec
        def votes(topic): ...
        @hookspec(firstresult=True)
        def verdict(): ...
        """
    voter = """
        @hookimpl({options})
        {kind}def votes(topic):
            return __name__ + topic
        @hookimpl({options})
        {kind}def verdict():
            return {verdict}
        """
    wrapper = """
        @hookimpl(wrapper=True)
        def votes():
            return [*(yield), "wrapped"]
        """
    plugins = {
        "specs": specs,
        "a": voter.format(options="tryfirst=True", kind="async ", verdict=None),
        "b": voter.format(options="", kind="", verdict=2),
        "w": wrapper,
        "c": voter.format(options="", kind="async ", verdict=3),
        "d": voter.format(options="trylast=True", kind="", verdict=4),
    }
    host = boot(project(**plugins))
    assert host.complete(host.hooks.call("votes", topic="!")) == ["a!", "c!", "b!", "d!", "wrapped"]
    assert host.complete(host.hooks.call("verdict")) == 3


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import nothing_here", ["plugin bad failed to load", 'bad.py", line 3', "nothing_here"]),
        ("def broken(:", ["plugin bad failed to load", "SyntaxError"]),
        ("@hookimpl\ndef component_ready(wrong): ...", ["plugin bad", "wrong"]),
        ("@hookimpl\ndef component_redy(): ...", ["bad.py:3", "the nearest is component_ready"]),
        ("requires = ['absent']", ["bad requires absent", "unknown plugin"]),
        ("requires = ['bad']", ["bad requires bad"]),
    ],
)
def test_a_plugin_that_fails_to_load_stops_the_boot(boot, code, words):
    with pytest.raises(HostError) as caught:
        boot(project(bad=code))
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize(
    ("body", "cause"), [("1 / 0", "ZeroDivisionError"), ("await asyncio.Event().wait()", "plugin_start hung")]
)
def test_a_plugin_that_fails_to_start_stops_those_before_it(boot, capsys, body, cause):
    bad = f"@hookimpl\nasync def plugin_start():\n    {body}\n@hookimpl\ndef plugin_stop():\n print('said')"
    with pytest.raises(HostError, match=rf"(?s)plugins.xml:3: plugin bad failed to start.*{cause}"):
        boot(project(one=LIFE, bad=bad, two=LIFE), log_stream=(stream := io.StringIO()))
    assert [line.partition("said ")[2] for line in stream.getvalue().splitlines()] == [
        "one start {}",
        "one stop",
    ]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("<plugin>nope</plugin>", "plugins.xml:2: unknown plugin 'nope'"),
        ("<plugin>../x</plugin>", "plugins.xml:2: a plugin's name"),
        ("<one/>\n<one/>", "plugins.xml:3: plugin one is listed twice"),
        (
            "<one>\n<hookTimeout>soon</hookTimeout></one>",
            "plugins.xml:3: plugin one: hookTimeout must be a number",
        ),
    ],
)
def test_a_bad_list_names_its_line(boot, listing, message):
    with pytest.raises(HostError, match=message):
        boot(project(listing, one=""))


def test_a_plugin_that_raises_or_hangs_harms_no_other(boot, either_loop):
    hook = "ticks = []\n@hookimpl\nasync def host_tick(tick):\n    "
    hosts = project(
        good=hook + "ticks.append(tick)", rude=hook + "1 / 0", stuck=hook + "await asyncio.sleep(99)"
    )
    host = boot(hosts)
    host.run_for(300)
    assert host.plugins.get("good").ticks == list(range(1, 3001))
    assert "plugin rude failed in host_tick" in host.log_text()
    assert "plugin stuck failed in host_tick\n" in host.log_text()
    figures = {each["name"]: each for each in host.plugins.describe()}
    assert figures["rude"]["errors"] == 3000
    assert figures["stuck"]["timeouts"] == 59
    assert figures["stuck"]["dropped"] == 3000 - 60 - 2048


@pytest.mark.parametrize(("seconds", "calls"), [(0.2, 3), (600, 1)])
def test_a_plugin_that_holds_the_thread_is_suspended(boot, seconds, calls):
    code = f"calls = []\n@hookimpl\ndef host_tick():\n    calls.append(1)\n    time.sleep({seconds})"
    host = boot(project(slow=code))
    host.run_for(2)
    assert len(host.plugins.get("slow").calls) == calls
    assert "plugin slow held the thread in host_tick; its hooks are no longer called" in host.log_text()


def test_entity_hooks_hear_of_every_entity(boot):
    code = """
        heard = []
        @hookimpl
        def entity_created(component, entity):
            heard.append((component.name, entity.className, True))
        @hookimpl
        def entity_destroyed(component, entity):
            heard.append((component.name, entity.className, False))
        """
    files = project(census=code) | {
        "scripts/entities.xml": "<root><Rock/></root>",
        "scripts/entity_defs/Rock.def": "<root/>",
        "scripts/base/Rock.py": "import KBEngine\nclass Rock(KBEngine.Entity): pass",
    }
    host = boot(files)
    for _ in range(3000):
        host.components["baseapp"].KBEngine.createEntityLocally("Rock", {}).destroy()
    host.run_for(1)
    assert host.plugins.get("census").heard == [("baseapp", "Rock", True), ("baseapp", "Rock", False)] * 3000


def test_an_installed_plugin_is_found_by_its_entry_point(boot, tmp_path, monkeypatch):
    site = {
        "far_plugin.py": HEAD + "@hookimpl\ndef plugin_start():\n    print('said hello')",
        "far-1.dist-info/METADATA": "Name: far\nVersion: 1",
        "far-1.dist-info/entry_points.txt": "[engine_host]\nfar = far_plugin",
    }
    monkeypatch.syspath_prepend(write_project(tmp_path / "site", site))
    host = boot({"scripts/base/kbemain.py": ""}, plugins={"far": {}})
    assert said(host) == ["hello"]
    assert host.plugins.describe()[0]["origin"] == "installed"
    del sys.modules["far_plugin"]


def test_a_projects_plugin_adds_a_command(cli, tmp_path):
    code = """
        @hookimpl
        def cli_commands(commands):
            commands.add_parser("greet").set_defaults(run=lambda options: print("greetings") or 3)
        """
    command = cli("greet", cwd=write_project(tmp_path, project(greeter=code)))
    assert (command.finish(), command.output) == (3, "greetings\n")


def test_a_plugin_hears_nothing_once_its_stop_has_begun(boot):
    ticking = """
        stopping = False
        @hookimpl
        def host_tick():
            assert not stopping
        @hookimpl
        async def plugin_stop():
            global stopping
            stopping = True
            await asyncio.sleep(1)
            print("said stop")
        """
    host = boot(project(one=ticking, two=ticking))
    host.stop()
    assert said(host) == ["stop", "stop"]
    assert "ERROR" not in host.log_text()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def create_plugin(host, settings): pass", "plugin a: create_plugin returned None"),
        ("async def create_plugin(host, settings): pass", "plugin a: create_plugin cannot be `async def`"),
        ("requires = 'missing'", "plugin a requires missing"),
        ("class A:\n    @hookimpl\n    def host_tick(self): pass", "plugin a: its hooks are in the class A"),
        ("@hookimpl\ndef plugin_start(): raise asyncio.CancelledError", "plugin a failed to start"),
        ("@hookimpl\nasync def plugin_start(): raise asyncio.CancelledError", "plugin a failed to start"),
    ],
)
def test_a_plugin_that_would_do_nothing_stops_the_boot(boot, code, words):
    with pytest.raises(HostError, match=words):
        boot(project(a=code))


def test_a_cancelled_hook_a_wrapper_that_exits_and_a_broken_subscriber_are_reported(boot):
    host = boot(
        project(
            cancels="@hookimpl\ndef host_tick(): raise asyncio.CancelledError",
            exits="@hookimpl(wrapper=True)\ndef component_ready():\n    sys.exit(1)\n    yield",
            listens="""
                @hookimpl
                def plugin_start(host):
                    host.monitor.subscribe(lambda event: 1 / 0)
                @hookimpl
                def component_ready(component):
                    print("said", component.name)
                """,
        )
    )
    host.run_for(1)
    log = host.log_text()
    assert "plugin cancels failed in host_tick" in log
    assert "plugin exits failed in component_ready" in log
    assert log.count("ZeroDivisionError") == 1
    assert "baseapp" in said(host)


def test_a_slow_stop_has_until_its_timeout(boot):
    host = boot(project(slow="@hookimpl\ndef plugin_stop():\n    time.sleep(2.3)\n    print('said written')"))
    host.stop()
    assert said(host) == ["written"]
