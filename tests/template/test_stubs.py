"""The stubs that `new` writes, held against the modules that scripts really get."""

import ast
import inspect

import pytest
from docs import ROOT

from engine_host.project.callbacks import CALLBACKS, ENTRY
from engine_host.project.layout import FOLDERS
from engine_host.services.names import MODULE, NAMES

CLASS_CALLBACKS = {row.name for row in CALLBACKS if row.owner != ENTRY and not row.never}


def declared(body):
    """A stub's members by name. An overloaded function has several."""
    members = {}
    for node in body:
        if isinstance(node, ast.AnnAssign | ast.FunctionDef | ast.ClassDef):
            members.setdefault(node.target.id if isinstance(node, ast.AnnAssign) else node.name, []).append(
                node
            )
    return members


def stub(module):
    return declared(ast.parse((ROOT / "engine_host/template/typings" / f"{module}.pyi").read_bytes()).body)


def class_members(members, name):
    [node] = members[name]
    bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
    inherited = [class_members(members, base.id) for base in bases if base.id in members]
    return {key: value for each in (*inherited, declared(node.body)) for key, value in each.items()}


def public(names):
    return {name for name in names if not name.startswith("_")}


def fits(node, function):
    """Whether the real function takes the fewest and the most arguments that the stub allows."""
    most = len(node.args.posonlyargs + node.args.args)
    try:
        for count in (most - len(node.args.defaults), most):
            inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def hold(stubbed, owners, unseen=frozenset()):
    """`owners` are the same thing on each component. `unseen` names exist only on instances."""
    real = public(name for owner in owners for name in dir(owner))
    assert real - public(stubbed) == set()
    assert public(stubbed) - real - unseen == set()
    for name in real:
        functions = [value for owner in owners if inspect.isfunction(value := getattr(owner, name, None))]
        for node in stubbed[name] if functions else ():
            assert isinstance(node, ast.FunctionDef) and any(fits(node, each) for each in functions), name


@pytest.fixture
def components(boot):
    host = boot({"scripts/base/kbemain.py": ""}, components=list(FOLDERS))
    return [host.components[name] for name in FOLDERS]


def test_kbengine(components):
    members, modules = stub("KBEngine"), [each.KBEngine for each in components]
    hold(members, modules)
    for name in ("Entity", "Space", "Proxy", "EntityComponent", "MemoryStream"):
        classes = [vars(module)[name] for module in modules if name in vars(module)]
        stubbed = class_members(members, name)
        # One class stands for Entity on every component, so its subclasses show more than they have.
        inherited = class_members(members, "Entity") if name in ("Space", "Proxy") else {}
        listed = {row.name for row in NAMES if row.owner == name}
        hold(stubbed, classes, {*CLASS_CALLBACKS, *inherited, *listed, "cellData"})
        assert listed <= set(stubbed)
    assert {row.name for row in NAMES if row.owner == MODULE and "*" not in row.name} <= set(members)


def test_maps(components):
    members, module = stub("KBEngine"), components[0].KBEngine
    for kind, real in (("_Map", module.entities), ("_SharedData", module.globalData)):
        assert public(class_members(members, kind)) <= set(dir(real))


def test_every_callback_can_be_completed():
    members = stub("KBEngine")
    assert {*class_members(members, "Proxy"), *class_members(members, "EntityComponent")} >= CLASS_CALLBACKS


def test_math_and_engine_host(components):
    modules = components[0].scripts.modules
    hold(stub("EngineHost"), [modules["EngineHost"]])
    hold(members := stub("Math"), [modules["Math"]])
    for name in public(members):
        hold(class_members(members, name), [getattr(modules["Math"], name)])
