import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from entity_projects import base, create, definition, errors, prop, thing
from hosts import ASYNCIO_ON

from engine_host import HostError, ServiceEntity


def test_a_refused_value_is_logged_with_the_scripts_line_and_not_its_text(boot):
    host = boot(
        thing(prop("gold", "UINT8", default=3), body="    def pay(self):\n        self.gold = 'secret'")
    )
    entity = create(host)
    entity.pay()
    assert entity.gold == 3
    [line] = errors(host)
    assert "Thing.py:5: cannot set Thing.gold: expected UINT8" in line
    assert "secret" not in line


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("INT8", "10.5", 10),
        ("INT8", "junk", 0),
        ("UINT8", "-1", 255),
        ("DOUBLE", "0.5f", 0.5),
        ("PY_LIST", "{}", []),
        ("PY_TUPLE", "(1, 2)", (1, 2)),
        ("BLOB", "中", "中".encode()),
    ],
)
def test_defaults(boot, kind, text, value):
    assert create(boot(thing(prop("value", kind, default=text)))).value == value


def test_a_class_does_not_inherit_properties_that_its_definition_lacks(boot):
    files = {
        **thing(prop("gold", "INT8")),
        "scripts/entities.xml": "<root><Heir/><Thing/></root>",
        "scripts/entity_defs/Heir.def": definition(),
        "scripts/base/Heir.py": "from Thing import Thing\nclass Heir(Thing): pass",
    }
    heir = base(boot(files)).createEntityLocally("Heir")
    assert not hasattr(heir, "gold")
    heir.gold = "anything"
    assert heir.gold == "anything"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scripts/base/Thing.py": "x = 1"}, r"Thing.py: the script must define a class named Thing"),
        ({"scripts/base/Thing.py": "class Thing: pass"}, r"Thing.py: .*derived from KBEngine.Entity"),
        (thing(more="<BaseMethods><go/></BaseMethods>"), r"Thing.def:3: Thing.go is declared here, but"),
        (
            thing(more="<BaseMethods><go/></BaseMethods>", body="    def go(self, far): pass"),
            r"Thing.def:3: Thing.go is declared with 0 argument\(s\), but .*Thing.py:4 takes 1",
        ),
    ],
)
def test_a_script_that_disagrees_with_its_definition_stops_the_boot(boot, change, message):
    with pytest.raises(HostError, match=message):
        boot({**thing(), **change})


def test_an_async_timer_callback_becomes_a_task(boot):
    body = """
    async def onTimer(self, *args):
        import asyncio
        await asyncio.sleep(5)
        self.got = args
    """
    host = boot({**thing(body=body), **ASYNCIO_ON})
    entity = create(host, got=None)
    entity.addTimer(1, 0, 7)
    host.run_for(5.9)
    assert entity.got is None
    host.run_for(0.2)
    assert entity.got == (1, 7)


def test_a_destroyed_entity_is_freed_and_its_members_fail(boot):
    host = boot(thing())
    entity = create(host)
    entity.addTimer(3600, 1, 0)
    entity.destroy()
    assert entity.addTimer(1, 0, 0) is None
    with pytest.raises(SystemError, match=r"Thing.cell: the entity is destroyed"):
        entity.cell  # noqa: B018
    reference = weakref.ref(entity)
    del entity
    gc.collect()
    assert reference() is None


def test_idle_entities_give_the_tick_nothing_to_do(boot):
    host = boot(thing())
    for _ in range(100):
        create(host)
    host.run_for(1)
    assert host.components["baseapp"].due == float("inf")


@pytest.mark.parametrize(
    "use",
    [
        "entity.count = 1",
        "entity.name = 'x'",
        "entity.addTimer(1, 0, 0)",
        "entity.delTimer(1)",
        "entity.destroy()",
        "entity.databaseID",
        "entity.fireEvent('x')",
        "KBEngine.createEntityLocally('Thing', {})",
        "KBEngine.entities[entity.id]",
        "KBEngine.time()",
    ],
)
def test_another_thread_gets_an_error_that_says_so(boot, use):
    host = boot(thing(prop("count", "INT8"), prop("name", "UNICODE")))
    entity = create(host)
    with ThreadPoolExecutor(thread_name_prefix="worker") as pool:
        job = pool.submit(exec, use, {"entity": entity, "KBEngine": base(host)})
    with pytest.raises(RuntimeError, match="was used from the thread 'worker_0'"):
        job.result()
    assert (entity.count, entity.name, len(base(host).entities)) == (0, "", 1)


def test_hosts_do_not_share_a_patched_entity_class(boot):
    first, second = boot(thing()), boot(thing())
    base(first).Entity.patched = True
    assert create(first).patched
    assert not hasattr(create(second), "patched")


def test_a_service_entity_has_an_id_timers_and_an_end(boot):
    events = []

    class Job(ServiceEntity):
        def onTimer(self, timer_id, argument):
            events.append((self.component.dispatcher.tick, timer_id, argument))

        def onDestroy(self):
            events.append(self.id in self.component.entities)

    host = boot({"res/plugins.xml": "<root><plugin>empty</plugin></root>", "res/plugins/empty.py": ""})
    job, named = Job(host.service), Job(host.service, "named")
    assert host.service.entities == {1: job, "named": named}
    job.addTimer(1, 1, "x")
    host.run_for(2.5)
    job.destroy()
    host.run_for(5)
    assert events == [(10, 1, "x"), (20, 1, "x"), False]
