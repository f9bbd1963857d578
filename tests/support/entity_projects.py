"""Small projects with entities, written in a few words."""


def prop(name, kind, flags="BASE", default="", persistent=False, more=""):
    return (
        f"<{name}><Type>{kind}</Type><Flags>{flags}</Flags><Default>{default}</Default>"
        f"<Persistent>{persistent}</Persistent>{more}</{name}>"
    )


def definition(*properties, more=""):
    return "<root><Properties>\n" + "\n".join(properties) + f"\n</Properties>{more}</root>"


def entity_class(name, body="    pass", base="Entity"):
    return f"import KBEngine\n\nclass {name}(KBEngine.{base}):\n{body}\n"


def thing(*properties, more="", body="    pass", types="", cell=None):
    """A project whose one entity type is Thing."""
    files = {
        "scripts/entities.xml": "<root><Thing/></root>",
        "scripts/entity_defs/Thing.def": definition(*properties, more=more),
        "scripts/entity_defs/types.xml": f"<root>{types}</root>",
        "scripts/base/Thing.py": entity_class("Thing", body),
    }
    if cell is not None:
        files["scripts/cell/Thing.py"] = entity_class("Thing", cell)
    return files


def fixed_dict(type_name, more="", **keys):
    body = "".join(f"<{key}><Type>{kind}</Type></{key}>" for key, kind in keys.items())
    return f"<{type_name}>FIXED_DICT{more}<Properties>{body}</Properties></{type_name}>"


def base(host):
    return host.components["baseapp"].KBEngine


def create(host, **params):
    return base(host).createEntityLocally("Thing", params)


def errors(host):
    return [line for line in host.log_text().splitlines() if " ERROR " in line]


def answer(host, start):
    """Give `start` a callback, and return the arguments of its one call."""
    calls = []
    start(lambda *args: calls.append(args))
    assert not calls
    assert host.run_until(lambda: calls, 60)
    host.run_for(0.2)
    [args] = calls
    return args


def saved(host, **params):
    entity = create(host, **params)
    assert answer(host, entity.writeToDB) == (True, entity)
    return entity


def load(host, dbid=1):
    return answer(host, lambda done: base(host).createEntityFromDBID("Thing", dbid, done))[0]


def sql(host, command):
    """(rows, rows affected, id inserted, error)"""
    return answer(host, lambda done: base(host).executeRawDatabaseCommand(command, done))
