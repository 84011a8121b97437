"""The kind of a record, whose methods are straight-line code made at their first use."""

# Each is a cached property that gives a function, so it is called as a method is.
# pyright: reportIncompatibleMethodOverride=false

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from ..readonly import ReadOnlyDict, ReadOnlyList
from .kinds import Kind, check_field, construct, in_field
from .straight import define, indented, is_stored_test
from .wording import Refused

_RECORD_CLASSES: set[type] = set()


class Record(Kind):
    """A dataclass from the spec. Its fields come late, so it may contain itself."""

    plain = False

    def __init__(self, cls: type, fields: Callable[[], Mapping[str, Kind]]) -> None:
        self.cls, self.name, self._fields = cls, cls.__name__, fields
        _RECORD_CLASSES.add(cls)

    @cached_property
    def fields(self) -> Mapping[str, Kind]:
        return self._fields()

    def parts(self) -> Iterable[Kind]:
        return self.fields.values()

    def _define(self, signature: str, *lines: str) -> Callable[..., Any]:
        used = (Mapping, ReadOnlyDict, ReadOnlyList, Refused)
        names = {x.__name__: x for x in (*used, check_field, construct, in_field)}
        own = {"cls": self.cls, "kinds": self.fields, "refuse": self.refuse}
        return define(signature, lines, {**names, **own, "keys": {*self.fields}})

    @cached_property
    def check(self) -> Callable[[Any], Any]:
        parts = {name: f"part{number}" for number, name in enumerate(self.fields)}
        checks = [
            f"if not ({is_stored_test(self.fields[name], part)}):"
            f" {part} = check_field(kinds[{name!r}], {part}, {name!r})"
            for name, part in parts.items()
        ]
        same = " and ".join(f"{part} is value.{name}" for name, part in parts.items())
        make = f"return cls({', '.join(f'{k}={x}' for k, x in parts.items())})"
        from_dict = [f"{part} = value[{name!r}]" for name, part in parts.items()]
        return self._define(
            "check(value)",
            "if type(value) is not cls:",
            "    if type(value) is dict and value.keys() == keys:",
            *indented([*from_dict, *checks, make], 2),
            "    if not isinstance(value, Mapping): raise refuse(value)",
            "    value = construct(cls, value)",
            *(f"{part} = value.{name}" for name, part in parts.items()),
            *checks,
            f"if {same or True}: return value",
            make,
        )

    def _converting(self, call: str) -> list[str]:
        """Lines that put each part of `data` that is not plain through a method of its kind."""
        lines = []
        for name in (name for name, kind in self.fields.items() if not kind.plain):
            part = f"data[{name!r}]"
            lines += [
                f"if {name!r} in data:",
                f"    try: {part} = kinds[{name!r}].{call.format(part)}",
                f"    except Refused as error: raise in_field({name!r}, error) from None",
            ]
        return [*lines, "return data"]

    @cached_property
    def encode(self) -> Callable[[Any], Any]:
        entries = ", ".join(f"{name!r}: value.{name}" for name in self.fields)
        converting = self._converting("encode({})")
        return self._define("encode(value)", f"data = {{{entries}}}", *converting)

    @cached_property
    def decode(self) -> Callable[..., Any]:
        return self._define(
            "decode(data, given=False)",
            "if not isinstance(data, dict): return data",
            "data = dict(data)",
            *self._converting("decode({}, given)"),
        )


def by_fields(value: Any) -> Any:
    """The value with each record as a dict, which is how another graph accepts it."""
    if type(value) in _RECORD_CLASSES:
        names = value.__dataclass_fields__
        return {name: by_fields(getattr(value, name)) for name in names}
    if type(value) in (ReadOnlyList, list, tuple):
        return [by_fields(item) for item in value]
    if type(value) in (ReadOnlyDict, dict):
        return {key: by_fields(item) for key, item in value.items()}
    return value
