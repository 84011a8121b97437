"""Reading a field's default, and checking it against the field's type."""

import math
from collections.abc import Mapping

from gen.diagnostics.findings import Span
from gen.model import datatypes as t
from gen.model.graph import Default
from gen.names import listing
from gen.spec import limits
from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.scalars import as_flag, describe, is_null, scalar_data
from gen.spec.sections import Reader

# For each field of each record: its type, and its default as written.
RawRecords = Mapping[str, Mapping[str, tuple[t.Type, Value | None]]]


class _BadDefault(Exception):
    def __init__(self, span: Span, message: str, help: str) -> None:
        self.span, self.message, self.help = span, message, help


class DefaultReader:
    def __init__(self, reader: Reader, records: RawRecords) -> None:
        self.reader, self.records = reader, records
        self._checked_defaults: set[tuple[str, str]] = set()
        self._depth = 0

    def read(self, name: str, type_: t.Type, value: Value | None) -> Default | None:
        if value is None:
            return None
        try:
            self._depth = 0
            return Default(self._data(type_, value), value.span)
        except _BadDefault as error:
            message = f"the default of `{name}` {error.message}"
            self.reader.report("bad-value", error.span, message, error.help)
            return Default(None, value.span)

    def _data(self, type_: t.Type, value: Value) -> object:
        self._depth += 1
        if self._depth > 2 * limits.NESTING:
            help = "a record's default cannot be built from itself: use null or []"
            raise _BadDefault(value.span, "never ends", help)
        data = self._by_type(type_, value)
        self._depth -= 1
        return data

    def _by_type(self, type_: t.Type, value: Value) -> object:
        match type_, value:
            case t.UNKNOWN, _:
                return None
            case t.OptionalType(inner), _:
                return None if is_null(value) else self._data(inner, value)
            case t.ImportedType(), _ if not is_null(value):
                return self._data(t.ANY, value)
            case t.ANY, YamlList():
                return self._data(t.ListType(t.ANY), value)
            case t.ANY, YamlMapping():
                return self._data(t.DictType(t.STR, t.ANY), value)
            case t.ListType(item), YamlList(_, items):
                return [self._data(item, part) for part in items]
            case t.DictType(key, item), YamlMapping(_, entries):
                return {
                    k.text if key == t.STR else self._data(key, k): self._data(item, v)
                    for k, v in entries.values()
                }
            case t.RecordType(name), YamlMapping():
                return self._record(name, value)
            case t.LiteralType(), Scalar():
                return self._member(type_, value)
            case t.StandardType(), Scalar() if not is_null(value):
                return _standard(type_, value)
            case t.Basic(), Scalar():
                return _basic(type_, value)
        raise _mismatch(type_, value)

    def _member(self, literal: t.LiteralType, value: Scalar) -> object:
        texts = {str(member): member for member in literal.members}
        if literal.has(data := scalar_data(value)):
            return data
        if value.text in texts:
            return texts[value.text]
        choose = f"choose {listing(list(texts), 'or')}"
        raise _mismatch(literal, value, self.reader.suggest(value.text, texts, choose))

    def _record(self, name: str, value: YamlMapping) -> dict[str, object]:
        fields = self.records[name]
        for key, _ in value.entries.values():
            if key.text not in fields:
                help = self.reader.suggest(key.text, fields, "remove it")
                raise _BadDefault(
                    key.span, f"sets `{key.text}`, which {name} lacks", help
                )
        given = {}
        for field, (type_, default) in fields.items():
            if field in value.entries:
                given[field] = self._data(type_, value.entries[field][1])
            elif default is None:
                raise _BadDefault(
                    value.span, f"lacks the `{field}` of {name}", "add it"
                )
            elif (name, field) not in self._checked_defaults:
                self._data(type_, default)
                self._checked_defaults.add((name, field))
        return given


def _basic(type_: t.Basic, value: Scalar) -> object:
    data = scalar_data(value)
    if type_ == t.BOOL and value.plain:
        data = as_flag(value)
    elif type_ == t.FLOAT and type(data) is int:
        data = float(value.text)
    if type_ == t.ANY and not (isinstance(data, float) and math.isinf(data)):
        return data
    if type(data).__name__ == type_.name:
        return data
    if type_ == t.STR:
        raise _mismatch(type_, value, f'quote it: "{value.text[:60]}"')
    raise _mismatch(type_, value)


def _standard(type_: t.StandardType, value: Scalar) -> str:
    """The text as it is written, if the generated code will be able to read it."""
    from gen.runtime.classes.standard import standard
    from gen.runtime.classes.texts import TEXTS

    cls = next(cls for cls in TEXTS if cls.__name__ == type_.target.name)
    try:
        standard(cls).parse(value.text)
    except ValueError as error:
        help = f'write it like "{TEXTS[cls].example}"'
        raise _mismatch(
            type_, value, str(error) if "zone" in str(error) else help
        ) from None
    return value.text


def _mismatch(type_: t.Type, value: Value, help: str = "") -> _BadDefault:
    if is_null(value):
        help = f"write a value, or make the type `{type_} | None`"
    help = help or "change the default or the type"
    return _BadDefault(value.span, f"must be {type_}, not {describe(value)}", help)
