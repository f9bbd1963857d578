import asyncio
import gc
import weakref

import pytest
from entity_projects import create, errors, thing
from helper_projects import MANUAL, inside, new, run
from hosts import ASYNCIO_ON
from services import script


def test_the_manuals_shop_restocks_until_it_is_destroyed(boot):
    host = boot(MANUAL)
    shop, other = new(host, "Shop"), new(host, "Shop")
    host.run_for(121)
    shop.destroy()
    host.run_for(60)
    tasks = script(host, "background_tasks")
    assert (shop.stock, other.stock, tasks.running(shop), len(tasks.running())) == (2, 3, [], 1)
    host.stop()
    assert (tasks.running(), errors(host)) == ([], [])


def test_a_task_is_held_and_its_failure_logged(boot):
    host = boot(MANUAL)

    async def doomed():
        await asyncio.sleep(1)
        raise ValueError("lost")

    inside(host, script(host, "background_tasks").spawn, doomed())
    gc.collect()
    host.run_for(2)
    [error] = errors(host)
    assert "doomed failed" in error and "ValueError: lost" in host.log_text()


def test_on_destroy_still_runs_and_its_own_tasks_never_start(boot):
    body = """
    def onDestroy(self):
        import asyncio, background_tasks
        self.late = background_tasks.spawn(asyncio.sleep(0), entity=self)
        return self.farewell()

    async def farewell(self):
        print("farewell")
    """
    host = boot({**ASYNCIO_ON, **thing(body=body)})
    entity = create(host)
    first = inside(host, script(host, "background_tasks").spawn, asyncio.sleep(9), entity=entity)
    host.run_for(1)
    inside(host, entity.destroy)
    host.run_for(1)
    assert first.cancelled() and entity.late.cancelled()
    assert (host.log_text().count("farewell"), errors(host)) == (1, [])


def test_nothing_is_left_on_an_entity_whose_tasks_have_ended(boot):
    host = boot(MANUAL)
    player, tasks = new(host, "Player"), script(host, "background_tasks")
    before = set(vars(player))
    for seconds in 1, 2:
        inside(host, tasks.spawn, asyncio.sleep(seconds), entity=player)
    host.run_for(3)
    assert set(vars(player)) == before
    inside(host, tasks.spawn, asyncio.sleep(9), entity=player)
    player.destroy()
    host.run_for(1)
    player = weakref.ref(player)
    gc.collect()
    assert player() is None


def test_shutdown_waits_for_clean_up_and_names_who_goes_on(boot):
    host = boot(MANUAL)
    tasks, cleaned = script(host, "background_tasks"), []

    async def work(seconds):
        try:
            await asyncio.Event().wait()
        finally:
            cleaned.append(await asyncio.sleep(seconds, seconds))

    for seconds in 1, 5:
        inside(host, tasks.spawn, work(seconds), name=f"takes {seconds}")
    host.run_for(1)
    run(host, tasks.shutdown(timeout=2))
    assert cleaned == [1]
    assert "takes 5 did not end within 2 s" in errors(host)[0]


def test_with_asyncio_off_it_says_so(boot):
    host = boot(thing())
    with pytest.raises(RuntimeError, match="asyncioRepeatOffset"):
        inside(host, script(host, "background_tasks").spawn, asyncio.sleep(1))
