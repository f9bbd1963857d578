"""Counts the players, and warns when there are more than `limit`."""

from engine_host import hookimpl


def create_plugin(host, settings):
    return Crowd(host.service.log, settings.integer("limit", 100))


class Crowd:
    def __init__(self, log, limit):
        self.log = log
        self.limit = limit
        self.players = set()

    @hookimpl
    def entity_created(self, component, entity):
        if component.name == "baseapp" and entity.className == "Account":
            self.players.add(entity.id)
            if len(self.players) == self.limit + 1:
                self.log.warning(f"crowd: {len(self.players)} players are online")

    @hookimpl
    def entity_destroyed(self, component, entity):
        if component.name == "baseapp":
            self.players.discard(entity.id)
