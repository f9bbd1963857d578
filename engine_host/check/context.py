"""What every check of one component's scripts works with."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property

from engine_host.check.calls import CallGraph
from engine_host.check.entities import EntityNames
from engine_host.check.findings import Code, Findings
from engine_host.check.program import Program
from engine_host.check.scopes import Scope
from engine_host.check.values import Resolver
from engine_host.project.definitions import Definitions, Side
from engine_host.project.layout import Project

SIDES: dict[str, Side] = {"baseapp": "base", "cellapp": "cell"}


@dataclass
class Context:
    project: Project
    definitions: Definitions
    program: Program
    findings: Findings

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.program)

    @cached_property
    def graph(self) -> CallGraph:
        return CallGraph(self.resolver)

    @cached_property
    def entities(self) -> EntityNames:
        return EntityNames(self.resolver, self.graph, self.definitions)

    def report(self, scope: Scope, node: ast.AST, code: Code, message: str, subject: str = "") -> None:
        if not self.program.is_helper(scope.path):
            # A formatter moves a comment to the end of a call that it wraps.
            last_line = node.end_lineno if isinstance(node, ast.expr) else None
            self.findings.add(scope.finding(node, code, message), last_line, subject)

    def place(self, scope: Scope, node: ast.AST) -> str:
        return self.findings.place(scope.path, getattr(node, "lineno", 1))


def spelling(node: ast.expr) -> str:
    """An expression as a message shows it: short, and without arguments."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{spelling(owner)}.{name}"
        case ast.Call(function):
            return f"{spelling(function)}()"
        case ast.Subscript(container):
            return f"{spelling(container)}[...]"
    return "(...)"
