"""blocking-call: a coroutine that holds the game's thread while it waits."""

from __future__ import annotations

import ast
import re

from engine_host.check.context import Context, spelling
from engine_host.check.scopes import Scope, last_name

_VERBS = "(get|post|put|patch|delete|head|options|request|send|stream)"
_SQL = r"(sqlite3|pymysql|MySQLdb|mysql\.connector|psycopg2?|pyodbc|pymssql)"
_IN_A_THREAD = "move it into `await asyncio.to_thread(...)`"

# Advice, and patterns for the calls that it is for.
_BLOCKING = {
    "use `await asyncio.sleep(...)`": [r"time\.sleep"],
    "use an asynchronous client such as aiohttp": [
        rf"requests(\.api|(\.sessions)?\.[Ss]ession\(\))?\.{_VERBS}",
        rf"httpx(\.Client\(\))?\.{_VERBS}",
        r"urllib\.request\.(urlopen|urlretrieve|build_opener\(\)\.open)",
        r"urllib3(\.\w+(Manager|Pool)\(\))?\.(request|urlopen)",
        r"http\.client\.HTTPS?Connection\(\)\.(connect|request|getresponse)",
        r"xmlrpc\.client\.ServerProxy\(\)\.[\w.]+",
    ],
    "use asyncio's streams, or the loop's socket methods": [
        r"socket\.(create_connection|getaddrinfo|gethostby\w+|getfqdn)",
        r"socket\.(socket|create_connection)\(\)\.(accept|connect|recv\w*|sendall)",
    ],
    "use `asyncio.create_subprocess_exec`": [
        r"subprocess\.(run|call|check_call|check_output|getoutput|getstatusoutput)",
        r"subprocess\.Popen\(\)\.(wait|communicate)",
        r"os\.(system|popen|wait|waitpid)",
    ],
    f"use an asynchronous driver, or {_IN_A_THREAD}": [
        rf"{_SQL}\.(connect|Connect|Connection)",
        rf"{_SQL}\.(connect|Connect|Connection|Cursor)\(\)(\.cursor\(\))?\.(execute\w*|callproc|commit|rollback)",
        r"redis\.(Redis|StrictRedis|(Redis\.|StrictRedis\.)?from_url)\(\)\.(?!pipeline|pubsub|lock|close)\w+",
        r"redis\.[\w.]+\(\)\.pipeline\(\)\.execute",
        r"pymongo\.MongoClient\(\).*\.((find|insert|update|delete|replace|count)\w*|aggregate|bulk_write)",
        r"sqlalchemy\.create_engine\(\)\.(connect|begin)(\(\)\.(execute|commit))?",
    ],
    "use asyncio's form of it, and await that": [
        r"queue\.\w*Queue\(\)\.(get|join)",
        r"threading\.(Thread\(\)\.join|(Event|Condition|Barrier)\(\)\.wait)",
        r"concurrent\.futures\.(wait|\w+Executor\(\)\.submit\(\)\.result)",
        r"asyncio\.run_coroutine_threadsafe\(\)\.result",
    ],
    "get the path from KBEngine.getResFullPath, and read it in `await asyncio.to_thread(...)`": [
        r"KBEngine\.open"
    ],
    _IN_A_THREAD: [
        r"(builtins|io|os|codecs|gzip|bz2|lzma|tarfile|shelve|dbm)\.open",
        r"builtins\.open\(\)\.(read\w*|write\w*|flush)",
        r"pathlib\.Path\(\)\.(open|(read|write)_(text|bytes)|iterdir|r?glob|unlink|rename)",
        r"shutil\.(copy\w*|move|rmtree|(make|unpack)_archive)",
        r"os\.(listdir|scandir|walk|remove|unlink|rename|replace|fsync)",
        r"glob\.i?glob|zipfile\.ZipFile|xml\.etree\.ElementTree\.parse",
        r"smtplib\.SMTP(_SSL)?(\(\)\.(login|sendmail|send_message))?|ftplib\.FTP|builtins\.input",
    ],
}
_ADVICE = list(_BLOCKING)
_PATTERN = re.compile("|".join(f"(?P<g{n}>{'|'.join(each)})" for n, each in enumerate(_BLOCKING.values())))


def check(context: Context) -> None:
    resolver, graph = context.resolver, context.graph
    calls = [(call, scope) for scope in resolver.scopes if scope.is_async for call in scope.calls]

    def first_fault(function: Scope) -> ast.expr | None:
        return next((call for call in function.calls if _advice(context, call, function)), None)

    helpers = (callee for call, scope in calls for callee in graph.plain_callees(call, scope))
    blockers = graph.nearest_faults(helpers, first_fault)
    for call, scope in calls:
        found = [blockers[each] for each in graph.plain_callees(call, scope) if each in blockers]
        if advice := _advice(context, call, scope):
            message = f"{spelling(call)} holds the game's thread in the coroutine {scope.title}; {advice}"
        elif found:
            helper, culprit = found[0]
            message = (
                f"{spelling(call)} reaches {spelling(culprit)} at {context.place(helper, culprit)},"
                f" which holds the game's thread in the coroutine {scope.title}"
            )
        else:
            continue
        context.report(scope, call, "blocking-call", message)


def _advice(context: Context, call: ast.Call, scope: Scope) -> str | None:
    for name in context.resolver.names(call.func, scope):
        if (match := _PATTERN.fullmatch(name)) and not _excused(context, call, scope, name):
            return _ADVICE[int(str(match.lastgroup)[1:])]
    return None


def _excused(context: Context, call: ast.Call, scope: Scope, name: str) -> bool:
    source = context.program.sources[scope.path]
    if name.startswith("socket.socket()"):
        if any(last_name(each) == "setblocking" for inner in source.scopes for each in inner.calls):
            return True
    elif name.startswith("builtins.open()"):
        # Where the same function opens the file, that is the finding.
        if any("builtins.open" in context.resolver.of(each.func, scope) for each in scope.calls):
            return True
    elif name.startswith("queue."):
        given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "block")]
        if any(isinstance(each, ast.Constant) and not each.value for each in given):
            return True
    # What is awaited cannot be the blocking kind, except by the mistake `await time.sleep(1)`.
    if name != "time.sleep" and isinstance(scope.parents.get(call), ast.Await):
        return True
    return context.findings.opted_out(scope.path, call.lineno, call.end_lineno, "blocking-call")
