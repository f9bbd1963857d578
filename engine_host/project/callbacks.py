"""The one table of script callbacks. It drives dispatch, static checks and the manual."""

from __future__ import annotations

from typing import NamedTuple

ENTRY, ENTITY, PROXY, PART = "KBEngine", "Entity", "Proxy", "EntityComponent"

#: Of a Nex plugin's entry module, and of a FIXED_DICT's `implementedBy` object. All are synchronous.
NEX_HOOKS = ("onInit", "onComponentReady", "onFini")
CONVERTER_METHODS = ("createObjFromDict", "getDictFromObj", "isSameType")


class Callback(NamedTuple):
    component: str
    owner: str  # The entry module (ENTRY), or the class that defines it.
    name: str
    parameters: tuple[str, ...]
    may_be_async: bool  # False where the engine needs the answer, or the work done, at once.
    parts_first: bool  # Entity components hear it before their owner does.
    never: str  # Why it cannot occur on this host; empty if it can.


_ONE_CELLAPP = "there is one cellapp, so no entity crosses between cells"
_ONE_BASEAPP = "there is one baseapp, so no base entity migrates"
_NO_CRASH = "components share a process, so none dies alone"

_NEVER = {
    ("baseapp", "onCellAppDeath"): _NO_CRASH,
    ("baseapp", "onRestore"): _NO_CRASH,
    ("cellapp", "onRestore"): _NO_CRASH,
    ("baseapp", "onBaseAppData"): "there is one baseapp, and the writer is not called back",
    ("baseapp", "onBaseAppDataDel"): "there is one baseapp, and the writer is not called back",
    ("cellapp", "onCellAppData"): "there is one cellapp, and the writer is not called back",
    ("cellapp", "onCellAppDataDel"): "there is one cellapp, and the writer is not called back",
    ("baseapp", "onTeleportSuccess"): _ONE_BASEAPP,
    ("baseapp", "onTeleportFailure"): _ONE_BASEAPP,
    ("cellapp", "onTeleport"): "the engine never calls it either",
    **{("cellapp", f"on{step}Cell"): _ONE_CELLAPP for step in ("Entering", "Entered", "Leaving", "Left")},
}
_PARTS_FIRST = {"onClientEnabled", "onLoseCell"}

# A leading "!" marks a callback that must be a plain `def`.
_SIGNATURES = {
    ("baseapp", ENTRY): """
        onInit(isReload) onBaseAppReady(isBootstrap) onBaseAppShutDown(state) onCellAppDeath(address)
        onGlobalData(key,value) onGlobalDataDel(key) onBaseAppData(key,value) onBaseAppDataDel(key)
        onLoseChargeCB(orderID,dbid,success,data) onAutoLoadEntityCreate(entityType,dbid)
        !onReadyForLogin(isBootstrap) !onReadyForShutDown()""",
    ("baseapp", ENTITY): """
        onDestroy() onTimer(timerID,userArg) onGetCell() onLoseCell() onCreateCellFailure() onClientDeath()
        onRestore() onWriteToDB(cellData) onTeleportSuccess() onTeleportFailure() !onPreArchive()""",
    ("baseapp", PROXY): """
        onClientEnabled() onClientGetCell() onGiveClientToFailure() onStreamComplete(id,success)
        !onLogOnAttempt(ip,port,password)""",
    ("baseapp", PART): "onAttached(owner) onDetached(owner)",
    ("cellapp", ENTRY): """
        onInit(isReload) onGlobalData(key,value) onGlobalDataDel(key) onCellAppData(key,value)
        onCellAppDataDel(key) onSpaceGeometryLoaded(spaceID,path) onSpaceData(spaceID,key,value)
        onAllSpaceGeometryLoaded(spaceID,isBootstrap,path) !onReadyForLogin(groupOrder)""",
    ("cellapp", ENTITY): """
        onDestroy() onTimer(timerID,userArg) onSpaceGone() onWriteToDB() onRestore() onWitnessed(isWitnessed)
        onGetWitness() onLoseWitness() onEnteredView(entity) onLoseControlledBy(id)
        onEnterTrap(entity,rangeXZ,rangeY,controllerID,userArg)
        onLeaveTrap(entity,rangeXZ,rangeY,controllerID,userArg)
        onMove(controllerID,userData) onMoveOver(controllerID,userData) onMoveFailure(controllerID,userData)
        onTurn(controllerID,userData) onTeleport() onTeleportSuccess(nearbyEntity) onTeleportFailure()
        onEnterSpace() onLeaveSpace() onEnteringCell() onEnteredCell() onLeavingCell() onLeftCell()
        onUpdateBegin() onUpdateEnd()""",
    ("cellapp", PART): "onAttached(owner) onDetached(owner)",
    ("loginapp", ENTRY): """
        onInit(isReload) onLoginAppReady() onLoginAppShutDown() onLoseLogin(name)
        onLoginCallbackFromDB(loginName,accountName,errorCode,data)
        onCreateAccountCallbackFromDB(accountName,errorCode,data)
        !onRequestLogin(name,password,clientType,data) !onRequestCreateAccount(name,password,data)""",
    ("interfaces", ENTRY): """
        onInit(isReload) onInterfaceAppReady() onInterfaceAppShutDown() onRequestCharge(orderID,dbid,data)
        onRequestCreateAccount(name,password,data) onRequestAccountLogin(name,password,data)""",
    ("dbmgr", ENTRY): """
        onInit(isReload) onDBMgrReady() onDBMgrShutDown()
        !onReadyForShutDown() !onSelectAccountDBInterface(name)""",
    ("logger", ENTRY): """
        onInit(isReload) onLoggerAppReady() onLoggerAppShutDown() !onReadyForShutDown() !onLogWrote(line)""",
    ("bots", ENTRY): "onInit(isReload) onFinish()",
    ("bots", ENTITY): """
        onTimer(timerID,userArg) onBecomePlayer() onBecomeNonPlayer() onEnterWorld() onLeaveWorld()
        onEnterSpace() onLeaveSpace() onControlled(isControlled) onMove(controllerID,userData)
        onMoveOver(controllerID,userData) onMoveFailure(controllerID,userData)""",
    ("bots", PART): "onAttached(owner) onDetached(owner)",
}


def _row(component: str, owner: str, signature: str) -> Callback:
    name, _, parameters = signature.strip("!)").partition("(")
    return Callback(
        component,
        owner,
        name,
        tuple(filter(None, parameters.split(","))),
        may_be_async=not signature.startswith("!"),
        parts_first=name in _PARTS_FIRST,
        never=_NEVER.get((component, name), ""),
    )


CALLBACKS = tuple(_row(*key, signature) for key, text in _SIGNATURES.items() for signature in text.split())


def entry_callbacks(component: str) -> dict[str, Callback]:
    return {row.name: row for row in CALLBACKS if row.component == component and row.owner == ENTRY}


def entity_callbacks(component: str) -> dict[str, Callback]:
    return {row.name: row for row in CALLBACKS if row.component == component and row.owner != ENTRY}
