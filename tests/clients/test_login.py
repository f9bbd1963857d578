import hashlib

import pytest
from entity_projects import errors
from hosts import ASYNCIO_ON
from lobbies import AUTO_CREATE, LOBBY, REGISTRATION, SERVERS, proxy_of, sql, told

from engine_host import HostError
from engine_host.testing.client import LoginError, login

LOGIN_SCRIPT = """
    import KBEngine

    def onRequestCreateAccount(*args):
        print("@ onRequestCreateAccount", *args)
        return 0, *args

    def onRequestLogin(*args):
        print("@ onRequestLogin", *args)
        return 0, *args

    def onCreateAccountCallbackFromDB(*args):
        print("@ onCreateAccountCallbackFromDB", *args)

    def onLoginCallbackFromDB(*args):
        print("@ onLoginCallbackFromDB", *args)

    def onLoseLogin(name):
        print("@ onLoseLogin", name)
"""
SILENT = "def onRequestAccountLogin(name, password, data): pass"


@pytest.fixture
def start(boot):
    def start(settings=None, data=None, more=None, **entries):
        files = {**LOBBY, **(more or {}), **{f"scripts/{k}/kbemain.py": v for k, v in entries.items()}}
        components = [*SERVERS, *(["interfaces"] if "interface" in entries else [])]
        options = {} if data is None else {"data": data}
        return boot(files, components=components, settings=settings or {}, **options)

    return start


def refusal(host, *args, **options):
    with pytest.raises(LoginError) as caught:
        login(host, *args, **options)
    return str(caught.value).split(": SERVER_ERR_", 1)[1]


def interfaces(host):
    return host.components["interfaces"].KBEngine


def test_every_script_has_its_say_in_the_engines_order(start):
    interface = """
        import asyncio, KBEngine

        async def onRequestCreateAccount(name, password, data):
            print("@ interfaces create", name, password, data)
            await asyncio.sleep(3)
            KBEngine.createAccountResponse(name, "real_" + name, b"made", KBEngine.SERVER_SUCCESS)

        def onRequestAccountLogin(name, password, data):
            print("@ interfaces login", name, password, data)
            code = KBEngine.SERVER_ERR_LOCAL_PROCESSING
            answer = name, "real_" + name, b"in", code
            KBEngine.addTimer(2, 0, lambda _: KBEngine.accountLoginResponse(*answer))
    """
    db = "def onSelectAccountDBInterface(name):\n    print('@ select', name)\n    return 'default'"
    host = start({REGISTRATION: "true"}, more=ASYNCIO_ON, login=LOGIN_SCRIPT, interface=interface, db=db)
    proxy = proxy_of(host, login(host, " ann ", "pw", b"hi", client_type=5))
    assert told(host) == [
        "onRequestCreateAccount ann pw b'hi'",
        "interfaces create ann pw b'hi'",
        "select real_ann",
        "onCreateAccountCallbackFromDB ann 0 b'made'",
        "onRequestLogin ann pw 5 b'hi'",
        "interfaces login ann pw b'hi'",
        "select real_ann",
        "onLoginCallbackFromDB ann real_ann 0 b'in'",
        "Account onClientEnabled",
    ]
    assert proxy.__ACCOUNT_NAME__ == "real_ann"
    assert hashlib.md5(b"pw").hexdigest().upper() == proxy.__ACCOUNT_PASSWORD__
    assert (proxy.getClientType(), proxy.getClientDatas()) == (5, (b"in", b"hi"))
    assert proxy.databaseID and proxy.hasClient and proxy.clientAddr[0] == 16777343
    assert not errors(host)


def test_an_account_and_its_entity_outlive_the_host_and_no_password_is_stored(start, tmp_path):
    host = start(data=tmp_path / "kept")
    proxy_of(host, login(host, "ann", "correct horse")).gold = 77
    login(host, "bob", "correct horse")
    hashes = [row[0] for row in sql(host, "SELECT password FROM kbe_accountinfos")]
    assert len(set(hashes)) == 2 and all(each.startswith(b"scrypt$14$") for each in hashes)
    host.stop()
    for path in (tmp_path / "kept").rglob("*"):
        if path.is_file():
            assert b"correct horse" not in path.read_bytes()
            assert hashlib.md5(b"correct horse").hexdigest().encode() not in path.read_bytes().lower()

    host = start(data=tmp_path / "kept")
    assert refusal(host, "ann", "wrong") == refusal(host, "ann") == "PASSWORD"
    assert login(host, "ANN", "correct horse", register=False).gold == 77
    assert sql(host, "SELECT numlogin FROM kbe_accountinfos ORDER BY accountName") == [[b"2"], [b"1"]]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ann", {"register": False}, "NOT_FOUND_ACCOUNT"),
        (" ", {}, "NAME"),
        ("a" * 129, {}, "NAME"),
        ("ann", {"password": "密" * 86}, "PASSWORD"),
        ("ann", {"data": bytes(1025)}, "OP_FAILED"),
        ("a@example.com", {"register": False}, "CANNOT_USE_MAIL"),
        ("a'b", {}, "NOT_FOUND_ACCOUNT, after its registration failed with SERVER_ERR_NAME"),
    ],
)
def test_bad_requests_are_refused_by_name(start, name, options, expected):
    assert refusal(start({REGISTRATION: "true"}), name, **options) == expected


def test_login_creates_the_account_if_the_project_says_so(start):
    host = start({AUTO_CREATE: "true"})
    login(host, "安'; --", register=False).disconnect()
    assert refusal(host, "安'; --", "other", register=False) == "PASSWORD"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("flags = 1", "ACCOUNT_LOCK"),
        ("flags = 2", "ACCOUNT_NOT_ACTIVATED"),
        ("deadline = 5", "ACCOUNT_DEADLINE"),
        ("password = ''", "PASSWORD"),
        ("entityDBID = 99", "SRV_NO_READY"),
    ],
)
def test_a_script_can_bar_an_account_with_sql(start, change, expected):
    host = start()
    login(host, "ann")
    sql(host, f"UPDATE kbe_accountinfos SET {change}")
    assert refusal(host, "ann") == expected


@pytest.mark.parametrize(
    ("body", "expected", "logged"),
    [
        ("def onRequestLogin(*args): return 25, *args", "USER1", ""),
        ("def onRequestLogin(*args): return 0, '', *args[1:]", "NAME", ""),
        ("def onRequestLogin(*args): return 0", "OP_FAILED", "must return an error code"),
        ("def onRequestLogin(*args): 1 / 0", "OP_FAILED", "ZeroDivisionError"),
        ("async def onRequestLogin(*args): return 0, *args", "OP_FAILED", "cannot be `async def`"),
    ],
)
def test_only_a_proper_yes_from_the_login_script_admits(start, body, expected, logged):
    host = start(login=body)
    assert refusal(host, "ann") == expected
    assert logged in host.log_text()
    assert not host.components["baseapp"].entities


def test_interfaces_can_vouch_for_a_login_or_refuse_it(start):
    interface = """
        import KBEngine

        def onRequestAccountLogin(name, password, data):
            code = KBEngine.SERVER_SUCCESS if password.startswith("token") else KBEngine.SERVER_ERR_USER2
            KBEngine.accountLoginResponse(name, "uid7", b"why", code)
    """
    host = start(interface=interface)
    with pytest.raises(LoginError, match="SERVER_ERR_USER2") as caught:
        login(host, "ann", "guess", register=False)
    assert caught.value.data == b"why"
    first = login(host, "ann", "token1", register=False)
    assert login(host, "other", "token2", register=False).id == first.id


def test_a_client_that_gives_up_is_reported_and_never_admitted(start):
    host = start(login=LOGIN_SCRIPT, interface=SILENT)
    with pytest.raises(TimeoutError):
        login(host, "ann", timeout=5)
    assert told(host)[-1] == "onLoseLogin ann"
    assert refusal(host, "ann") == "BUSY"
    interfaces(host).accountLoginResponse("ann", "ann", b"", 0)
    host.run_for(1)
    assert told(host)[-1] == "onLoginCallbackFromDB ann ann 0 b''"
    assert not host.components["baseapp"].entities


def test_a_late_answer_does_not_admit_the_next_comer_of_that_name(start):
    host = start({"callback_timeout": "10"}, interface=SILENT)
    assert refusal(host, "ann", "good token", register=False) == "SRV_OVERLOAD"
    host.dispatcher.call_later(1, lambda: interfaces(host).accountLoginResponse("ann", "ann", b"", 0))
    assert refusal(host, "ann", "guess", register=False) == "BUSY"


def test_responses_are_checked(start):
    host = start(interface=SILENT)
    with pytest.raises(TypeError, match="data: bytes"):
        interfaces(host).accountLoginResponse("ann", "ann", "text", 0)
    interfaces(host).createAccountResponse("ann", "ann", b"", 0)
    assert "no request for 'ann' is waiting" in errors(host)[0]


def test_a_second_login_asks_the_live_proxy(start):
    host = start(login=LOGIN_SCRIPT)
    first = login(host, "ann")
    proxy = proxy_of(host, first)
    proxy.verdict = 0
    assert refusal(host, "ann") == "ACCOUNT_IS_ONLINE"
    assert first.connected
    proxy.verdict = 1
    told(host)
    second = login(host, "ann", data=b"new")
    assert told(host)[1:] == [
        "onLoginCallbackFromDB ann ann 10 b'new'",
        "Account onLogOnAttempt 127.0.0.1",
        "Account onClientEnabled",
    ]
    assert (first.connected, first.kicked) == (False, "SERVER_ERR_ACCOUNT_LOGIN_ANOTHER")
    first.base.ping(10)
    second.base.ping(1)
    host.run_for(0)
    assert [call.args for call in second.calls] == [(2,)] and not first.calls
    assert (second.id, proxy.getClientDatas()) == (first.id, (b"new", b""))


def test_logins_are_refused_once_the_host_is_stopping(start):
    host = start()
    host.run_until(lambda: host.ready)
    host.request_stop()
    assert refusal(host, "ann") == "IN_SHUTTINGDOWN"


def test_the_account_type_must_be_a_proxy(start):
    with pytest.raises(
        HostError, match=r"accountEntityScriptType names Nobody, which is not in entities\.xml"
    ):
        start({"dbmgr/account_system/accountEntityScriptType": "Nobody"}, login=LOGIN_SCRIPT)
    plain = LOBBY["scripts/base/Account.py"].replace("KBEngine.Proxy", "KBEngine.Entity")
    host = start(more={"scripts/base/Account.py": plain})
    assert refusal(host, "ann") == "SRV_NO_READY"
    assert "Account is not derived from KBEngine.Proxy" in errors(host)[0]


def test_a_charge_goes_to_interfaces_and_back(start):
    interface = "def onRequestCharge(*args): print('@ request', *args)"
    base = "def onLoseChargeCB(*args): print('@ lost', *args)"
    host = start({"interfaces/orders_timeout": "60"}, interface=interface, base=base)
    charge, answers = host.components["baseapp"].KBEngine.charge, []
    for order in ("paid", "refused", "late", "paid"):
        charge(order, 7, b"x", lambda *answer: answers.append(answer))
    host.run_for(1)
    interfaces(host).chargeResponse("paid", b"receipt", 0)
    interfaces(host).chargeResponse("refused", b"", 19)
    host.run_for(60)
    interfaces(host).chargeResponse("late", b"receipt", 0)
    assert told(host) == [
        *(f"request {order} 7 b'x'" for order in ("paid", "refused", "late")),
        "lost late 0 True b'receipt'",
    ]
    assert answers == [("paid", 7, False, b""), ("paid", 7, True, b"receipt"), ("refused", 7, False, b"")]
    with pytest.raises(SystemError, match="dbid above 0"):
        charge("order", 0, b"", print)


def test_a_charge_fails_at_once_with_no_interfaces(start):
    host, answers = start(), []
    host.components["baseapp"].KBEngine.charge("order", 7, b"", lambda *answer: answers.append(answer))
    host.run_for(0)
    assert answers == [("order", 7, False, b"")]
    assert "no interfaces is running" in errors(host)[0]
