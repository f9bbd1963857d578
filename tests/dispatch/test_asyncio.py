"""Ordinary asyncio, as a script would use it."""

import asyncio
import contextvars
import os
import ssl
import sys
import threading

import aiohttp
import pytest
import trustme
from aiohttp import web
from hosts import ASYNCIO_ON

TWO = {**ASYNCIO_ON, "scripts/base/kbemain.py": "", "scripts/interface/kbemain.py": ""}


@pytest.fixture(params=["false", "true"], ids=["pumped", "lent"])
def host(request, boot, either_loop):
    host = boot(TWO, virtual=False, settings={"asyncioUseIdleTime": request.param, "gameUpdateHertz": "100"})
    yield host
    assert "ERROR" not in host.log_text()
    host.apps.clear()  # Skips the engine's one-second wait at shutdown.


async def serve(text, context=None):
    async def answer(request):
        return web.Response(body=text.encode() + await request.read())

    app = web.Application(client_max_size=2**24)
    app.router.add_post("/", answer)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    return runner


def test_http_and_tls_between_two_components(host):
    base, interfaces = host.components["baseapp"], host.components["interfaces"]
    authority = trustme.CA()
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("localhost").configure_cert(server_context)
    authority.configure_trust(client_context)
    plain = host.complete(serve("base"), base)
    secure = host.complete(serve("interfaces", server_context), interfaces)
    body = os.urandom(3_000_000)

    async def ask_both():
        urls = (f"http://127.0.0.1:{plain.addresses[0][1]}/", f"https://localhost:{secure.addresses[0][1]}/")
        async with aiohttp.ClientSession() as session:
            answers = [await session.post(url, data=memoryview(body), ssl=client_context) for url in urls]
            return [await answer.read() for answer in answers]

    for component in (base, interfaces):
        assert host.complete(ask_both(), component) == [b"base" + body, b"interfaces" + body]
    host.complete(plain.cleanup(), base)
    host.complete(secure.cleanup(), interfaces)


def test_threads_subprocesses_timeouts_groups_and_context(host):
    variable = contextvars.ContextVar("variable")

    async def child():
        program = "print(input().upper())"
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdin=-1, stdout=-1)
        return (await process.communicate(b"hi\n"))[0].strip(), process.returncode

    async def main():
        variable.set(7)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await asyncio.Event().wait()
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as group:
            jobs = [
                asyncio.to_thread(lambda: (variable.get(), threading.current_thread().name[:7])),
                asyncio.to_thread(
                    lambda: asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 5), loop).result()
                ),
                child(),
            ]
            tasks = [group.create_task(job) for job in jobs]
        return [task.result() for task in tasks]

    assert host.complete(main(), host.components["baseapp"]) == [(7, "asyncio"), 5, (b"HI", 0)]


def test_a_synchronous_callback_can_write_to_a_stream_and_block_on_the_loop(host):
    base, interfaces = host.components["baseapp"], host.components["interfaces"]
    heard = []

    async def listen(reader, writer):
        heard.append(await reader.read())
        writer.close()

    server = host.complete(asyncio.start_server(listen, "127.0.0.1", 0), interfaces)
    _, writer = host.complete(asyncio.open_connection(*server.sockets[0].getsockname()), base)
    host.run_for(0.05)
    base.call(writer.write, b"x" * 5_000_000)
    base.call(writer.close)
    assert host.run_until(lambda: heard, 30)
    assert len(heard[0]) == 5_000_000
    interfaces.call(server.close)
    assert base.call(lambda: asyncio.get_event_loop().run_until_complete(asyncio.sleep(0.01, 3))) == 3
