import KBEngine


def onBaseAppReady(isBootstrap):
    KBEngine.createEntityLocally("Meadow", {})


def onReadyForLogin(isBootstrap):
    return "meadow" in KBEngine.globalData
