import KBEngine


def onRequestAccountLogin(name, password, data):
    def answer(timer):
        KBEngine.accountLoginResponse(name, name, data, KBEngine.SERVER_ERR_LOCAL_PROCESSING)

    KBEngine.addTimer(0.2, 0, answer)
