"""Which values a walk keeps, and so which expressions it can work out."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.graph import Default, Field, Graph, assignments
from gen.model.node import EVENT, Assignments, Expression
from gen.model.rules import Always


class Kept(NamedTuple):
    fields: Mapping[str, Field]
    readable: frozenset[str]  # fields, and `event.NAME`
    records: Collection[str] = ()
    events: Mapping[str, Mapping[str, Field]] = {}

    def can_read(self, expression: Expression | None) -> bool:
        return expression is None or _inputs(expression, self.readable) <= self.readable

    def sets(self, sets: Assignments) -> Assignments:
        return tuple(x for x in sets if x.field.name in self.fields)

    def refs(self, refs: Collection[Ref]) -> tuple[Ref, ...]:
        return tuple({x.name: x for x in refs if x.name in self.fields}.values())


def kept_in_walk(
    graph: Graph, given: Collection[str], hidden: Collection[str] = ()
) -> Kept:
    """The fields that depend on no body and no event, even through an assignment.

    `given` fields will have a value at the start; `hidden` ones, an unknown value.
    """
    fields = {
        name: replace(field, reducer="const" if field.reducer == "const" else "last")
        for name, field in _with_values(graph, given, ()).items()
        if name not in graph.written and name not in hidden
    }
    return _settled(graph, Kept(fields, frozenset(fields)), may_raise=False)


def kept_in_replay(graph: Graph, given: Collection[str], assumes: bool) -> Kept:
    """All that needs none of the user's code.

    If the checker assumed a result, a `set` might raise where it took it not to. So
    what such a `set` writes is then left out.
    """
    records = _plain_records(graph)
    values = [value for event in graph.events.values() for value in event.values()]
    opaque = {x.name for x in values if not is_plain(x.type, records)}
    rows = [row for node in graph.nodes.values() for row in node.rows]
    # The fields that an event's declared values are written to, through their reducers.
    sent = {
        ref.name
        for row in rows
        for ref in row.writes
        if row.event and ref.name in graph.events.get(row.event, ())
    }
    fields = {}
    for name, field in _with_values(graph, given, records).items():
        is_reduced_by_user = isinstance(field.reducer, t.Import)
        if name not in sent or not (is_reduced_by_user or name in opaque):
            fields[name] = (
                replace(field, reducer="last") if is_reduced_by_user else field
            )
    # A walk's failures have words of their own, so no condition may depend on them.
    readable = fields.keys() - {graph.error_field and graph.error_field.name}
    if EVENT not in graph.fields:
        readable |= {f"{EVENT}.{x.name}" for x in values if x.name not in opaque}
    kept = _settled(graph, Kept(fields, frozenset(readable), records), not assumes)
    used = inputs_of(graph) | {f"{EVENT}.{name}" for name in sent & kept.fields.keys()}
    events = {
        event: {
            name: value if f"{EVENT}.{name}" in used else _not_required(value)
            for name, value in declared.items()
            if name not in opaque
        }
        for event, declared in graph.events.items()
    }
    return kept._replace(events=events)


def limit_fields(graph: Graph) -> set[str]:
    limits = (node.limit.max for node in graph.nodes.values() if node.limit)
    return {most.name for most in limits if isinstance(most, Ref)}


def inputs_of(graph: Graph) -> set[str]:
    """The fields and events' values that can change a walk's path or break a rule."""
    read = (_inputs(expression, graph.fields) for expression in _expressions(graph))
    return limit_fields(graph).union(*read)


def is_plain(type_: t.Type, records: Collection[str]) -> bool:
    *_, inner = t.within(type_)
    if isinstance(inner, t.RecordType):
        return inner.name in records
    return not isinstance(inner, t.ImportedType)


def _plain_records(graph: Graph) -> set[str]:
    plain = set(graph.records)
    while others := {
        name
        for name in plain
        if not all(is_plain(x.type, plain) for x in graph.records[name].values())
    }:
        plain -= others
    return plain


def _with_values(
    graph: Graph, given: Collection[str], records: Collection[str]
) -> dict[str, Field]:
    valued = {*given, *limit_fields(graph)}
    return {
        name: field
        for name, field in graph.fields.items()
        if is_plain(field.type, records) and (field.default or name in valued)
    }


def _settled(graph: Graph, kept: Kept, may_raise: bool) -> Kept:
    """Less each field that is assigned something that the walk cannot work out."""
    sets = [assignment for _, assignment in assignments(graph)]
    while lost := {
        x.field.name
        for x in sets
        if x.field.name in kept.fields
        if (x.can_raise and not may_raise) or not kept.can_read(x.value)
    }:
        fields = {k: field for k, field in kept.fields.items() if k not in lost}
        kept = kept._replace(fields=fields, readable=kept.readable - lost)
    return kept


def _not_required(value: Field) -> Field:
    if value.default:
        return value
    return replace(
        value, type=t.optional(value.type), default=Default(None, value.span)
    )


def _expressions(graph: Graph) -> Iterator[Expression]:
    yield from (assignment.value for _, assignment in assignments(graph))
    yield from (x.condition for x in graph.rules.values() if isinstance(x, Always))
    for node in graph.nodes.values():
        yield from (row.when for row in node.rows if row.when)
        yield from node.irreversible.needed_when.values() if node.irreversible else ()


def _inputs(expression: Expression, fields: Collection[str]) -> set[str]:
    """The names that it reads, with an event's value as `event.NAME`."""
    names = set(expression.reads)
    if EVENT in names and EVENT not in fields:
        values = {
            f"{EVENT}.{x.attr}"
            for x in ast.walk(expression.tree)
            if isinstance(x, ast.Attribute) and isinstance(x.value, ast.Name)
            if x.value.id == EVENT
        }
        return names - {EVENT} | values if values else names
    return names
