import re

import pytest
from hosts import ASYNCIO_ON, write_project

from engine_host.check.project import check_project

_MARK = re.compile(r"(?:#|<!--) finds: ([a-z][a-z ,-]*[a-z])")

AVATAR = {
    "scripts/entities.xml": "<root><Avatar/></root>",
    "scripts/entity_defs/Avatar.def": """
        <root><Properties><hp><Type>INT32</Type><Flags>BASE</Flags></hp></Properties></root>""",
    "scripts/base/Avatar.py": "import KBEngine\nclass Avatar(KBEngine.Entity): pass",
}


@pytest.fixture
def verify(tmp_path):
    """Check a project, and require exactly the findings that its `# finds: CODE` comments name."""

    def verify(files, base=ASYNCIO_ON | AVATAR):
        folder = write_project(tmp_path / str(len(list(tmp_path.iterdir()))), base | files)
        wanted = [
            (name, number, code)
            for name in files
            for number, line in enumerate((folder / name).read_bytes().splitlines(), 1)
            for match in _MARK.findall(line.decode("latin-1"))
            for code in match.split(", ")
        ]
        findings = check_project(folder).findings
        found = [(each.path.relative_to(folder).as_posix(), each.line, each.code) for each in findings]
        assert sorted(found) == sorted(wanted), "\n".join(
            f"{f.path.name}:{f.line} {f.message}" for f in findings
        )
        return [each.message for each in findings]

    return verify
