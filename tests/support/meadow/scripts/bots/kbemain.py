import tally


def onFinish():
    print("bots:", dict(sorted(tally.counts.items())))
