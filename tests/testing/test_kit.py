import re
import subprocess
import sys

import pytest
from docs import example
from hosts import ASYNCIO_ON, write_project

SHOP = {
    **ASYNCIO_ON,
    "scripts/entities.xml": "<root><Shop/></root>",
    "scripts/entity_defs/Shop.def": """
        <root><Properties><stock>
          <Type>INT32</Type><Flags>BASE</Flags><Persistent>true</Persistent>
        </stock></Properties></root>
        """,
    "scripts/common/prices.py": "AXE = 5\nboots = []",
    "scripts/base/Shop.py": """
        import asyncio, random
        import KBEngine
        import prices

        prices.boots.append(1)

        class Shop(KBEngine.Entity):
            def __init__(self):
                self.addTimer(360, 360, 0)

            def onTimer(self, timerId, userArg):
                self.stock += 1

            def quote(self):
                return prices.AXE

            def order(self, fail=False):
                self.delivery = asyncio.ensure_future(self.deliver(fail))

            async def deliver(self, fail):
                await asyncio.sleep(random.uniform(10, 20))
                self.stock += await asyncio.to_thread(lambda: 1 // (not fail))
                print("delivered at", asyncio.get_running_loop().time(), KBEngine.time())
        """,
}


@pytest.fixture
def run_tests(tmp_path):
    def run(files, *options):
        write_project(tmp_path, files)
        command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", *options]
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        print(output)
        outcomes = re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\w+)", output, re.MULTILINE)
        return output, {name: outcome for outcome, name in outcomes}

    return run


def test_the_manuals_examples_pass(run_tests):
    tests = {name: example("testing.md", f"# {name}") for name in ("tests/test_shop.py", "tests/test_api.py")}
    _, outcomes = run_tests(SHOP | tests)
    assert list(outcomes.values()) == ["PASSED"] * 5


def test_what_passes_and_what_fails(run_tests):
    tests = """
        import asyncio, gc, weakref
        from unittest import mock
        import pytest

        hosts = weakref.WeakSet()

        @pytest.fixture
        def shop(engine):
            return engine.baseapp.KBEngine.createEntityLocally("Shop", {})

        def test_patching(engine, shop):
            with mock.patch("prices.AXE", 9):
                assert shop.quote() == 9

        @pytest.mark.parametrize("run", [1, 2, 3])
        def test_fresh_and_repeatable(engine, shop, run):
            import prices
            hosts.add(engine.host)
            shop.order()
            engine.advance(30)
            assert (prices.boots, shop.stock, shop.id) == ([1], 1, 1)

        def test_logged_error(engine, shop):
            shop.stock = "many"

        def test_uncollected(engine, shop):
            shop.order(fail=True)
            engine.advance(30)

        def test_collected(engine, shop):
            with pytest.raises(ZeroDivisionError):
                engine.complete(shop.deliver(True))

        def test_unmet(engine):
            engine.expect_error("never said")

        def test_left_running(engine, shop):
            shop.order()
            engine.advance(1)

        def test_never_stops(engine):
            import sys
            engine.baseapp.scripts.import_module("kbemain").onReadyForShutDown = lambda: False

        @pytest.mark.asyncio
        async def test_awaiting(engine, shop):
            await engine.until(lambda: engine.baseapp.KBEngine.time() >= 2)
            engine.advance(360)
            assert shop.stock == 1

        def test_nothing_is_left_behind():
            import sys
            assert not {"KBEngine", "prices"} & sys.modules.keys()
            gc.collect()
            assert not hosts
        """
    game = {f"game/{name}": text for name, text in (SHOP | {"scripts/base/kbemain.py": ""}).items()}
    files = {**game, "pytest.ini": "[pytest]\nengine_host_project = game", "test_all.py": tests}
    output, outcomes = run_tests(files, "--engine-tasks")
    assert {name: outcome for name, outcome in outcomes.items() if outcome != "PASSED"} == {
        "test_logged_error": "FAILED",
        "test_uncollected": "FAILED",
        "test_unmet": "FAILED",
        "test_never_stops": "ERROR",
    }
    assert len(outcomes) == 10
    deliveries = re.findall("delivered at (.*)", output)
    assert (len(deliveries), len(set(deliveries))) == (3, 1)
    assert "never retrieved: Shop.deliver" in output
    assert re.search(r"test_left_running: baseapp: .*Shop.deliver.*Shop.py:\d+", output)


def test_a_project_that_does_not_boot_says_why(run_tests):
    output, outcomes = run_tests(
        {**SHOP, "scripts/base/Shop.py": "import absent", "test_a.py": "def test(engine): ..."}
    )
    assert outcomes == {"test": "ERROR"}
    assert "the project did not boot" in output
    assert "No module named 'absent'" in output
