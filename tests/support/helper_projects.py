"""The project that the examples in docs/helpers.md make up."""

from docs import example
from entity_projects import definition, prop
from hosts import ASYNCIO_ON

ASKING = "scripts/entity_defs/interfaces/Asking.def"
_SCRIPTS = """
    base/Shop base/kbemain base/Player base/Wallet
    server_common/ranking server_common/season server_common/mail
"""

MANUAL = {
    **ASYNCIO_ON,
    **{f"scripts/{name}.py": example("helpers.md", f"# scripts/{name}.py") for name in _SCRIPTS.split()},
    ASKING: example("helpers.md", f"<!-- {ASKING}"),
    "scripts/entities.xml": "<root><Shop/><Player/><Wallet/></root>",
    "scripts/entity_defs/Shop.def": definition(),
    "scripts/entity_defs/Player.def": definition(),
    "scripts/entity_defs/Wallet.def": definition(
        prop("gold", "UINT32", persistent=True), more="<Interfaces><Interface>Asking</Interface></Interfaces>"
    ),
}


def new(host, entity_type, **params):
    return host.components["baseapp"].KBEngine.createEntityLocally(entity_type, params)


def inside(host, function, *arguments, **keywords):
    """Call as a plain callback of the baseapp would."""
    return host.components["baseapp"].call(lambda: function(*arguments, **keywords))


def run(host, coroutine, component="baseapp"):
    return host.complete(coroutine, host.components[component], timeout=120)
