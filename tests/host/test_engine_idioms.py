"""The patterns that KBEngine-Nex recommends for asyncio, in a project with its own KBEDebug."""

import aiohttp
from hosts import ASYNCIO_ON

PROJECT = {
    **ASYNCIO_ON,
    "scripts/common/KBEDebug.py": """
        import KBEngine
        def WARNING_MSG(text):
            KBEngine.scriptLogType(KBEngine.LOG_TYPE_WAR)
            print(text)
        """,
    "scripts/server_common/site_map.py": """
        import asyncio
        import KBEngine
        from aiohttp import web

        gate = asyncio.Semaphore(1)

        async def census(request):
            async with gate:
                await asyncio.sleep(0.01)
                return web.json_response([type(each).__name__ for each in KBEngine.entities.values()])

        async def open_site():
            global runner
            app = web.Application()
            app.router.add_get("/", census)
            runner = web.AppRunner(app)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
        """,
    "scripts/base/kbemain.py": """
        import site_map
        from KBEDebug import WARNING_MSG

        async def onBaseAppReady(isBootstrap):
            await site_map.open_site()
            WARNING_MSG("listening")

        async def onBaseAppShutDown(state):
            if state == 0:
                await site_map.runner.cleanup()
                WARNING_MSG("closed")
        """,
}


def test_a_server_opened_and_closed_by_entry_callbacks(boot, either_loop):
    host = boot(PROJECT)
    base = host.components["baseapp"]
    assert host.run_until(lambda: "WARNING [baseapp] listening" in host.log_text(), 5)
    port = base.scripts.modules["site_map"].runner.addresses[0][1]

    async def fetch():
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/") as answer:
            return await answer.json()

    assert host.complete(fetch(), base) == []
    host.stop()
    assert "closed" in host.log_text()
    assert "ERROR" not in host.log_text()
