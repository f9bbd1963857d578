"""The errors that a test's host logged, and those that the test expects."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Self

from engine_host.log import Level, Record


@dataclass(eq=False)
class Expectation:
    """Lasts to the end of the test or, as a context manager, of its block."""

    text: str
    _errors: Errors
    seen: list[str] = field(default_factory=list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        __tracebackhide__ = True
        self._errors.expected.remove(self)
        if kind is None and not self.seen:
            raise AssertionError(self.complaint())

    def complaint(self) -> str:
        return f"an error with {self.text!r} was expected, but none was logged"


class Errors:
    def __init__(self) -> None:
        self.expected: list[Expectation] = []
        self._unexpected: list[str] = []

    def observe(self, record: Record) -> None:
        if record.level >= Level.ERROR:
            self._file(f"[{record.source}] {record.text}")

    def _file(self, error: str) -> None:
        matching = [each for each in self.expected if each.text in error]
        for expectation in matching:
            expectation.seen.append(error)
        if not matching:
            self._unexpected.append(error)

    def expect(self, text: str) -> Expectation:
        """Errors already logged count too, since the boot comes before the test's first line."""
        expectation = Expectation(text, self)
        self.expected.append(expectation)
        for error in self.take_unexpected():
            self._file(error)
        return expectation

    def take_unexpected(self) -> list[str]:
        taken, self._unexpected = self._unexpected, []
        return taken

    def unmet(self) -> list[str]:
        return [each.complaint() for each in self.expected if not each.seen]
