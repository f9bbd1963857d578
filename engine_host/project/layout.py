"""Where a project keeps its files, in the Classic layout or in Nex's."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine_host.errors import HostError
from engine_host.project.settings import Settings

FOLDERS = {
    "baseapp": "base",
    "cellapp": "cell",
    "loginapp": "login",
    "interfaces": "interface",
    "dbmgr": "db",
    "logger": "logger",
    "bots": "bots",
}
_WITH_ENTITIES = ("baseapp", "cellapp", "bots")


@dataclass(frozen=True)
class ExtensionEntity:
    name: str
    definition: Path
    has_base: bool = False
    has_cell: bool = False
    has_client: bool = False


@dataclass(frozen=True)
class Extension:
    """A folder that mirrors a project and adds to its definitions and scripts, as a Nex plugin does."""

    name: str
    folder: Path
    manifest: Path
    entities: tuple[ExtensionEntity, ...] = ()
    script_paths: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    #: The name of its entry module, for each component that has one.
    entries: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    line: int | None = None  # In plugins.xml.


@dataclass
class Project:
    root: Path
    res: Path
    scripts: Path
    settings: Settings
    extensions: list[Extension] = field(default_factory=list)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        prop: str | None = None,
        overrides: Mapping[str, str] | None = None,
    ) -> Project:
        root = Path(path).resolve()
        if not root.is_dir():
            raise HostError("a project is a folder" if root.exists() else "no such project folder", path)
        res = root if (root / "server" / "kbengine.xml").is_file() else root / "res"
        scripts = _script_root(root)
        config = res / "server" / (f"kbengine_{prop}.xml" if prop else "kbengine.xml")
        if prop and not config.is_file():
            raise HostError(f"there is no such settings file for --prop {prop}", config)
        if not (config.is_file() or _holds_scripts(scripts) or (res / "plugins.xml").is_file()):
            raise HostError(
                "not a project: it has no res/server/kbengine.xml, entities.xml or script folder"
                " such as scripts/base",
                root,
            )
        return cls(root, res, scripts, Settings(config if config.exists() else None, overrides))

    @property
    def resource_folders(self) -> list[Path]:
        return list(dict.fromkeys((self.root, self.res, self.scripts)))

    def folder(self, component: str) -> Path:
        """The folder of one component's own scripts, which need not exist."""
        return self.scripts / FOLDERS[component]

    def script_paths(self, component: str) -> list[Path]:
        """What the engine puts on a component's `sys.path`, in order."""
        if component not in FOLDERS:
            return []
        scripts, own = self.scripts, self.folder(component)
        paths = [scripts / "common", scripts / "data", scripts / "user_type"]
        if component != "bots":
            paths = [scripts, *paths, scripts / "server_common"]
        paths.append(own)
        if component in _WITH_ENTITIES:
            paths += [own / "interfaces", own / "components"]
        for extension in self.extensions:
            paths += extension.script_paths.get(component, ())
        if self.extensions:
            paths.append(scripts)  # Plugins import `plugins.<Name>.common`, on bots too.
        return list(dict.fromkeys(paths))

    def imported_at_boot(self, component: str) -> dict[Path, str]:
        """The engine imports every script under base/ and cell/. Gives each file with its module's name."""
        folder, modules = self.folder(component), {}
        # It matches the entry script by the end of its name, so it also skips `old_kbemain.py`.
        skipped = "__init__", self.settings.entry_script(component)
        for path in python_files(folder):
            *package, name = path.relative_to(folder).with_suffix("").parts
            if not name.endswith(skipped):
                on_path = package in (["interfaces"], ["components"])
                modules[path] = name if on_path else ".".join((*package, name))
        return modules

    def account_type_error(self, entity_types: Container[str]) -> HostError | None:
        """A project with login scripts means to take logins, so it must declare its accounts' type."""
        name = self.settings.account_entity_type
        if name in entity_types or not any(self.folder("loginapp").glob("*.py")):
            return None
        return self.settings.error(
            Settings.account_entity_type.path, f"names {name}, which is not in entities.xml"
        )


def python_files(folder: Path) -> list[Path]:
    """Those whose names could be imported: editors leave others behind, such as `.#Avatar.py`."""
    return [
        path
        for path in sorted(folder.rglob("*.py"))
        if not any("." in step for step in path.relative_to(folder).with_suffix("").parts)
    ]


def _holds_scripts(folder: Path) -> bool:
    return (folder / "entities.xml").is_file() or any((folder / name).is_dir() for name in FOLDERS.values())


def _script_root(root: Path) -> Path:
    """Nex keeps scripts at the top, and only launch scripts in `scripts/`."""
    classic = root / "scripts"
    if (root / "entities.xml").is_file() or (_holds_scripts(root) and not _holds_scripts(classic)):
        return root
    return classic
