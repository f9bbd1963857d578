import pytest

MAIN = "scripts/base/kbemain.py"


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("import time", "time.sleep(1)"),
        ("import time", "await time.sleep(1)"),
        ("import time as clock", "clock.sleep(1)"),
        ("from time import sleep as nap", "nap(1)"),
        ("from time import *", "sleep(1)"),
        ("import time; nap = time.sleep", "nap(1)"),
        ("from tools import nap", "nap(1)"),
        ("from tools import *", "nap(1)"),
        ("import tools", "tools.time.sleep(1)"),
        ("import requests as r", "r.get('u').json()"),
        ("import requests; web = requests.Session()", "web.post('u')"),
        ("from urllib import request", "request.urlopen('u')"),
        ("import urllib.request", "urllib.request.urlopen('u').read()"),
        ("import http.client as h", "h.HTTPSConnection('u').getresponse()"),
        ("", "open('f').read()"),
        ("log = open('f', 'w')", "log.write('x')"),
        ("from pathlib import Path; HERE = Path(__file__).parent", "(HERE / 'f').read_text()"),
        ("import sqlite3; db = sqlite3.connect('f')", "db.cursor().execute('q')"),
        ("import sqlite3, typing; db: typing.Optional['sqlite3.Connection'] = None", "db.execute('q')"),
        ("import pymysql", "pymysql.connect()"),
        ("import redis; cache = redis.Redis()", "cache.get('k')"),
        ("import pymongo; db = pymongo.MongoClient()['game']", "db.users.find_one()"),
        ("import subprocess", "subprocess.run(['ls'])"),
        ("import socket; peer = socket.socket()", "peer.recv(1)"),
        ("import queue; jobs = queue.Queue()", "jobs.get()"),
    ],
)
def test_a_blocking_call_is_found_under_any_name_and_only_in_a_coroutine(verify, setup, call):
    plain = call.removeprefix("await ")
    verify(
        {
            "scripts/common/tools.py": "import time\nfrom time import sleep as nap",
            MAIN: f"""
                import asyncio
                {setup}
                async def bad():
                    {call}  # finds: blocking-call
                def plain():
                    {plain}
                async def good():
                    def job():
                        {plain}
                    await asyncio.to_thread(job)
                    await asyncio.to_thread(plain)
                    await asyncio.get_running_loop().run_in_executor(None, lambda: {plain})
            """,
        }
    )


def test_lookalikes_are_quiet(verify):
    verify(
        {
            "scripts/common/requests.py": "def get(url): return url",
            MAIN: """
                import queue, requests, socket, time
                import redis.asyncio as redis
                from asyncio import sleep
                jobs, cache, peer = queue.Queue(), redis.Redis(), socket.socket()
                peer.setblocking(False)
                async def good(open, door):
                    await sleep(1)
                    open("f"), door.open(), time.time(), requests.get("u"), jobs.get(False), peer.recv(1)
                    await cache.get("k")
                async def shadowed(time):
                    time.sleep(1)
            """,
        }
    )


def test_a_call_is_followed_through_the_projects_plain_functions(verify):
    messages = verify(
        {
            "scripts/common/store/__init__.py": "from .disk import load",
            "scripts/common/store/disk.py": """
                def load(name):
                    return again(name)
                def again(name):
                    return load(name) if name else open(name)
            """,
            "scripts/base/Avatar.py": """
                import sqlite3, KBEngine, store
                _db = None
                def database():
                    global _db
                    _db = _db or sqlite3.connect("f")  # engine-host: ignore[blocking-call]
                    return _db
                class Ledger:
                    def __init__(self):
                        self.db = sqlite3.connect("f")
                    def add(self):
                        self.db.execute("q")
                class Saving:
                    async def save(self):
                        self.flush()  # finds: blocking-call
                class Avatar(KBEngine.Entity, Saving):
                    def __init__(self):
                        self.ledger = Ledger()
                    def flush(self):
                        self.ledger.add()
                    async def onTimer(self, timer, argument):
                        store.load("a")  # finds: blocking-call
                        Ledger()  # finds: blocking-call
                        database()
                        database().commit()  # finds: blocking-call
                        await self.save()
            """,
        }
    )
    assert "store.load() reaches open() at scripts/common/store/disk.py:4" in messages[1]


def test_each_component_follows_its_own_module_of_a_name(verify):
    main = "import work\nasync def onInit(isReload):\n    work.run()"
    verify(
        {
            MAIN: main,
            "scripts/base/work.py": "def run(): pass",
            "scripts/cell/kbemain.py": main + "  # finds: blocking-call",
            "scripts/cell/work.py": "import time\ndef run(): time.sleep(1)",
        }
    )


def test_plugins_and_files_that_nothing_imports_yet_are_read(verify):
    code = """
        import pathlib
        async def read(path: pathlib.Path | None):
            return path.read_bytes()  # finds: blocking-call
    """
    verify({MAIN: "import KBEngine\nasync def read(): KBEngine.open('f', 'r')  # finds: blocking-call"})
    verify({"res/plugins/reader.py": code, "scripts/server_common/later.py": code})


def test_a_chain_of_thousands_of_calls_is_followed(verify):
    chain = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(3000))
    verify({MAIN: f"async def go(): f0()  # finds: blocking-call\n{chain}def f3000(): open('f')"})
