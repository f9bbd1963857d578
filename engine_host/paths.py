"""Where the host keeps what it stores."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from engine_host.errors import HostError


def data_root(chosen: str | os.PathLike[str] | None = None) -> Path:
    """The `--data` folder, or the user's own. It is created so that only its owner can read it."""
    if chosen is None:
        from platformdirs import user_data_path

        chosen = user_data_path("engine-host", appauthor=False)
    return _private_folder(Path(chosen).resolve())


def project_data(root: Path, project: Path) -> Path:
    """One project's folder inside the default data folder, which all projects share."""
    digest = hashlib.sha256(os.fsencode(project)).hexdigest()[:12]
    return _private_folder(root / "projects" / f"{project.name}-{digest}")


def _private_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if path.is_file() else error.strerror
        raise HostError(f"cannot use this as the data folder: {cause}", path) from None
    return path
