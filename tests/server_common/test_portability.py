"""An author can copy any one helper to the real engine, or replace it."""

import ast
import sys

import pytest
from docs import ROOT
from entity_projects import thing
from services import script

from engine_host.services.names import in_module

HELPERS = ["background_tasks", "shared_http", "latest_request", "entity_walk", "awaitables", "entity_ask"]


@pytest.mark.parametrize("name", HELPERS)
def test_it_uses_only_libraries_and_the_engines_own_names(name):
    source = (ROOT / "server_common" / f"{name}.py").read_text()
    nodes = list(ast.walk(ast.parse(source)))
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {each.partition(".")[0] for each in imported} - sys.stdlib_module_names <= {"KBEngine", "aiohttp"}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_eh_")
            assert ast.unparse(node.value) != "KBEngine" or in_module("baseapp", node.attr)


def test_a_projects_own_module_wins(boot):
    host = boot({**thing(), **{f"scripts/server_common/{name}.py": "own = True" for name in HELPERS}})
    assert all(script(host, name).own for name in HELPERS)
