import KBEngine


def onRequestCreateAccount(name, password, data):
    code = KBEngine.SERVER_ERR_NAME if len(name) < 3 else KBEngine.SERVER_SUCCESS
    return code, name, password, data
