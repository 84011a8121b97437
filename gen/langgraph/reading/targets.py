"""The names that a computed route can be: `state["next"]`, or a model's `decision.next`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gen.langgraph.annotations import generic, literals, schema_of
from gen.langgraph.model import END, Body, Graph, Route
from gen.langgraph.python.choices import (
    any_of,
    both,
    equalities,
    leaves,
    negated,
)
from gen.langgraph.python.effort import meter
from gen.langgraph.python.trace import Program
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Class,
    Const,
    Items,
    Key,
    Mapping,
    Operation,
    Value,
    text_of,
)

_MAX_PARTS = 4  # of a name such as f"handle_{kind}"
_PARSERS = ("model_validate", "model_validate_json", "parse_obj", "parse_raw")
_PASS_ON = ("invoke", "ainvoke", "with_config", "with_retry", "with_fallbacks")


class Names(NamedTuple):
    some: tuple[str, ...] = ()
    are_all: bool = False


def _union(parts: Iterable[Names]) -> Names:
    each = list(parts)
    some = dict.fromkeys(name for part in each for name in part.some)
    return Names(tuple(some), all(part.are_all for part in each))


class Targets:
    def __init__(self, program: Program, graph: Graph) -> None:
        self.program, self.graph = program, graph

    def of(self, route: Route, body: Body, just_before: Body | None = None) -> Names:
        """`just_before` is the node that a router follows."""
        names = self._names(route.label, body, just_before)
        compared = equalities(route.label, route.when)

        def fits(name: str) -> bool:
            when = route.when
            for constant, test in compared:
                when = both(when, test if constant.value == name else negated(test))
            return when is not FALSE and (name in self.graph.nodes or name == END)

        return names._replace(some=tuple(filter(fits, names.some)))

    def _names(self, value: Value, body: Body, just_before: Body | None) -> Names:
        meter.spend()
        match value:
            case Const(name):
                return Names((name,) if isinstance(name, str) else (), True)
            case Items(entries):
                each = (x for entry in entries for x in leaves(entry.value))
                return _union(self._names(x, body, just_before) for x in each)
            case Operation("attribute", (member, name)) if text_of(name) == "value":
                if (names := self._names(member, body, just_before)).some:
                    return names
            case Operation("element", (Key() as listed,)):
                return self._names(listed, body, just_before)
            case Operation("format" | "+", parts) if any(map(text_of, parts)):
                pattern = "".join(
                    re.escape(text_of(x) or "") or ".*" for x in parts[:_MAX_PARTS]
                )
                return Names(
                    tuple(filter(re.compile(pattern).fullmatch, self.graph.nodes))
                )
            case Key(key):
                return self._of_key(key, body, just_before)
        return _allowed_by(self._type_of(value))

    def _of_key(self, key: str, body: Body, just_before: Body | None) -> Names:
        written = Names()
        if just_before and self._always_writes(just_before, key):
            values = [x.value for x in just_before.writes if x.key == key]
            each = (leaf for value in values for leaf in leaves(value))
            written = _union(self._names(x, just_before, None) for x in each)
            if written.are_all:
                return written
        declared = _allowed_by(self._annotation(key))
        values = [x.default for x in body.reads if x.key == key and x.default]
        values += [x.value for y in self.graph.bodies for x in y.writes if x.key == key]
        for start in self.graph.inputs:
            if isinstance(start, Mapping) and key in start.entries:
                values.append(start.entries[key])
        seen = [
            _allowed_by(self._type_of(x)) if name is None else Names((name,))
            for value in values
            for x in leaves(value)
            for name in [text_of(x)]
        ]
        return Names(_union([written, declared, *seen]).some, declared.are_all)

    def _always_writes(self, body: Body, key: str) -> bool:
        whens = [x.when for x in body.writes if x.key == key]
        return (
            bool(whens)
            and any_of(whens + body.raises) is TRUE
            and body.returns_unknown is FALSE
            and all(field.overwrites for field in self.graph.fields_named(key))
        )

    def _annotation(self, key: str) -> Value | None:
        return next((field.annotation for field in self.graph.fields_named(key)), None)

    def _type_of(self, value: Value) -> Value | None:
        """Its annotation, or for a model the class of its structured output."""
        match value:
            case Key(key):
                return self._annotation(key)
            case Operation("|", (_, last)):
                return self._type_of(last)
            case Operation("attribute" | "item", (owner, Const(str(name)))):
                return self._field(self._type_of(owner), name)
            case Call(Operation("attribute", (owner, Const(method))), arguments):
                if method == "with_structured_output":
                    return arguments.get(0, "schema")
                if method in _PARSERS:
                    return owner
                if method in _PASS_ON and not isinstance(owner, Key):
                    return self._type_of(owner)
                if method == "get" and (field := text_of(arguments.get(0))):
                    return self._field(self._type_of(owner), field)
        return None

    def _field(self, kind: Value | None, name: str) -> Value | None:
        if kind is not None and generic(kind)[0] in ("Optional", "Union"):
            kinds = [x for x in generic(kind)[1] if not isinstance(x, Const)]
            kind = kinds[0] if len(kinds) == 1 else None
        if not isinstance(kind, Class):
            return None
        field = schema_of(self.program, kind).fields.get(name)
        return field.annotation if field else None


def _allowed_by(annotation: Value | None) -> Names:
    if annotation is None or isinstance(annotation, Const):
        return Names((), annotation is not None and annotation.value is None)
    kind, parts = generic(annotation)
    if kind in ("Union", "Optional", "list", "List") and parts:
        return _union(map(_allowed_by, parts))
    found = literals(annotation)
    is_whole = bool(found) and all(isinstance(x, Const) or literals(x) for x in parts)
    return Names(tuple(filter(None, map(text_of, found))), is_whole)
