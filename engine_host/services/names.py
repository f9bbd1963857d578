"""Every name that KBEngine or Nex gives to scripts, and the components on which it does."""

from __future__ import annotations

import functools
from typing import NamedTuple

MODULE = "KBEngine"

_EVERYWHERE = "baseapp cellapp loginapp interfaces dbmgr logger bots"
_SERVERS = "baseapp cellapp loginapp interfaces dbmgr logger"
_VECTOR = "x y length lengthSquared distTo() distSqrTo() scale() dot() normalise() tuple() list() set()"
_MAP = "has_key() keys() values() items() get()"

# By owner and components. A function ends in "()", and a family of constants in "*".
_NAMES = {
    (MODULE, _EVERYWHERE): """
        component publish() scriptLogType() LOG_TYPE_* genUUID64() urlopen() MemoryStream()
        hasRes() getResFullPath() matchPath() open() listPathRes()""",
    (MODULE, _SERVERS): """
        NEXT_ONLY getCustomCfg() debugTracing() registerReadFileDescriptor() deregisterReadFileDescriptor()
        registerWriteFileDescriptor() deregisterWriteFileDescriptor() registerAcceptFileDescriptor()
        deregisterAcceptFileDescriptor() registerReadDataFileDescriptor() deregisterReadDataFileDescriptor()
        writeFileDescriptor()""",
    (MODULE, "baseapp cellapp loginapp interfaces dbmgr"): "SERVER_SUCCESS SERVER_ERR_*",
    (MODULE, "baseapp cellapp interfaces dbmgr"): "executeRawDatabaseCommand()",
    (MODULE, "loginapp interfaces dbmgr logger"): "addTimer() delTimer()",
    (MODULE, "baseapp cellapp bots"): "Entity EntityComponent kbassert() getWatcher() getWatcherDir()",
    (MODULE, "baseapp cellapp"): """
        Space entities globalData time() createEntity() reloadScript() isShuttingDown() address()
        getAppFlags() setAppFlags() APP_FLAGS_* addWatcher() delWatcher()""",
    (MODULE, "baseapp"): """
        Proxy baseAppData LOG_ON_* createEntityLocally() createEntityAnywhere() createEntityRemotely()
        createEntityFromDBID() createEntityAnywhereFromDBID() createEntityRemotelyFromDBID()
        lookUpEntityByDBID() deleteEntityByDBID() charge() quantumPassedPercent()""",
    (MODULE, "cellapp"): """
        cellAppData addSpaceGeometryMapping() getSpaceGeometryMapping() setSpaceData() getSpaceData()
        delSpaceData() raycast() spaces() entitiesForSpace()""",
    (MODULE, "interfaces"): "accountLoginResponse() createAccountResponse() chargeResponse()",
    (MODULE, "bots"): """
        bots addBots() callback() cancelCallback() player() fireEvent() getSpaceData() disconnect()""",
    ("Entity", "baseapp cellapp bots"): """
        id className isDestroyed addTimer() delTimer() getComponent() registerEvent() deregisterEvent()
        fireEvent()""",
    ("Entity", "baseapp cellapp"): "client destroy() writeToDB()",
    ("Entity", "cellapp bots"): "base spaceID position direction moveToPoint() cancelController()",
    ("Entity", "baseapp bots"): "cell",
    ("Entity", "baseapp"): """
        databaseID databaseInterfaceName shouldAutoArchive shouldAutoBackup createCellEntity()
        createCellEntityInNewSpace() destroyCellEntity()""",
    ("Entity", "cellapp"): """
        allClients otherClients isWitnessed hasWitness isOnGround layer topSpeed topSpeedY controlledBy
        volatileInfo isReal() clientEntity() setViewRadius() getViewRadius() getViewHystArea()
        entitiesInView() debugView() getWitnesses() entitiesInRange() addProximity() addYawRotator()
        moveToEntity() accelerate() canNavigate() navigate() navigatePathPoints() getRandomPoints()
        teleport() destroySpace()""",
    ("Entity", "bots"): "clientapp velocity isPlayer()",
    ("Proxy", "baseapp"): """
        hasClient clientEnabled clientAddr roundTripTime timeSinceHeardFromClient giveClientTo()
        getClientType() getClientDatas() streamStringToClient() streamFileToClient() disconnect()""",
    ("Space", "baseapp"): "createToCellappIndex",
    ("EntityComponent", "baseapp cellapp bots"): """
        name className isDestroyed owner ownerID addTimer() delTimer()""",
    ("EntityComponent", "baseapp cellapp"): "client",
    ("EntityComponent", "baseapp bots"): "cell",
    ("EntityComponent", "cellapp bots"): "base",
    ("EntityComponent", "cellapp"): "allClients otherClients clientEntity()",
    ("entities", "baseapp cellapp"): f"{_MAP} garbages",
    ("Math.Vector2", _EVERYWHERE): f"{_VECTOR} cross2D()",
    ("Math.Vector3", _EVERYWHERE): f"{_VECTOR} z cross2D() flatDistTo() flatDistSqrTo()",
    ("Math.Vector4", _EVERYWHERE): f"{_VECTOR} z w",
}


class Name(NamedTuple):
    owner: str  # MODULE, one of its attributes, or a class of `Math`.
    name: str
    is_function: bool
    components: tuple[str, ...]


NAMES = tuple(
    Name(owner, word.removesuffix("()"), word.endswith("()"), tuple(components.split()))
    for (owner, components), words in _NAMES.items()
    for word in words.split()
)


@functools.cache
def _words(component: str) -> tuple[frozenset[str], tuple[str, ...]]:
    names = [row.name for row in NAMES if row.owner == MODULE and component in row.components]
    return frozenset(names), tuple(name[:-1] for name in names if name.endswith("*"))


def in_module(component: str, name: str) -> bool:
    """Whether the engine's `KBEngine` module has this name on this component."""
    exact, families = _words(component)
    return name in exact or name.startswith(families)
