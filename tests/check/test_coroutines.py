MAIN = "scripts/base/kbemain.py"


def test_busy_loop(verify):
    verify(
        {
            MAIN: """
                import asyncio
                from asyncio import sleep as pause
                NOW = 0.0
                async def spin():
                    while True:  # finds: busy-loop
                        await asyncio.sleep(0)
                async def poll(world):
                    while 1:  # finds: busy-loop
                        if world.ready():
                            break
                        await pause(delay=NOW)
                async def step(world):
                    while True:  # finds: busy-loop
                        if world.isDestroyed:
                            return
                        world.step()
                        await pause(0)
                async def meant():
                    while True:
                        await asyncio.sleep(0)  # engine-host: ignore[busy-loop]
                async def paced():
                    while True:
                        await asyncio.sleep(0.1)
                async def fed(queue):
                    while True:
                        await queue.get()
                        await asyncio.sleep(0)
                async def batches(jobs):
                    while jobs:
                        jobs.pop()
                        await asyncio.sleep(0)
                    while True:
                        batch = jobs.take(100)
                        if not batch:
                            break
                        await asyncio.sleep(0)
            """
        }
    )


def test_dropped_task(verify):
    verify(
        {
            MAIN: """
                import asyncio as aio
                from asyncio import ensure_future
                import background_tasks
                tasks = set()
                async def work(): ...
                async def bad(owner):
                    aio.create_task(work())  # finds: dropped-task
                    ensure_future(work())  # finds: dropped-task
                    aio.get_event_loop().create_task(work())  # finds: dropped-task
                    owner.loop.create_task(work())  # finds: dropped-task
                    aio.gather(work(), work())  # finds: dropped-task
                    forgotten = aio.create_task(work())  # finds: dropped-task
                    aio.create_task(work()).add_done_callback(print)  # finds: dropped-task
                    [aio.create_task(work()) for _ in range(3)]  # finds: dropped-task
                async def good(owner):
                    global kept
                    kept = aio.create_task(work())
                    owner.task = aio.create_task(work())
                    task = aio.create_task(work())
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)
                    several = [aio.create_task(work()) for _ in range(3)]
                    await aio.gather(*several)
                    await aio.create_task(work())
                    background_tasks.spawn(work())
                    async with aio.TaskGroup() as group:
                        group.create_task(work())
                    return aio.create_task(work())
            """
        }
    )


def test_never_awaited(verify):
    verify(
        {
            "scripts/common/web.py": """
                async def fetch(): ...
                def fetch_later(): return fetch()
                async def stream(): yield 1
            """,
            "scripts/base/Avatar.py": """
                import asyncio, KBEngine, shared_http
                from web import fetch as get, fetch_later, stream
                class Saving:
                    async def onWriteToDB(self, data): ...
                class Avatar(KBEngine.Entity, Saving):
                    async def load(self): ...
                    @runs_in_background
                    async def refresh(self): ...
                    def onWriteToDB(self, data):
                        Saving.onWriteToDB(self, data)  # finds: never-awaited
                        super().onWriteToDB(data)  # finds: never-awaited
                    def bad(self):
                        self.load()  # finds: never-awaited
                        asyncio.sleep(1)  # finds: never-awaited
                        fetch_later()  # finds: never-awaited
                        shared_http.get_json("u")  # finds: never-awaited
                        if not get():  # finds: never-awaited
                            answer = get()  # finds: never-awaited
                            return answer["gold"]
                    def onGetCell(self):
                        self.cell.load()
                        self.refresh()
                        return self.load()
                class Link:
                    async def open(self):
                        self.peer = await asyncio.wait_for(get(), 1)
                    def details(self):
                        return self.peer
                    def name(self):
                        return self.details()["name"]
                async def good():
                    later = get()
                    both = [get(), get()]
                    await asyncio.gather(later, *both, get() if later else get())
                    get().close()
                    async for _ in stream():
                        await fetch_later()
            """,
        }
    )


def test_session_per_request(verify):
    verify(
        {
            MAIN: """
                import asyncio, aiohttp
                from aiohttp import ClientSession as Session
                async def fetch(url):
                    async with aiohttp.ClientSession() as session:  # finds: session-per-request
                        return await session.get(url)
                async def post(url):
                    session = Session()  # finds: session-per-request
                    await send(session, url)
                    await session.close()
                async def onInit(isReload):
                    for url in "ab":
                        async with Session() as session:  # finds: session-per-request
                            await session.get(url)
                async def announce():
                    async with Session() as session:
                        await session.post("u")
                async def onBaseAppReady(isBootstrap):
                    await announce()
                def shared():
                    global _session
                    _session = _session or Session()
                    return _session
                async def poll():
                    async with Session() as session:
                        while await session.get("u"):
                            await asyncio.sleep(5)
                class Client:
                    async def open(self):
                        session = Session()
                        self.session = session
            """
        }
    )


def test_entity_in_thread(verify):
    messages = verify(
        {
            "scripts/base/Avatar.py": """
                import asyncio, functools, threading, KBEngine
                from concurrent.futures import ThreadPoolExecutor
                pool = ThreadPoolExecutor()
                def work(*data): print(KBEngine.publish(), KBEngine.LOG_TYPE_INFO)
                def count(): return inner()
                def inner(): return len(KBEngine.entities)
                async def save(who):
                    await asyncio.to_thread(work, who)  # finds: entity-in-thread
                class Avatar(KBEngine.Entity):
                    def score(self): return self.hp
                    @staticmethod
                    def plain(hp): return hp
                    def bad(self, loop):
                        pool.submit(count)  # finds: entity-in-thread
                        pool.submit(self.score)  # finds: entity-in-thread
                        pool.submit(lambda: self.hp)  # finds: entity-in-thread
                        pool.submit(work, self.client)  # finds: entity-in-thread
                        pool.map(work, KBEngine.entities.values())  # finds: entity-in-thread
                        other = KBEngine.entities[3]
                        threading.Thread(target=work, args=(1, other)).start()  # finds: entity-in-thread
                        loop.run_in_executor(None, functools.partial(work, e=self))  # finds: entity-in-thread
                        Worker(self).start()  # finds: entity-in-thread
                        return save(self)
                    def good(self):
                        hp = self.hp
                        pool.submit(work, self.id, self.hp, dict(hp=self.hp), self.score())
                        pool.submit(self.plain, hp)
                        pool.submit(lambda: work(self.id, hp))
                class Worker(threading.Thread): ...
            """
        }
    )
    assert "uses KBEngine.entities at scripts/base/Avatar.py:6" in messages[1]
