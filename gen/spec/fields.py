"""Reading the `types`, `state` and `events` of a spec."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.expressions.environment import Environment
from gen.model import datatypes as t
from gen.model.graph import Default, Field
from gen.names import EXPORTED, identifier, is_plain_identifier, listing
from gen.spec.defaults import DefaultReader
from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.embedded_python import parse_import, read_import
from gen.spec.scalars import describe, is_null, scalar_data
from gen.spec.schema import REDUCERS
from gen.spec.sections import Reader, Section
from gen.spec.types import BUILT_IN, literal_of, read_type
from gen.spec.versions import read_was

ZERO_VALUES = {t.STR: "", t.INT: 0, t.FLOAT: 0.0, t.BOOL: False}
_STANDARD_ZEROS: dict[t.Type, object] = {t.DECIMAL: "0", t.TIMEDELTA: "PT0S"}

# Each field, and its default as written: it is read once every record is known.
_Pending = dict[str, tuple[Field, Value | None]]


class Declarations(NamedTuple):
    types: Mapping[str, t.NamedType]
    records: Mapping[str, Mapping[str, Field]]
    fields: Mapping[str, Field]
    events: Mapping[str, Mapping[str, Field]]
    environment: Environment  # the same, as an expression sees it


def read_declarations(keys: Section) -> Declarations:
    reader = keys.reader
    declared = list(reader.entries(keys.get("types"), "types"))
    named = {ref.name: _named_type(reader, ref, value) for ref, value in declared}
    records = {
        ref.name: _fields(reader, value, ref.name, "record_field", named)
        for ref, value in declared
        if isinstance(named[ref.name], t.RecordType)
    }
    state = _fields(reader, keys.get("state"), "state", "field", named)
    if any(
        t.UNKNOWN in t.within(field.type)
        for pending in (state, *records.values())
        for field, _ in pending.values()
    ):
        reader.unread.add("type")
    events = {
        ref.name: _event_values(reader, ref, value, named)
        for ref, value in reader.entries(keys.get("events"), "events")
    }
    defaults = DefaultReader(
        reader,
        {
            name: {key: (field.type, raw) for key, (field, raw) in record.items()}
            for name, record in records.items()
        },
    )

    def finish(pending: _Pending) -> dict[str, Field]:
        return {
            name: replace(
                f, default=defaults.read(name, f.type, raw) or _implied_default(f)
            )
            for name, (f, raw) in pending.items()
        }

    types = {k: v for k, v in named.items() if isinstance(v, t.NamedType)}
    record_fields = {name: finish(record) for name, record in records.items()}
    fields = finish(state)
    environment = Environment(
        fields,
        record_fields,
        complete="state" not in reader.unread,
        suggest=reader.suggest,
    )
    values = {name: finish(event) for name, event in events.items()}
    return Declarations(types, record_fields, fields, values, environment)


def _event_values(
    reader: Reader, event: Ref, table: Value, named: Mapping[str, t.Type]
) -> _Pending:
    if isinstance(table, YamlMapping) or is_null(table):
        return _fields(reader, table, "events", "record_field", named)
    message = f"the values of `{event.name}` must be a mapping, not {describe(table)}"
    help = f"write it like `{event.name}: {{amount: Decimal, by: str}}`"
    reader.report("bad-value", table.span, message, help)
    reader.unread.add("events")
    return {}


def _named_type(reader: Reader, ref: Ref, value: Value) -> t.Type:
    name = ref.name
    if name in EXPORTED or name in BUILT_IN or name.startswith("_"):
        message = f"the generated module needs the name `{name}` for itself"
        help = f"call the type something else, such as `My{name.strip('_').title()}`"
        reader.report("bad-name", ref.span, message, help)
    else:
        _check_identifier(reader, ref, "type")
    if isinstance(value, YamlList):
        return _literal(reader, name, value)
    if isinstance(value, YamlMapping) and "import" not in value.entries:
        return t.RecordType(name)
    if isinstance(value, Scalar):
        target = read_import(reader, value, "bad-type")
        return _imported(name, target) if target else t.UNKNOWN
    keys = Section(reader, value, name, "import", ref.span)
    if "dump" in keys or "load" in keys:
        keys.require("dump", "load")
    target, dump, load = (
        read_import(reader, keys.get(key), "bad-type")
        for key in ("import", "dump", "load")
    )
    if target and dump and load:
        return t.ImportedType(name, target, dump, load)
    return _imported(name, target) if target else t.UNKNOWN


def _imported(name: str, target: t.Import) -> t.Type:
    standard = t.StandardType(target, name)
    return standard if standard in t.STANDARD.values() else t.ImportedType(name, target)


def _literal(reader: Reader, name: str, value: YamlList) -> t.Type:
    members: list[str | int] = []
    for item in value.items:
        if isinstance(item, Scalar):
            data = scalar_data(item)
            members.append(data if type(data) is int else item.text)
    if members and len(members) == len(value.items):
        return literal_of(members, name)
    message = f"`{name}` must list one or more texts or whole numbers"
    reader.report("bad-type", value.span, message, f"write it like `{name}: [a, b]`")
    return t.UNKNOWN


def _check_identifier(reader: Reader, ref: Ref, what: str) -> None:
    if not is_plain_identifier(ref.name):
        message = f"`{ref.name}` cannot be the name of a {what} in Python"
        help = f"rename it, such as to `{identifier(ref.name)}`"
        reader.report("bad-name", ref.span, message, help)


def _fields(
    reader: Reader,
    table: Value | None,
    key: str,
    definition: str,
    named: Mapping[str, t.Type],
) -> _Pending:
    pending: _Pending = {}
    for ref, value in reader.entries(table, key):
        _check_identifier(reader, ref, "field")
        if not isinstance(value, YamlMapping):
            pending[ref.name] = Field(*ref, read_type(reader, value, named)), None
            continue
        keys = Section(reader, value, ref.name, definition, ref.span)
        keys.require("type")
        written = keys.get("type")
        type_ = t.UNKNOWN if written is None else read_type(reader, written, named)
        reducer = _reducer(keys, type_) if definition == "field" else "last"
        was = read_was(keys) if definition == "field" else ()
        field = Field(*ref, type_, reducer, doc=keys.doc(), was=was)
        pending[ref.name] = field, keys.get("default")
    return pending


def _reducer(keys: Section, type_: t.Type) -> str | t.Import:
    reader, ref = keys.reader, keys.name("reducer")
    if ref is None:
        return "last"
    if ref.name not in REDUCERS:
        if imported := parse_import(ref.name):
            return imported
        forms = f"use {listing([*REDUCERS, 'module:function'], 'or')}"
        help = reader.suggest(ref.name, REDUCERS, forms)
        reader.report("bad-value", ref.span, f"there is no reducer `{ref.name}`", help)
        reader.unread.add("reducer")
        return "last"
    addable = isinstance(type_, t.ListType) or type_ in (
        t.STR,
        t.INT,
        t.FLOAT,
        *_STANDARD_ZEROS,
    )
    needs = {
        "add": None if addable else "a list, text, a number or a timedelta",
        "merge": None if isinstance(type_, t.DictType) else "a dict",
    }.get(ref.name)
    if needs and type_ != t.UNKNOWN:
        message = f"`{ref.name}` needs {needs}, and `{keys.key}` is {type_}"
        reader.report("bad-type", ref.span, message, "change the reducer or the type")
    return ref.name


def _implied_default(field: Field) -> Default | None:
    """`add` and `merge` fields start empty."""
    if field.reducer == "merge":
        return Default({}, field.span)
    if field.reducer != "add":
        return None
    empty = ZERO_VALUES.get(field.type) if isinstance(field.type, t.Basic) else []
    return Default(_STANDARD_ZEROS.get(field.type, empty), field.span)
