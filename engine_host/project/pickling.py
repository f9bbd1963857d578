"""`pickle` for scripts. The real one finds classes in `sys.modules`, which a thread cannot rely on."""

from __future__ import annotations

import io
import operator
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any, ClassVar


def pickle_functions(
    entered: Callable[[], bool], is_script: Callable[[str], bool], import_module: Callable[[str], Any]
) -> dict[str, Callable[..., Any]]:
    """Where the component is `entered`, these are pickle's own. Elsewhere they ask its importer."""

    class Pickler(pickle._Pickler):  # The one in C cannot be told where to look.
        def save_global(self: Any, value: Any, name: str | None = None) -> None:
            module = getattr(value, "__module__", None)
            if not (module and is_script(module)):
                return super().save_global(value, name)  # type: ignore[misc,no-any-return]
            name = name or value.__qualname__
            if "<" in name or operator.attrgetter(name)(import_module(module)) is not value:
                raise pickle.PicklingError(f"Can't pickle {value!r}: it is not {module}.{name}")
            self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
            self.memoize(value)

        dispatch: ClassVar[Any] = {**pickle._Pickler.dispatch, FunctionType: save_global}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if is_script(module):
                return operator.attrgetter(name)(import_module(module))
            return super().find_class(module, name)

    def dump(obj: Any, file: Any, *args: Any, **options: Any) -> None:
        (pickle.Pickler if entered() else Pickler)(file, *args, **options).dump(obj)

    def dumps(obj: Any, *args: Any, **options: Any) -> bytes:
        if entered():
            return pickle.dumps(obj, *args, **options)
        dump(obj, file := io.BytesIO(), *args, **options)
        return file.getvalue()

    def load(file: Any, **options: Any) -> Any:
        return (pickle.Unpickler if entered() else Unpickler)(file, **options).load()

    def loads(data: bytes, /, **options: Any) -> Any:
        return pickle.loads(data, **options) if entered() else load(io.BytesIO(data), **options)

    return {"dump": dump, "dumps": dumps, "load": load, "loads": loads}
