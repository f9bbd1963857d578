"""misspelt-setting: a name in kbengine.xml that is ignored, though it is close to one that is read."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from engine_host.check.engine_keys import ANY, KeyTree, known_keys
from engine_host.check.findings import Finding, Findings
from engine_host.project.settings import KEYS, Settings
from engine_host.project.xml import Element, line_of

_CLOSE_ENOUGH = 0.75


def check(settings: Settings, findings: Findings) -> None:
    if settings.path and settings.root is not None:
        for element, message in _faults(settings.root, known_keys(), ""):
            findings.add(Finding(settings.path, line_of(element) or 1, "misspelt-setting", message))


def _faults(section: Element, known: KeyTree, prefix: str) -> Iterator[tuple[Element, str]]:
    for element in section:
        if not isinstance(name := element.tag, str):
            continue
        inner = known.get(name, known.get(ANY))
        if inner:
            yield from _faults(element, inner, f"{prefix}{name}/")
        elif inner is None and (nearest := _nearest(name, known, prefix)):
            yield element, f"{prefix}{name} is not a setting, so it is ignored; the nearest is {nearest}"


def _nearest(name: str, known: KeyTree, prefix: str) -> str | None:
    """None for a name unlike any other: forks of the engine, and projects, add their own."""
    # A setting that the host reads may be spelt well and put in the wrong section.
    elsewhere = {path.rpartition("/")[2].lower(): path for path in reversed(KEYS)}
    distinctive = {last: path for last, path in elsewhere.items() if len(last) > len("timeout")}
    candidates = distinctive | {each.lower(): prefix + each for each in known}
    close = difflib.get_close_matches(name.lower(), candidates, n=1, cutoff=_CLOSE_ENOUGH)
    return candidates[close[0]] if close else None
