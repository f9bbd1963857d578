"""Which expressions stand for entities."""

from __future__ import annotations

import ast

from engine_host.check.calls import CallGraph
from engine_host.check.scopes import Scope
from engine_host.check.values import ENTITIES, ENTITY, Instance, Resolver
from engine_host.project.callbacks import entity_callbacks
from engine_host.project.definitions import Definitions

#: These keep their values when the entity is destroyed, and any thread may read them.
CONSTANT_MEMBERS = frozenset(("id", "className", "ownerID", "__class__"))

_ENTITY_PARAMETERS = ("entity", "owner", "nearbyEntity")
_MEMBERS = """
    isDestroyed databaseID cellData writeToDB addTimer delTimer createCellEntity destroyCellEntity
    giveClientTo spaceID allClients otherClients moveToPoint moveToEntity addProximity entitiesInRange"""
_ENGINE_MEMBERS = frozenset(_MEMBERS.split())


class EntityNames:
    """Goes by where a value came from, and for a parameter by its callers, then by how it is used."""

    def __init__(self, resolver: Resolver, graph: CallGraph, definitions: Definitions) -> None:
        self._resolver = resolver
        self._graph = graph
        self._callbacks = entity_callbacks(resolver.program.component)
        self._known: dict[tuple[Scope, str], bool] = {}
        # A name such as `avatar` is evidence only together with one of that type's members.
        self._members = {
            name.lower(): set().union(*each.properties.values(), *each.methods.values())
            for name, each in definitions.entities.items()
        }
        self._members["player"] = {member for members in self._members.values() for member in members}

    def is_entity(self, node: ast.expr, scope: Scope) -> bool:
        if isinstance(node, ast.Name):
            return self.is_entity_name(node.id, scope)
        return self._made_as_entity(node, scope)

    def holds_entities(self, node: ast.expr, scope: Scope) -> bool:
        return not {ENTITIES, "KBEngine.entities.items()"}.isdisjoint(self._resolver.of(node, scope))

    def _made_as_entity(self, node: ast.expr, scope: Scope) -> bool:
        return any(
            each == ENTITY or (isinstance(each, Instance) and self._resolver.is_entity_class(each.cls))
            for each in self._resolver.of(node, scope)
        )

    def is_entity_name(self, name: str, scope: Scope) -> bool:
        home = scope.home_of(name)
        if home is None:
            return False
        if (home, name) not in self._known:
            self._known[home, name] = False
            made = self._made_as_entity(ast.Name(name), home)
            self._known[home, name] = made or (home.is_function and self._is_given_entity(name, home))
        return self._known[home, name]

    def _is_given_entity(self, name: str, function: Scope) -> bool:
        resolver = self._resolver
        if name == function.self_name:
            return False
        for value, scope in function.bindings[name]:
            if isinstance(value, ast.Name) and self.is_entity(value, scope):
                return True
            if isinstance(value, ast.arg) and self._is_entity_parameter(name, function):
                return True
        if any(not isinstance(each, str) for each in resolver.named(name, function)):
            return False
        used = {getattr(at.parents[read], "attr", None) for read, at in function.reads.get(name, ())}
        return not used.isdisjoint(_ENGINE_MEMBERS) or not used.isdisjoint(self._members.get(name, ()))

    def _is_entity_parameter(self, name: str, function: Scope) -> bool:
        callback = function.self_name and self._callbacks.get(function.name)
        if callback and function.parent and self._resolver.is_entity_class(function.parent):
            roles = dict(zip(function.parameters[1:], callback.parameters, strict=False))
            return roles.get(name) in _ENTITY_PARAMETERS
        for call, scope in self._graph.callers(function):
            given = self._graph.arguments(call, scope, function).get(name)
            if given and self.is_entity(given, scope):
                return True
        return name == "entity" and not self._resolver.named(name, function)
