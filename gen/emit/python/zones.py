"""The datetimes that a timer depends on, which must therefore have a time zone."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gen.analysis.facts import assignments
from gen.analysis.search import Search
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.node import Group, Node


class Slot(NamedTuple):
    """A field of the state, or of the record of this name."""

    record: str | None
    field: str


def need_zone(graph: Graph) -> set[Slot]:
    """The datetimes that may not be naive.

    They are those that an `until` names, and those from which one of them is worked
    out by an assignment that must not fail.
    """
    levels: list[Node | Group] = [*graph.nodes.values(), *graph.groups.values()]
    timers = (level.timer for level in levels if level.timer)
    until = [Slot(None, x.field.name) for x in timers if x.until and x.field]
    if not until:
        return set()
    sources: dict[Slot, set[Slot]] = {}
    for _, (field, value, can_raise) in assignments(graph):
        if not can_raise:
            read = sources.setdefault(Slot(None, field.name), set())
            read.update(_datetimes_in(graph, value.tree))
    search = Search(until, lambda slot: ((x, True) for x in sources.get(slot, ())))
    return set(search.reached)


def _datetimes_in(graph: Graph, tree: ast.expr) -> Iterator[Slot]:
    for part in ast.walk(tree):
        if (slot := _slot(graph, part)) and _type(graph, slot) == t.DATETIME:
            yield slot


def _slot(graph: Graph, part: ast.AST) -> Slot | None:
    """The field that a name such as `placed` or `order.placed` stands for."""
    match part:
        case ast.Name(name) if name in graph.fields:
            return Slot(None, name)
        case ast.Attribute(base, name) if outer := _slot(graph, base):
            record = _type(graph, outer)
            if isinstance(record, t.RecordType):
                return Slot(record.name, name)
    return None


def _type(graph: Graph, slot: Slot) -> t.Type:
    fields: Mapping[str, Field] = graph.fields
    if slot.record is not None:
        fields = graph.records[slot.record]
    return t.required(fields[slot.field].type)
