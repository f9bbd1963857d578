"""A project with accounts and avatars, whose scripts print each callback that they get."""

from entity_projects import definition, prop

REGISTRATION = "dbmgr/account_system/account_registration/enable"
AUTO_CREATE = "dbmgr/account_system/account_registration/loginAutoCreate"

TELLING = """
def telling(*names):
    def method(name):
        return lambda self, *args: print("@", self.className, name, *args)

    return type("Telling", (), {name: method(name) for name in names})
"""

_METHODS = """
<BaseMethods><ping><Exposed/><Arg>INT32</Arg></ping><secret/></BaseMethods>
<ClientMethods><pong><Arg>INT32</Arg></pong></ClientMethods>
"""
_CELL_METHODS = "<CellMethods><wave><Exposed/></wave><smite/></CellMethods>"

_BASE = """
import KBEngine
from telling import telling

CALLBACKS = "onClientEnabled onClientDeath onClientGetCell onGetCell onGiveClientToFailure onStreamComplete"

class {name}(KBEngine.Proxy, telling(*CALLBACKS.split(), "onDestroy")):
    verdict = KBEngine.LOG_ON_ACCEPT

    def onLogOnAttempt(self, ip, port, password):
        print("@", self.className, "onLogOnAttempt", ip)
        return self.verdict

    def ping(self, number):
        self.client.pong(number + 1)

    def secret(self):
        print("@ secret")
"""

_CELL = """
import KBEngine
from telling import telling

class Avatar(KBEngine.Entity, telling("onGetWitness", "onLoseWitness")):
    def wave(self, callerID):
        self.otherClients.pong(callerID)

    def smite(self):
        print("@ smite")
"""

LOBBY = {
    "scripts/entities.xml": '<root><Account hasClient="true"/><Avatar hasClient="true"/></root>',
    "scripts/entity_defs/Account.def": definition(
        prop("gold", "INT32", "BASE_AND_CLIENT", "5", persistent=True),
        prop("bag", "ARRAY<of>INT8</of>", "BASE_AND_CLIENT"),
        prop("hidden", "INT32"),
        more=_METHODS,
    ),
    "scripts/entity_defs/Avatar.def": definition(
        prop("level", "INT32", "BASE_AND_CLIENT", "1"),
        prop("mana", "INT32", "OWN_CLIENT", "2"),
        prop("health", "INT32", "ALL_CLIENTS", "3"),
        prop("title", "STRING", "OTHER_CLIENTS", "sir"),
        more=_METHODS + _CELL_METHODS,
    ),
    "scripts/common/telling.py": TELLING,
    "scripts/base/Account.py": _BASE.format(name="Account"),
    "scripts/base/Avatar.py": _BASE.format(name="Avatar"),
    "scripts/cell/Avatar.py": _CELL,
}
SERVERS = ["baseapp", "cellapp", "loginapp"]


def told(host, source=""):
    """What the scripts have printed after an "@" since this was last called."""
    host.run_for(0)
    text = host.log_text()
    start, host.told_up_to = getattr(host, "told_up_to", 0), len(text)
    return [line.split("] @ ")[1] for line in text[start:].splitlines() if f"{source}] @ " in line]


def proxy_of(host, client):
    return host.components["baseapp"].entities[client.id]


def cell_of(host, client):
    return host.components["cellapp"].entities[client.id]


def embody(host, proxy, near=None, position=(0, 0, 0)):
    """Give the Proxy's client to a new Avatar, in a new space or in that of the Avatar `near`."""
    avatar = host.components["baseapp"].KBEngine.createEntityLocally("Avatar", {"position": position})
    proxy.giveClientTo(avatar)
    if near is None:
        avatar.createCellEntityInNewSpace(None)
    else:
        avatar.createCellEntity(near.cell)
    host.run_for(0.2)
    return avatar


def sql(host, command):
    results = []
    host.components["baseapp"].KBEngine.executeRawDatabaseCommand(
        command, lambda *result: results.append(result)
    )
    assert host.run_until(lambda: results, 30)
    assert results[0][3] is None
    return results[0][0]
