"""The `KBEngine` module of every component. A name exists only on the components in its section's heading.

Most misuse is logged and does not raise. Times are seconds, except `time()`.
"""

import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, Final, Generic, TypeAlias, TypeVar, overload

from Math import Vector3

_K = TypeVar("_K")
_V = TypeVar("_V")
_Point: TypeAlias = Iterable[float]
_Params: TypeAlias = dict[str, Any] | None
_EntityCall: TypeAlias = Any  # Its methods are those that a .def file declares.
_Loaded: TypeAlias = Callable[[Any, int, int], object]  # (entity or None, dbid, wasActive)

class _Map(Generic[_K, _V]):
    def __getitem__(self, key: _K, /) -> _V: ...
    def __contains__(self, key: object, /) -> bool: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_K]: ...
    def get(self, key: _K, default: Any = None, /) -> _V | Any: ...
    def has_key(self, key: object, /) -> bool: ...
    def keys(self) -> list[_K]: ...
    def values(self) -> list[_V]: ...
    def items(self) -> list[tuple[_K, _V]]: ...

class _Entities(_Map[int, Entity]):
    @property
    def garbages(self) -> _Map[int, Entity]:
        """Destroyed entities that something still holds."""

class _SharedData(_Map[Any, Any]):
    """Other components get a copy at each assignment. Changes made in place are not sent."""

    def __setitem__(self, key: Any, value: Any, /) -> None: ...
    def __delitem__(self, key: Any, /) -> None: ...
    def update(self, values: dict[Any, Any], /) -> None: ...
    def pop(self, key: Any, /, *default: Any) -> Any: ...
    def clear(self) -> None: ...

# Every component

component: Final[str]

def publish() -> int:
    """The setting publish/state: 0 in development."""

def scriptLogType(kind: int, /) -> None:
    """Sets the level of what is printed next, to a LOG_TYPE_* constant."""

def genUUID64() -> int: ...
def hasRes(path: str, /) -> bool: ...
def getResFullPath(path: str, /) -> str:
    """Empty if there is no such resource."""

def matchPath(path: str, /) -> str:
    """The path unchanged if there is no such resource."""

def open(path: str, mode: str = ..., encoding: str = ..., /) -> IO[Any]: ...
def listPathRes(path: str, extensions: str | Sequence[str] = ..., /) -> tuple[str, ...]: ...
def urlopen(url: str, /, *options: Any) -> int:
    """Does not block. Options: callback(code, body, headers, success, url), bytes to post, headers."""

class MemoryStream:
    def append(self, typeName: str, value: Any, /) -> None: ...
    def pop(self, typeName: str, /) -> Any: ...
    def fill(self, data: builtins.bytes | MemoryStream, /) -> None: ...
    def rpos(self, position: int = ..., /) -> Any: ...
    def wpos(self, position: int = ..., /) -> Any: ...
    def bytes(self) -> builtins.bytes: ...

# All but bots

def getCustomCfg(key: str, default: Any = None, /) -> Any:
    """A customCfg/param of kbengine.xml."""

def debugTracing() -> None: ...
def registerReadFileDescriptor(fd: int, callback: Callable[[int], object], /) -> None: ...
def registerWriteFileDescriptor(fd: int, callback: Callable[[int], object], /) -> None: ...
def registerAcceptFileDescriptor(fd: int, callback: Callable[[int, int, int], object], /) -> None: ...
def registerReadDataFileDescriptor(fd: int, callback: Callable[[int, bytes, int], object], /) -> None: ...
def deregisterReadFileDescriptor(fd: int, /) -> None: ...
def deregisterWriteFileDescriptor(fd: int, /) -> None: ...
def deregisterAcceptFileDescriptor(fd: int, /) -> None: ...
def deregisterReadDataFileDescriptor(fd: int, /) -> None: ...
def writeFileDescriptor(fd: int, data: bytes, callback: Callable[[int, int, int], object], /) -> None: ...

# baseapp, cellapp, interfaces, dbmgr

def executeRawDatabaseCommand(
    sql: str,
    callback: Callable[[Any, Any, Any, Any], object] | None = None,
    threadID: int = ...,
    dbInterfaceName: str = ...,
    /,
) -> None:
    """Later callback(rows, affectedRows, insertID, error)."""

# loginapp, interfaces, dbmgr, logger

def addTimer(first: float, repeat: float, callback: Callable[[int], object], /) -> int:
    """Not on baseapp or cellapp, where timers belong to entities."""

def delTimer(timerID: int, /) -> int: ...

# baseapp, cellapp

entities: Final[_Entities]
globalData: Final[_SharedData]

def time() -> int:
    """The count of ticks, not seconds."""

def isShuttingDown() -> bool: ...
def reloadScript(fullReload: bool = True, /) -> None: ...
def address() -> tuple[int, int]: ...
def getAppFlags() -> int: ...
def setAppFlags(flags: int, /) -> None: ...
def addWatcher(path: str, typeName: str, read: Callable[[], Any], /) -> None: ...
def delWatcher(path: str, /) -> bool: ...
@overload
def createEntity(entityType: str, params: _Params = None, /) -> Entity:
    """On baseapp, the same as createEntityLocally."""

@overload
def createEntity(
    entityType: str, spaceID: int, position: _Point, direction: _Point, params: _Params = None, /
) -> Entity:
    """On cellapp, an entity with no base."""

# baseapp, cellapp, bots

def kbassert() -> None: ...
def getWatcher(path: str, /) -> Any: ...
def getWatcherDir(path: str, /) -> tuple[str, ...]: ...

# baseapp

baseAppData: Final[_SharedData]

def createEntityLocally(entityType: str, params: _Params = None, /) -> Entity: ...
def createEntityAnywhere(
    entityType: str, params: _Params = None, callback: Callable[[Any], object] | None = None, /
) -> None:
    """The entity is created later, and passed to the callback."""

def createEntityRemotely(
    entityType: str,
    base: _EntityCall,
    params: _Params = None,
    callback: Callable[[Any], object] | None = None,
    /,
) -> None: ...
def createEntityFromDBID(
    entityType: str, dbid: int, callback: _Loaded | None = None, dbInterfaceName: str = ..., /
) -> None:
    """Later callback(entity or None, dbid, wasActive)."""

def createEntityAnywhereFromDBID(
    entityType: str, dbid: int, callback: _Loaded | None = None, dbInterfaceName: str = ..., /
) -> None: ...
def createEntityRemotelyFromDBID(
    entityType: str,
    dbid: int,
    base: _EntityCall,
    callback: _Loaded | None = None,
    dbInterfaceName: str = ...,
    /,
) -> None: ...
def lookUpEntityByDBID(
    entityType: str, dbid: int, callback: Callable[[Any], object], dbInterfaceName: str = ..., /
) -> None:
    """The callback gets the entity if it is live, else whether it is stored."""

def deleteEntityByDBID(
    entityType: str, dbid: int, callback: Callable[[Any], object], dbInterfaceName: str = ..., /
) -> None:
    """The callback gets the entity if it is live, else whether it was deleted."""

def charge(
    orderID: str, dbid: int, data: bytes, callback: Callable[[str, int, bool, bytes], object], /
) -> None: ...
def quantumPassedPercent() -> int: ...

# cellapp

cellAppData: Final[_SharedData]

def spaces() -> dict[int, Entity]: ...
def entitiesForSpace(spaceID: int, /) -> dict[int, Entity]: ...
def setSpaceData(spaceID: int, key: str, value: str, /) -> None: ...
def getSpaceData(spaceID: int, key: str, /) -> str: ...
def delSpaceData(spaceID: int, key: str, /) -> None: ...
def addSpaceGeometryMapping(
    spaceID: int, mapper: Any, path: str, shouldLoadOnServer: bool = True, params: Any = None, /
) -> None: ...
def getSpaceGeometryMapping(spaceID: int, /) -> str: ...
def raycast(spaceID: int, /, *layerFromTo: Any) -> Any: ...

# interfaces

def accountLoginResponse(name: str, realName: str, data: bytes, errorCode: int, /) -> None: ...
def createAccountResponse(name: str, realName: str, data: bytes, errorCode: int, /) -> None: ...
def chargeResponse(orderID: str, data: bytes, errorCode: int, /) -> None: ...

# bots

bots: Final[_Map[int, Any]]

def addBots(total: int, perTick: int = ..., tickSeconds: float = ..., /) -> None: ...
def callback(delay: float, function: Callable[[], object], /) -> int: ...
def cancelCallback(callbackID: int, /) -> None: ...
def player() -> Entity | None: ...
def fireEvent(name: str, /, *args: Any) -> None:
    """Not on engine-host."""

def disconnect() -> None:
    """Not on engine-host."""

# Entities: baseapp, cellapp, bots

class _Holder:
    className: Final[str]
    isDestroyed: Final[bool]
    base: _EntityCall
    cell: _EntityCall
    client: _EntityCall
    allClients: _EntityCall
    otherClients: _EntityCall
    def __getattr__(self, name: str) -> Any:
        """A property or a component that the .def file declares."""
    def __setattr__(self, name: str, value: Any) -> None: ...
    def addTimer(self, first: float, repeat: float, userArg: int, /) -> int:
        """Leads to onTimer(timerID, userArg). A `repeat` of 0 means once."""
    def delTimer(self, timerID: int | str, /) -> int:
        """Takes an id, or "All"."""
    def clientEntity(self, entityID: int, /) -> _EntityCall: ...
    def onDestroy(self) -> Any:
        """Callback on baseapp, cellapp."""
    def onTimer(self, timerID: Any, userArg: Any, /) -> Any:
        """Callback on baseapp, cellapp, bots."""
    def onGetCell(self) -> Any:
        """Callback on baseapp."""
    def onLoseCell(self) -> Any:
        """Callback on baseapp."""
    def onCreateCellFailure(self) -> Any:
        """Callback on baseapp."""
    def onClientDeath(self) -> Any:
        """Callback on baseapp."""
    def onWriteToDB(self, *args: Any, **kwargs: Any) -> Any:
        """Callback on baseapp gives (cellData); cellapp gives ()."""
    def onPreArchive(self) -> Any:
        """Callback on baseapp. It cannot be `async def`."""
    def onSpaceGone(self) -> Any:
        """Callback on cellapp."""
    def onWitnessed(self, isWitnessed: Any, /) -> Any:
        """Callback on cellapp."""
    def onGetWitness(self) -> Any:
        """Callback on cellapp."""
    def onLoseWitness(self) -> Any:
        """Callback on cellapp."""
    def onEnteredView(self, entity: Any, /) -> Any:
        """Callback on cellapp."""
    def onLoseControlledBy(self, id: Any, /) -> Any:
        """Callback on cellapp."""
    def onEnterTrap(self, entity: Any, rangeXZ: Any, rangeY: Any, controllerID: Any, userArg: Any, /) -> Any:
        """Callback on cellapp."""
    def onLeaveTrap(self, entity: Any, rangeXZ: Any, rangeY: Any, controllerID: Any, userArg: Any, /) -> Any:
        """Callback on cellapp."""
    def onMove(self, controllerID: Any, userData: Any, /) -> Any:
        """Callback on cellapp, bots."""
    def onMoveOver(self, controllerID: Any, userData: Any, /) -> Any:
        """Callback on cellapp, bots."""
    def onMoveFailure(self, controllerID: Any, userData: Any, /) -> Any:
        """Callback on cellapp, bots."""
    def onTurn(self, controllerID: Any, userData: Any, /) -> Any:
        """Callback on cellapp."""
    def onTeleportSuccess(self, nearbyEntity: Any, /) -> Any:
        """Callback on cellapp."""
    def onTeleportFailure(self) -> Any:
        """Callback on cellapp."""
    def onEnterSpace(self) -> Any:
        """Callback on cellapp, bots."""
    def onLeaveSpace(self) -> Any:
        """Callback on cellapp, bots."""
    def onUpdateBegin(self) -> Any:
        """Callback on cellapp."""
    def onUpdateEnd(self) -> Any:
        """Callback on cellapp."""
    def onBecomePlayer(self) -> Any:
        """Callback on bots."""
    def onBecomeNonPlayer(self) -> Any:
        """Callback on bots."""
    def onEnterWorld(self) -> Any:
        """Callback on bots."""
    def onLeaveWorld(self) -> Any:
        """Callback on bots."""
    def onControlled(self, isControlled: Any, /) -> Any:
        """Callback on bots."""

class Entity(_Holder):
    id: Final[int]
    def getComponent(self, typeName: str, all: bool = False, /) -> Any: ...
    def registerEvent(self, name: str, callback: Callable[..., object], /) -> bool: ...
    def deregisterEvent(self, name: str, callback: Callable[..., object], /) -> bool: ...
    def fireEvent(self, name: str, /, *args: Any) -> bool: ...
    def destroy(self, deleteFromDB: bool = False, writeToDB: bool = ...) -> None:
        """A base must have lost its cell first. On cellapp it takes no arguments."""
    @overload
    def writeToDB(
        self,
        callback: Callable[[bool, Any], object] | None = None,
        shouldAutoLoad: bool = ...,
        dbInterfaceName: str = ...,
        /,
    ) -> None:
        """On baseapp. Later callback(success, entity)."""
    @overload
    def writeToDB(self, shouldAutoLoad: bool, dbInterfaceName: str = ..., /) -> None:
        """On cellapp."""

    # baseapp
    databaseID: Final[int]
    databaseInterfaceName: Final[str]
    cellData: dict[str, Any]
    shouldAutoArchive: int
    shouldAutoBackup: int
    def createCellEntity(self, cellInThatSpace: _EntityCall, /) -> None:
        """Later onGetCell or onCreateCellFailure."""
    def createCellEntityInNewSpace(self, cellappIndex: int | None, /) -> None: ...
    def destroyCellEntity(self) -> None:
        """Later onLoseCell."""

    # cellapp, bots
    spaceID: Final[int]
    @property
    def position(self) -> Vector3:
        """A live view: `position.x = 8` moves the entity. Y is up."""
    @position.setter
    def position(self, value: _Point) -> None: ...
    @property
    def direction(self) -> Vector3:
        """Roll, pitch and yaw, as floats."""
    @direction.setter
    def direction(self, value: _Point) -> None: ...
    def moveToPoint(
        self,
        destination: _Point,
        velocity: float,
        distance: float,
        userData: Any,
        face: bool,
        vertical: bool,
        /,
    ) -> int:
        """Returns a controller's id. Leads to onMove, then onMoveOver or onMoveFailure."""
    def cancelController(self, controllerID: int | str, /) -> None: ...

    # cellapp
    hasWitness: Final[bool]
    isWitnessed: Final[bool]
    isOnGround: Final[bool]
    controlledBy: _EntityCall
    layer: int
    topSpeed: float
    topSpeedY: float
    volatileInfo: Any
    def isReal(self) -> bool: ...
    def entitiesInRange(
        self, radius: float, entityType: str | None = None, position: _Point | None = None, /
    ) -> list[Entity]:
        """In a square on X and Z, this entity included."""
    def entitiesInView(self, pending: bool = False, /) -> list[Entity]: ...
    def getWitnesses(self) -> tuple[Entity, ...]: ...
    def setViewRadius(self, radius: float, hysteresis: float, /) -> int: ...
    def getViewRadius(self) -> float: ...
    def getViewHystArea(self) -> float: ...
    def debugView(self) -> None: ...
    def addProximity(self, rangeXZ: float, rangeY: float, userArg: int, /) -> int:
        """Leads to onEnterTrap and onLeaveTrap."""
    def addYawRotator(self, targetYaw: float, velocity: float, userData: Any, /) -> int: ...
    def moveToEntity(
        self,
        entityID: int,
        velocity: float,
        distance: float,
        userData: Any,
        face: bool,
        vertical: bool,
        offset: _Point = ...,
        /,
    ) -> int: ...
    def accelerate(self, kind: str, acceleration: float, /) -> float: ...
    def canNavigate(self) -> bool: ...
    def navigate(
        self,
        destination: _Point,
        velocity: float,
        distance: float,
        maxMoveDistance: float,
        maxSearchDistance: float,
        face: bool,
        layer: int,
        userData: Any,
        /,
    ) -> int: ...
    def navigatePathPoints(
        self, destination: _Point, maxSearchDistance: float, layer: int, /
    ) -> list[Vector3]: ...
    def getRandomPoints(self, centre: _Point, radius: float, count: int, layer: int, /) -> list[Vector3]: ...
    def teleport(self, nearby: _EntityCall, position: _Point, direction: _Point, /) -> None: ...
    def destroySpace(self) -> None: ...

    # bots
    clientapp: Any
    velocity: float
    def isPlayer(self) -> bool: ...

class Space(Entity):
    """On baseapp it makes its cell, in a new space, by itself."""

    createToCellappIndex: int

class Proxy(Entity):
    """On baseapp: an entity that a client can control."""

    hasClient: Final[bool]
    clientEnabled: Final[bool]
    clientAddr: Final[tuple[int, int]]
    roundTripTime: Final[float]
    timeSinceHeardFromClient: Final[float]
    def giveClientTo(self, proxy: Any, /) -> None: ...
    def disconnect(self) -> None: ...
    def getClientType(self) -> int: ...
    def getClientDatas(self) -> tuple[bytes, bytes]:
        """The data that came with the login, and with the registration."""
    def streamStringToClient(self, data: str, description: str = "", id: int = -1, /) -> int: ...
    def streamFileToClient(self, resource: str, description: str = "", id: int = -1, /) -> int: ...
    def onClientEnabled(self) -> Any:
        """Callback on baseapp."""
    def onClientGetCell(self) -> Any:
        """Callback on baseapp."""
    def onGiveClientToFailure(self) -> Any:
        """Callback on baseapp."""
    def onStreamComplete(self, id: Any, success: Any, /) -> Any:
        """Callback on baseapp."""
    def onLogOnAttempt(self, ip: Any, port: Any, password: Any, /) -> Any:
        """Callback on baseapp. It cannot be `async def`."""

class EntityComponent(_Holder):
    name: Final[str]
    owner: Final[Entity]
    ownerID: Final[int]
    def onAttached(self, owner: Any, /) -> Any:
        """Callback on baseapp, cellapp, bots."""
    def onDetached(self, owner: Any, /) -> Any:
        """Callback on baseapp, cellapp, bots."""

# Constants

SERVER_SUCCESS: Final[int]
SERVER_ERR_SRV_NO_READY: Final[int]
SERVER_ERR_SRV_OVERLOAD: Final[int]
SERVER_ERR_ILLEGAL_LOGIN: Final[int]
SERVER_ERR_NAME_PASSWORD: Final[int]
SERVER_ERR_NAME: Final[int]
SERVER_ERR_PASSWORD: Final[int]
SERVER_ERR_ACCOUNT_CREATE_FAILED: Final[int]
SERVER_ERR_BUSY: Final[int]
SERVER_ERR_ACCOUNT_LOGIN_ANOTHER: Final[int]
SERVER_ERR_ACCOUNT_IS_ONLINE: Final[int]
SERVER_ERR_PROXY_DESTROYED: Final[int]
SERVER_ERR_ENTITYDEFS_NOT_MATCH: Final[int]
SERVER_ERR_IN_SHUTTINGDOWN: Final[int]
SERVER_ERR_NAME_MAIL: Final[int]
SERVER_ERR_ACCOUNT_LOCK: Final[int]
SERVER_ERR_ACCOUNT_DEADLINE: Final[int]
SERVER_ERR_ACCOUNT_NOT_ACTIVATED: Final[int]
SERVER_ERR_VERSION_NOT_MATCH: Final[int]
SERVER_ERR_OP_FAILED: Final[int]
SERVER_ERR_SRV_STARTING: Final[int]
SERVER_ERR_ACCOUNT_REGISTER_NOT_AVAILABLE: Final[int]
SERVER_ERR_CANNOT_USE_MAIL: Final[int]
SERVER_ERR_NOT_FOUND_ACCOUNT: Final[int]
SERVER_ERR_DB: Final[int]
SERVER_ERR_USER1: Final[int]
SERVER_ERR_USER2: Final[int]
SERVER_ERR_USER3: Final[int]
SERVER_ERR_USER4: Final[int]
SERVER_ERR_USER5: Final[int]
SERVER_ERR_USER6: Final[int]
SERVER_ERR_USER7: Final[int]
SERVER_ERR_USER8: Final[int]
SERVER_ERR_USER9: Final[int]
SERVER_ERR_USER10: Final[int]
SERVER_ERR_LOCAL_PROCESSING: Final[int]
SERVER_ERR_ACCOUNT_RESET_PASSWORD_NOT_AVAILABLE: Final[int]
SERVER_ERR_ACCOUNT_LOGIN_ANOTHER_SERVER: Final[int]
LOG_TYPE_NORMAL: Final[int]
LOG_TYPE_INFO: Final[int]
LOG_TYPE_ERR: Final[int]
LOG_TYPE_DBG: Final[int]
LOG_TYPE_WAR: Final[int]
NEXT_ONLY: Final[int]
LOG_ON_REJECT: Final[int]
LOG_ON_ACCEPT: Final[int]
LOG_ON_WAIT_FOR_DESTROY: Final[int]
APP_FLAGS_NONE: Final[int]
APP_FLAGS_NOT_PARTCIPATING_LOAD_BALANCING: Final[int]
