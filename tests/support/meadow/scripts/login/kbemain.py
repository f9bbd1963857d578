import KBEngine


def onRequestLogin(name, password, clientType, data):
    code = KBEngine.SERVER_ERR_NAME if name == "wolf" else KBEngine.SERVER_SUCCESS
    return code, name, password, clientType, data
