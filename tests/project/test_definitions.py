import random
import re

import pytest
from entity_projects import definition, fixed_dict, prop, thing
from hosts import write_project

from engine_host import HostError
from engine_host.project.def_reader import load_definitions
from engine_host.project.layout import Extension, ExtensionEntity, Project

DEFS = "scripts/entity_defs/"
RICH = {
    **thing(
        prop("own", "ARRAY<of>ITEM</of>", "base_and_client", persistent="TRUE"),
        types="<ID>UINT8</ID>" + fixed_dict("ITEM", id="ID"),
        more="<Parent>Root</Parent><Interfaces><interface>Named</interface></Interfaces>"
        "<Components><z><Type>Pack</Type></z><a><Type>Pack</Type><Persistent>false</Persistent></a></Components>"
        "<BaseMethods><buy><Exposed/><Arg>ID</Arg></buy></BaseMethods>",
    ),
    DEFS + "Root.def": definition(prop("inherited", "FLOAT")),
    DEFS + "interfaces/Named.def": definition(prop("title", "UNICODE"), prop("hp", "INT8", "ALL_CLIENTS")),
    DEFS + "components/Pack.def": definition(prop("slots", "INT32")),
    "scripts/base/components/Pack.py": "raise AssertionError('no script is run')",
}


def load(folder, files, faults=None):
    return load_definitions(Project.open(write_project(folder, files)), faults)


def test_definitions_are_merged_without_running_a_script(tmp_path):
    merged = load(tmp_path, RICH).entities["Thing"]
    assert list(merged.properties["base"]) == ["own", "title", "inherited"]
    assert list(merged.properties["client"]) == ["own", "hp"]
    assert merged.properties["base"]["own"].persistent
    assert merged.properties["cell"]["hp"].place == (tmp_path / DEFS / "interfaces/Named.def", 3)
    assert [(part.name, part.persistent) for part in merged.parts.values()] == [("a", False), ("z", True)]
    assert merged.methods["base"]["buy"].exposed
    assert merged.sides == {"base"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (thing(prop("a", "INT23")), r"Thing.def:2: unknown type 'INT23'; the nearest is INT"),
        (thing(prop("a", "INT8", "BSE")), r"Thing.def:2: .*unknown flags BSE; the nearest is BASE"),
        (thing("<a><Flags>BASE</Flags></a>"), r"Thing.def:2: the property a has no <Type>"),
        (thing(prop("a", "ARRAY")), r"Thing.def:2: an ARRAY needs"),
        (thing(prop("position", "INT8")), r"Thing.def:2: position is a name that the engine reserves"),
        (thing(prop("a", "INT8"), prop("a", "INT8")), r"Thing.def:3: .*member named a, at .*Thing.def:2"),
        (thing(prop("a", "INT8"), more="<CellMethods><a/></CellMethods>"), r"Thing.def:3: .*member named a"),
        (thing(more="<Parent>Thing</Parent>"), r"Thing.def:3: Thing.def includes itself"),
        (thing(more="<Parent>../x</Parent>"), r"Thing.def:3: '../x' is not the name"),
        (thing(more="<Interfaces><Type>No</Type></Interfaces>"), r"Thing.def:3: .*No.def, which does not"),
        (thing(types="<_A>INT8</_A>"), r"types.xml:1: .*underscore"),
        (thing(types="<A>LATER</A><LATER>INT8</LATER>"), r"types.xml:1: unknown type 'LATER'"),
        (thing(types="<A>FIXED_DICT</A>"), r"types.xml:1: .*at least one key"),
        ({**thing(), "scripts/entities.xml": "<r>\n<Lost/></r>"}, r"entities.xml:2: .*Lost.def, which"),
        ({**thing(), "scripts/entities.xml": "<r><Thing/>\n<Thing/></r>"}, r"entities.xml:2: .*already"),
        ({**thing(), "scripts/entities.xml": "<r><Thing hasCell='true'/></r>"}, r"cell.Thing.py does not"),
        ({name: text for name, text in RICH.items() if "Pack.py" not in name}, r"Pack.py does not exist"),
    ],
)
def test_a_fault_gets_file_line_and_cause(tmp_path, files, message):
    with pytest.raises(HostError, match=message):
        load(tmp_path, files)


def test_faults_can_be_collected(tmp_path):
    faults = []
    loaded = load(tmp_path, thing(prop("a", "NO"), prop("b", "INT8"), prop("c", "INT8", "NO")), faults)
    assert [fault.line for fault in faults] == [2, 4]
    assert list(loaded.entities["Thing"].properties["base"]) == ["b"]


def test_definitions_that_double_on_each_line_are_refused(tmp_path):
    types = "<T0>INT8</T0>" + "".join(fixed_dict(f"T{n + 1}", a=f"T{n}", b=f"T{n}") for n in range(30))
    with pytest.raises(HostError, match="100,000 keys at most"):
        load(tmp_path / "types", thing(types=types))
    twice = "<Interfaces><Type>I{0}</Type><Type>I{0}</Type></Interfaces>".format
    files = {f"{DEFS}interfaces/I{n}.def": definition(more=twice(n + 1) * (n < 40)) for n in range(41)}
    with pytest.raises(HostError, match="more than 200 definition files"):
        load(tmp_path / "interfaces", {**files, **thing(more=twice(0))})


def test_an_extension_comes_before_the_project(tmp_path):
    files = {
        **thing(prop("a", "BAG_ID"), more="<Components><bag><Type>BagPart</Type></bag></Components>"),
        "bag/entity_defs/types.xml": "<root><BAG_ID>UINT8</BAG_ID></root>",
        "bag/entity_defs/components/BagPart.def": definition(prop("slots", "BAG_ID")),
        "bag/base/components/BagPart.py": "",
        "bag/BagShop.def": definition(),
        "bag/base/BagShop.py": "",
    }
    project, folder = Project.open(write_project(tmp_path, files)), tmp_path / "bag"
    shop = ExtensionEntity("BagShop", folder / "BagShop.def", has_base=True)
    project.extensions.append(Extension("Bag", folder, folder / "plugin.json", (shop,)))
    loaded = load_definitions(project)
    assert list(loaded.entities) == ["BagShop", "Thing"]
    assert loaded.parts["BagPart"].scripts == {"base": folder / "base/components/BagPart.py"}


def test_scrambled_definitions_load_or_name_their_place(tmp_path):
    chance, refused = random.Random(2), 0
    sources = [name for name in RICH if not name.endswith(".py")]
    words = [
        *sorted({word for name in sources for word in re.findall(r"\w+", RICH[name])}),
        "ARRAY",
        "é",
        "0",
    ]
    for _ in range(400):
        name = chance.choice(sources)
        old = chance.choice(re.findall(r"\w+", RICH[name]))
        files = {**RICH, name: re.sub(rf"\b{old}\b", chance.choice(words), RICH[name])}
        faults = []
        load(tmp_path, files, faults)
        assert all(fault.path and fault.line for fault in faults)
        refused += bool(faults)
    assert 50 < refused < 380
