"""The datetimes that a timer depends on, which must therefore have a time zone."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from gen.model import datatypes as t
from gen.model.graph import Field, Graph, assignments


class Slot(NamedTuple):
    """A field of the state, or of the record of this name."""

    record: str | None
    field: str


def need_zone(graph: Graph) -> set[Slot]:
    """The datetimes that may not be naive.

    They are those that an `until` names, and those from which one of them is worked
    out by an assignment that must not fail.
    """
    timers = (level.timer for level in graph.levels if level.timer)
    until = [Slot(None, x.field.name) for x in timers if x.until and x.field]
    if not until:
        return set()
    sources: dict[Slot, set[Slot]] = {}
    for _, (field, value, can_raise) in assignments(graph):
        if not can_raise:
            written = [(Slot(None, field.name), value.tree)]
            for slot, tree in (*written, *_written_records(graph, value.tree)):
                sources.setdefault(slot, set()).update(_datetimes_in(graph, tree))
    found = set(until)
    while until:
        new = sources.get(until.pop(), set()) - found
        found |= new
        until += new
    return found


def field_at(graph: Graph, slot: Slot) -> Field:
    fields = graph.fields if slot.record is None else graph.records[slot.record]
    return fields[slot.field]


def _written_records(graph: Graph, tree: ast.expr) -> Iterator[tuple[Slot, ast.expr]]:
    """The entries of each written dict, as the fields of any record that has them."""
    for part in ast.walk(tree):
        if isinstance(part, ast.Dict):
            for key, value in zip(part.keys, part.values, strict=True):
                name = key.value if isinstance(key, ast.Constant) else None
                for record, fields in graph.records.items():
                    if isinstance(name, str) and name in fields:
                        yield Slot(record, name), value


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
            if isinstance(record, t.RecordType) and name in graph.records[record.name]:
                return Slot(record.name, name)
    return None


def _type(graph: Graph, slot: Slot) -> t.Type:
    return t.required(field_at(graph, slot).type)
