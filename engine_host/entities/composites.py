"""ARRAY and FIXED_DICT types, and one component's table of all its types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine_host.entities import revive
from engine_host.entities.containers import FixedArray, FixedDict
from engine_host.entities.datatypes import SCALARS, DataType
from engine_host.entities.reports import Mismatch, Reports
from engine_host.project.callbacks import CONVERTER_METHODS
from engine_host.project.definitions import ArraySpec, DictSpec, ScalarSpec, TypeSpec


class ContainerType(DataType):
    def wrap(self, value: Any) -> Any:
        """The checked container for a plain value. Raises Mismatch."""
        raise NotImplementedError

    def reduce(self, values: Any) -> tuple[Any, ...]:
        return revive.container, (self.name, values)


class ArrayType(ContainerType):
    """On the wire, a list."""

    def __init__(self, name: str, reports: Reports, item: DataType) -> None:
        super().__init__(name, reports)
        self.item = item

    def _each(self, convert: Callable[[Any], Any], value: Any) -> list[Any]:
        kind = type(value)
        if kind is not list and (
            hasattr(kind, "keys") or not (hasattr(kind, "__getitem__") and hasattr(kind, "__len__"))
        ):
            raise self.mismatch(value, "a sequence")
        try:
            return list(map(convert, value))
        except Mismatch as error:
            raise Mismatch(f"in an item: {error}") from error.__cause__

    def wrap(self, value: Any) -> FixedArray:
        if type(value) is FixedArray and value._type is self:
            return value
        return FixedArray(self, self._each(self.item.adopt, value))

    adopt = wrap

    def encode(self, value: Any) -> list[Any]:
        return self._each(self.item.encode, value)

    def decode(self, wire: list[Any]) -> FixedArray:
        return FixedArray(self, list(wire if self.item.plain else map(self.item.decode, wire)))

    def default(self, text: str = "") -> Any:
        return self.evaluate(text, lambda: FixedArray(self, []))


class DictType(ContainerType):
    """On the wire, a list of the values in the declared order."""

    def __init__(self, spec: DictSpec, reports: Reports, keys: dict[str, DataType]) -> None:
        super().__init__(spec.name, reports)
        self.spec = spec
        self.keys = keys
        self.converter: Any = None

    def find_converter(self, import_module: Callable[[str], Any]) -> Any:
        module, _, name = self.spec.implemented_by.rpartition(".")
        try:
            converter = getattr(import_module(module), name)
            converter = converter() if isinstance(converter, type) else converter
            for method in CONVERTER_METHODS:
                getattr(converter, method)
        except Exception as error:
            message = f"{self.name} is implemented by {self.spec.implemented_by}, which is unusable: {error}"
            raise self.spec.place.error(message) from error
        return converter

    def _convert(self, method: str, value: Any) -> Any:
        try:
            return getattr(self.converter, method)(value)
        except Exception as error:
            raise Mismatch(f"{self.spec.implemented_by}.{method} raised {error!r}") from error

    def _present(self, values: FixedDict) -> Any:
        return values if self.converter is None else self._convert("createObjFromDict", values)

    def _is_custom(self, value: Any) -> bool:
        return self.converter is not None and bool(self._convert("isSameType", value))

    def _unwrap(self, value: Any) -> dict[str, Any]:
        values = value._values if type(value) is FixedDict else value
        if not isinstance(values, dict):
            raise self.mismatch(value, "a dict")
        return values

    def _dict_from(self, custom: Any) -> dict[str, Any]:
        """The engine takes only the declared keys from `getDictFromObj`, and fills in any that it lacks."""
        values = self._unwrap(self._convert("getDictFromObj", custom))
        if missing := [key for key in self.keys if key not in values]:
            method = f"{self.spec.implemented_by}.getDictFromObj"
            self.reports.error(f"{method} left out {', '.join(missing)}, so empty values are used")
        return {key: values[key] if key in values else kind.default() for key, kind in self.keys.items()}

    def _each(self, method: str, value: Any) -> list[Any]:
        values = self._unwrap(value)
        if type(value) is FixedDict and value._type.name != self.name:
            raise Mismatch(f"expected {self.name}, got {value._type.name}; dict(value) converts it")
        if values.keys() != self.keys.keys():
            missing = [f"{key!r} is missing" for key in self.keys if key not in values]
            extra = [f"{key!r} is not one of them" for key in values if key not in self.keys]
            raise Mismatch(f"{self.name} takes exactly its declared keys: {', '.join((missing + extra)[:5])}")
        results = []
        for key, kind in self.keys.items():
            try:
                results.append(getattr(kind, method)(values[key]))
            except Mismatch as error:
                raise Mismatch(f"in {self.name}[{key!r}]: {error}") from error.__cause__
        return results

    def wrap(self, value: Any) -> FixedDict:
        if type(value) is FixedDict and value._type is self:
            return value
        return FixedDict(self, dict(zip(self.keys, self._each("adopt", value), strict=True)))

    def adopt(self, value: Any) -> Any:
        return value if self._is_custom(value) else self._present(self.wrap(value))

    def encode(self, value: Any) -> list[Any]:
        return self._each("encode", self._dict_from(value) if self._is_custom(value) else value)

    def decode(self, wire: list[Any]) -> Any:
        values = {key: kind.decode(item) for (key, kind), item in zip(self.keys.items(), wire, strict=True)}
        return self._present(FixedDict(self, values))

    def default(self, text: str = "") -> Any:
        return self.evaluate(text, self._empty)

    def _empty(self) -> Any:
        values = FixedDict(self, {key: kind.default() for key, kind in self.keys.items()})
        try:
            return self._present(values)
        except Mismatch as error:
            self.reports.error(f"cannot make an empty {self.name}: {error}")
            return values


class TypeTable:
    """One component's types. They hold its `implementedBy` objects, so components cannot share them."""

    def __init__(self, reports: Reports, entity_call: DataType) -> None:
        self._reports = reports
        self._by_name: dict[str, DataType] = {entity_call.name: entity_call}

    def get(self, spec: TypeSpec) -> DataType:
        if spec.name not in self._by_name:
            self._by_name[spec.name] = self._build(spec)
        return self._by_name[spec.name]

    def scalar(self, name: str) -> DataType:
        return self.get(ScalarSpec(name))

    def _build(self, spec: TypeSpec) -> DataType:
        if isinstance(spec, ArraySpec):
            return ArrayType(spec.name, self._reports, self.get(spec.item))
        if isinstance(spec, DictSpec):
            return DictType(spec, self._reports, {key.name: self.get(key.type) for key in spec.keys})
        return SCALARS[spec.name](spec.name, self._reports)

    def find_converters(self, import_module: Callable[[str], Any]) -> dict[DictType, Any]:
        kinds = [kind for kind in self._by_name.values() if isinstance(kind, DictType)]
        return {kind: kind.find_converter(import_module) for kind in kinds if kind.spec.implemented_by}

    def rebuild(self, name: str, values: Any) -> Any:
        kind = self._by_name.get(name)
        try:
            return kind.wrap(values) if isinstance(kind, ContainerType) else values
        except Mismatch:
            return values
