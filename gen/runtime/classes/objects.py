"""The JSON of dataclasses and named tuples, attribute by attribute.

An object is put together again without its `__init__`, so none of its checks run twice.
"""

import dataclasses
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..values.wording import Refused, describe, not_among
from .forms import AnnotatedForm, SlotFor, mismatch, within
from .hints import field_hint

# Attributes that are not fields. The key also shows that nothing is left to work out.
ALSO = "$also"


class Attributes:
    """What the forms of objects share. `slots` has the form of each field."""

    def __init__(self, cls: Any, slot_for: SlotFor) -> None:
        self.cls, self.slot_for, self.anything = cls, slot_for, slot_for(Any)

    def hints(self) -> Mapping[str, Any]:
        raise NotImplementedError

    def default(self, name: str, values: dict[str, Any]) -> Any:
        """The default of a field, or `MISSING`."""
        raise NotImplementedError

    @cached_property
    def slots(self) -> dict[str, AnnotatedForm]:
        return {name: self.slot_for(hint) for name, hint in self.hints().items()}

    def write_fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        data = {}
        for name, slot in self.slots.items():
            try:
                if name not in values:
                    raise Refused("the attribute has no value")
                part = values[name]
                data[name] = part if type(part) in slot.as_is else slot.write(part)
            except Refused as error:
                raise within(f".{name}", error) from None
        return data

    def write_others(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Attributes that have no annotation."""
        data = {}
        for name, value in values.items():
            try:
                data[name] = self.anything.write(value)
            except Refused as error:
                raise within(f".{name}", error) from None
        return data

    def beyond_fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The rest of an instance's `__dict__`, less what Python keeps there itself."""
        return {
            name: value
            for name, value in values.items()
            if name not in self.slots and name != "__orig_class__"
            if not isinstance(getattr(self.cls, name, None), cached_property)
        }

    def read_others(self, data: Any, given: bool) -> dict[str, Any]:
        if type(data) is not dict:
            raise mismatch(self.cls, data)
        values = {}
        for name, part in data.items():
            try:
                values[name] = self.anything.read(part, given)
            except Refused as error:
                raise within(f".{name}", error) from None
        return values

    def read_fields(
        self, data: Any, given: bool, marks: Collection[str] = ()
    ) -> dict[str, Any]:
        """The fields that the data holds. Refuses one that the class would drop."""
        if type(data) is not dict:
            raise mismatch(self.cls, data)
        values, slots = {}, self.slots
        for name, part in data.items():
            if (slot := slots.get(name)) is None:
                if name not in marks:
                    raise self.dropped(name)
            elif type(part) in slot.as_is:
                values[name] = part
            else:
                try:
                    values[name] = slot.read(part, given)
                except Refused as error:
                    raise within(f".{name}", error) from None
        return values

    def dropped(self, name: str) -> Refused:
        return not_among(name, self.slots, f"an attribute of {self.cls.__name__}")

    def with_defaults(self, values: dict[str, Any]) -> dict[str, Any]:
        """Every field in the class's order. One that it has gained takes its default."""
        if [*values] == [*self.slots]:
            return values
        whole: dict[str, Any] = {}
        for name in self.slots:
            whole[name] = values[name] if name in values else self.default(name, whole)
            if whole[name] is dataclasses.MISSING:
                lacking = f"`{name}` of {self.cls.__name__}"
                raise Refused(f"{lacking} has no default and no value")
        return whole

    def alike(
        self, ours: Mapping[str, Any], theirs: Mapping[str, Any], depth: int = 3
    ) -> bool:
        """Whether two objects' attributes are the same, as far as can be told."""
        return ours.keys() == theirs.keys() and all(
            self._alike(value, theirs[name], depth) for name, value in ours.items()
        )

    def _alike(self, one: Any, other: Any, depth: int) -> bool:
        if one is other or type(one) is not type(other):
            return one is other
        with suppress(Refused):
            return repr(self.anything.write(one)) == repr(self.anything.write(other))
        if not compares_by_identity(one):
            return bool(one == other) and repr(one) == repr(other)
        ours, theirs = (getattr(each, "__dict__", {}) for each in (one, other))
        return not depth or self.alike(ours, theirs, depth - 1)


def compares_by_identity(value: object) -> bool:
    cls: Any = type(value)
    return cls.__eq__ is object.__eq__


class Dataclass(Attributes):
    def __init__(self, cls: Any, slot_for: SlotFor) -> None:
        super().__init__(cls, slot_for)
        self._fields = {field.name: field for field in dataclasses.fields(cls)}
        own_init = not cls.__dataclass_params__.init
        # Such as `Exception` or `dict`, whose content is not in attributes.
        self._needs_init = any(x.__module__ == "builtins" for x in cls.__mro__[:-1])
        self._has_code = own_init or self._needs_init or hasattr(cls, "__post_init__")

    def hints(self) -> Mapping[str, Any]:
        return {k: field_hint(self.cls, field) for k, field in self._fields.items()}

    def default(self, name: str, values: dict[str, Any]) -> Any:
        field = self._fields[name]
        factory = field.default_factory
        return field.default if factory is dataclasses.MISSING else factory()

    def _attributes(self, value: Any) -> dict[str, Any]:
        state: Any = object.__getstate__(value)  # None, a dict, or that and the slots
        plain, slots = state if type(state) is tuple else (state, {})
        fields = {k: getattr(value, k) for k in self._fields if hasattr(value, k)}
        return fields | self.beyond_fields(dict(plain or {}, **slots))

    def write(self, value: Any) -> Any:
        values = self._attributes(value)
        try:
            if self._needs_init:
                raise Refused(f"{self.cls.__name__} could not be made again")
            data = self.write_fields(values)
            others = self.write_others(self.beyond_fields(values))
        except Refused:
            if self._has_code and (arguments := self._as_arguments(value)) is not None:
                return arguments
            raise
        return data | {ALSO: others} if others or self._has_code else data

    def _as_arguments(self, value: Any) -> dict[str, Any] | None:
        """Just what `__init__` takes, if it makes the rest again, such as a lock."""
        values = self._attributes(value)
        try:
            names = [name for name, field in self._fields.items() if field.init]
            data = {name: self.slots[name].write(values[name]) for name in names}
            again = self.read(data, False)
        except (Refused, KeyError):
            return None
        if isinstance(value, Collection) and list(value) != list(again):
            return None
        return data if self.alike(values, self._attributes(again)) else None

    def read(self, data: Any, given: bool) -> Any:
        values = self.read_fields(data, given, (ALSO,))
        if ALSO in data or not (given or self._has_code):
            others = self.read_others(data.get(ALSO, {}), given)
            return _filled(
                object.__new__(self.cls), self.with_defaults(values) | others
            )
        try:
            made = self.cls(**{k: v for k, v in values.items() if self._fields[k].init})
        except Exception as error:  # noqa: BLE001 - the program's own code ran
            raise Refused(describe(error)) from None
        return made if given else _filled(made, values)


def _filled(instance: Any, values: dict[str, Any]) -> Any:
    for name, value in values.items():
        object.__setattr__(instance, name, value)
    return instance


class NamedTuple(Attributes):
    def hints(self) -> Mapping[str, Any]:
        return dict.fromkeys(self.cls._fields, Any)

    def default(self, name: str, values: dict[str, Any]) -> Any:
        return self.cls._field_defaults.get(name, dataclasses.MISSING)

    def write(self, value: Any) -> Any:
        return self.write_fields(value._asdict())

    def read(self, data: Any, given: bool) -> Any:
        values = self.with_defaults(self.read_fields(data, given))
        return tuple.__new__(self.cls, values.values())
