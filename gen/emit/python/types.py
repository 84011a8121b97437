"""A spec's types and defaults, as annotations, dataclasses and run-time kinds."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from gen.characters import upper
from gen.emit.python.quoting import bracketed, call, constant, docstring, string
from gen.emit.python.scope import Scope
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.zones import Slot, need_zone


class Attribute(NamedTuple):
    line: str
    doc: str


class Dataclass(NamedTuple):
    name: str
    attributes: list[Attribute]


class Types:
    def __init__(self, graph: Graph, scope: Scope) -> None:
        self.graph, self.scope, self.rt = graph, scope, scope.runtime
        self._kinds = {
            name: scope.unique_name(f"_{upper(name)}") for name in graph.types
        }
        self._need_zone = need_zone(graph)

    def annotation(self, type_: t.Type) -> str:
        scope = self.scope
        match type_:
            case t.Basic(name):
                return scope[name]
            case t.ListType(item):
                return f"{scope['Sequence']}[{self.annotation(item)}]"
            case t.DictType(key, item):
                both = f"{self.annotation(key)}, {self.annotation(item)}"
                return f"{scope['Mapping']}[{both}]"
            case t.OptionalType(inner):
                return f"{self.annotation(inner)} | None"
            case t.LiteralType(members, None):
                return f"{scope['Literal']}[{', '.join(map(constant, members))}]"
            case t.StandardType(target, None):
                return scope[target.name]
        return scope.class_name(str(type_))

    def given(self, type_: t.Type) -> str:
        """The annotation of a value that may also come in its JSON form."""
        scope, exact = self.scope, self.annotation
        match type_:
            case t.ListType(item):
                return f"{scope['Sequence']}[{self.given(item)}]"
            case t.DictType(key, item):
                keys = [key] if t.widen(key) == t.STR else [key, t.STR]
                forms = (f"[{exact(each)}, {self.given(item)}]" for each in keys)
                return " | ".join(scope["Mapping"] + form for form in forms)
            case t.OptionalType(inner):
                return f"{self.given(inner)} | None"
            case t.RecordType():
                fields = f"{scope['Mapping']}[{scope['str']}, {scope['object']}]"
                return f"{exact(type_)} | {fields}"
            case t.ImportedType():  # only its own class knows its JSON form
                return scope["object"]
            case t.StandardType():
                number = f" | {scope['float']}" if type_ == t.DECIMAL else ""
                return f"{exact(type_)} | {scope['str']}{number}"
        return exact(type_)

    def kind(self, type_: t.Type) -> str:
        match type_:
            case t.Basic(name):
                return f"{self.rt}.{name.upper()}"
            case t.ListType(item):
                return f"{self.rt}.ListOf({self.kind(item)})"
            case t.DictType(key, item):
                return f"{self.rt}.DictOf({self.kind(key)}, {self.kind(item)})"
            case t.OptionalType(inner):
                return f"{self.rt}.Optional({self.kind(inner)})"
            case t.LiteralType(members, None):
                return call(f"{self.rt}.OneOf", *map(constant, members))
            case t.StandardType(target, None):
                return self._standard_kind(self.scope[target.name])
        return self._kinds[str(type_)]

    def _standard_kind(self, *arguments: str) -> str:
        return call(self.scope.from_classes("standard", "standard"), *arguments)

    def aliases(self) -> list[str]:
        """The named types that need no class of their own."""
        lines = []
        for name, type_ in self.graph.types.items():
            if isinstance(type_, t.LiteralType):
                head = f"{name} = {self.scope['Literal']}["
                lines.append(bracketed(head, map(constant, type_.members), "]"))
            elif isinstance(type_, (t.ImportedType, t.StandardType)):
                lines.append(f"{name} = {self.scope.imported(type_.target)}")
        return lines

    def kinds(self) -> list[str]:
        return [
            f"{self._kinds[name]}: {self.rt}.Kind = {self._named_kind(name, type_)}"
            for name, type_ in self.graph.types.items()
        ]

    def _named_kind(self, name: str, type_: t.NamedType) -> str:
        if isinstance(type_, t.LiteralType):
            return f"{self.rt}.OneOf(*{self.scope['get_args']}({name}))"
        if isinstance(type_, t.ImportedType):
            pair = [self.scope.imported(x) for x in (type_.dump, type_.load) if x]
            imported = self.scope.from_classes("imported", "Imported")
            return call(imported, string(name), name, *pair)
        if isinstance(type_, t.StandardType):
            return self._standard_kind(name, string(name))
        return self.record_kind(name, self.graph.records[name])

    def record_kind(self, name: str, fields: Mapping[str, Field]) -> str:
        kinds = ", ".join(
            f"{string(f.name)}: {self._field_kind(name, f)}" for f in fields.values()
        )
        later = f"lambda: {{{kinds}}}" if kinds else self.scope["dict"]
        return f"{self.rt}.Record({name}, {later})"

    def _field_kind(self, record: str | None, field: Field) -> str:
        if Slot(record, field.name) not in self._need_zone:
            return self.kind(field.type)
        aware = self.scope.from_classes("standard", "aware")
        kind = call(aware, self.kind(t.required(field.type)))
        is_optional = isinstance(field.type, t.OptionalType)
        return f"{self.rt}.Optional({kind})" if is_optional else kind

    def field_row(self, field: Field) -> str:
        reducer = field.reducer
        if isinstance(reducer, t.Import):
            extra = [self.scope.imported(reducer)]
        else:
            extra = [] if reducer == "last" else [string(reducer)]
        return call(f"{self.rt}.Field", self._field_kind(None, field), *extra)

    def dataclass(self, name: str, fields: Mapping[str, Field]) -> Dataclass:
        attributes = [
            Attribute(
                f"{field.name}: {self.annotation(field.type)}{self._default(field)}",
                docstring(field.doc, 4),
            )
            for field in fields.values()
        ]
        return Dataclass(name, attributes)

    def _default(self, field: Field) -> str:
        if field.default is None:
            # dataclasses would take `type.mro` for the default of a field called `mro`.
            return f" = {self.scope['field']}()" if hasattr(type, field.name) else ""
        data, type_ = field.default.value, t.required(field.type)
        value = self._value(type_, data)
        if not isinstance(data, (list, dict)) and not _is_parsed(type_, data):
            return f" = {value}"
        # A record may be defined further down, so its name is looked up late.
        is_ready = value.endswith("()") and not isinstance(type_, t.RecordType)
        factory = value[:-2] if is_ready else f"lambda: {value}"
        return f" = {self.scope['field']}(default_factory={factory})"

    def _value(self, type_: t.Type, data: object) -> str:
        type_ = t.required(type_)
        if _is_parsed(type_, data):
            return f"{self.kind(type_)}.parse({self._value(t.ANY, data)})"
        if isinstance(type_, t.RecordType) and isinstance(data, dict):
            fields = self.graph.records[type_.name]
            given = {k: self._value(fields[k].type, v) for k, v in data.items()}
            if not self.scope.is_hidden(type_.name):
                return call(type_.name, **given)
            by_name = ", ".join(f"{string(k)}: {v}" for k, v in given.items())
            return f"{self.kind(type_)}.check({{{by_name}}})"
        item = type_.item if isinstance(type_, (t.ListType, t.DictType)) else t.ANY
        if isinstance(data, list):
            items = ", ".join(self._value(item, part) for part in data)
            return f"{self.rt}.ReadOnlyList({f'[{items}]' if data else ''})"
        if isinstance(data, dict):
            pairs = (f"{constant(k)}: {self._value(item, v)}" for k, v in data.items())
            entries = "{" + ", ".join(pairs) + "}"
            return f"{self.rt}.ReadOnlyDict({entries if data else ''})"
        if isinstance(data, float) and math.isinf(data):
            return f"{self.scope['float']}({string(str(data))})"
        return constant(data)


def _is_parsed(type_: t.Type, data: object) -> bool:
    """Whether a default is JSON that its kind turns into the value."""
    return isinstance(type_, (t.ImportedType, t.StandardType)) and data is not None
