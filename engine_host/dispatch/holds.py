"""Real work that virtual time must wait for."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Callable

#: A job that outlasts this many real seconds may be waiting for a timer, so time starts to flow.
FREEZE_LIMIT = 1.0

Answer = Callable[[], object]


class Holds:
    """While any is open, virtual time does not jump: it stands still, or flows at real speed."""

    def __init__(self) -> None:
        self._thaw_times: dict[object, float] = {}
        self._answers: OrderedDict[object, Answer | None] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._thaw_times)

    def open(self, paced: bool) -> Callable[[], None]:
        key = object()
        self._thaw_times[key] = 0.0 if paced else time.perf_counter() + FREEZE_LIMIT

        def release() -> None:
            self._thaw_times.pop(key, None)

        return release

    def expect(self) -> Callable[[Answer], None]:
        """Open a hold for a thread's job. The thread gives its answer to the result."""
        key = object()
        self._thaw_times[key] = time.perf_counter() + FREEZE_LIMIT
        self._answers[key] = None
        return lambda answer: self._answers.__setitem__(key, answer)

    def take_answer(self) -> Answer | None:
        """Answers come in the order of their jobs. Only a job that has outlasted the limit is overtaken."""
        for key, answer in self._answers.items():
            if answer is not None:
                del self._answers[key], self._thaw_times[key]
                return answer
            if self._thaw_times[key] > time.perf_counter():
                break
        return None

    def frozen_for(self) -> float:
        """Real seconds for which time must still stand still."""
        latest = next((thaw for thaw in reversed(self._thaw_times.values()) if thaw), 0.0)
        return max(0.0, latest - time.perf_counter())
