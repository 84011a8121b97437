"""A graph with its data taken out, so that it runs before any of the user's code exists.

Limits, gates and guards stay as they are. A condition on a field that no body has yet
filled in becomes `state.walker[n]`, which lets `gen run` ask the user whether it holds.
A timer becomes an event, and each of the user's exception classes gets a stand-in.
"""

import ast
from collections.abc import Collection, Container
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gen.analysis.successors import Edge, successors
from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.graph import Field, Graph, assignments
from gen.model.node import (
    Assignments,
    Body,
    Catch,
    Expression,
    Group,
    Node,
    Retry,
    Row,
    Terminal,
)


class Sketch(NamedTuple):
    graph: Graph
    walker: str  # the field; `state.walker[n]` asks whether row n is the one to take
    rows: list[tuple[str, tuple[Row, ...], Row]]  # node, rows for the event, row n
    timers: dict[str, dict[str, Edge]]  # by node, then by the event that stands for it


def sketch(
    graph: Graph, given: Collection[str], hidden: Collection[str] = ()
) -> Sketch:
    """`given` fields will have a value at the start; `hidden` ones, an unknown value."""
    fields = _known_fields(graph, given, hidden)
    walker, name = unused("walker", graph.fields), unused("Walker", graph.types)
    kind = t.ImportedType(name, t.Import("builtins", "object"))
    types = {k: v for k, v in graph.types.items() if _is_plain(v)}
    nodes = graph.nodes.values()
    found = Sketch(graph, walker, [], {x.name: _timers(graph, x) for x in nodes})
    stripped = replace(
        graph,
        types={**types, name: kind},
        records={},
        events={},
        fields={**fields, walker: Field(walker, graph.span, kind)},
        nodes={node.name: _bare_node(node, fields, found) for node in nodes},
        groups={k: _bare_group(group, fields) for k, group in graph.groups.items()},
        catches=_with_stand_ins(graph.catches),
    )
    return found._replace(graph=stripped)


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def limit_fields(graph: Graph) -> set[str]:
    limits = (node.limit.max for node in graph.nodes.values() if node.limit)
    return {most.name for most in limits if isinstance(most, Ref)}


def _known_fields(
    graph: Graph, given: Collection[str], hidden: Collection[str]
) -> dict[str, Field]:
    """Those whose value depends on no body and no event, even through an assignment."""
    written = {ref.name for node in graph.nodes.values() for ref in node.all_writes}
    valued = {*given, *limit_fields(graph)}
    known = {
        name: replace(field, reducer="const" if field.reducer == "const" else "last")
        for name, field in graph.fields.items()
        if name not in written and name not in hidden and _is_plain(field.type)
        if field.default or name in valued
    }
    sets = [assignment for _, assignment in assignments(graph)]
    while lost := {
        x.field.name
        for x in sets
        if x.field.name in known and (x.can_raise or not _is_known(x.value, known))
    }:
        known = {name: field for name, field in known.items() if name not in lost}
    return known


def _is_plain(type_: t.Type) -> bool:
    if isinstance(type_, (t.ListType, t.DictType)):
        return _is_plain(type_.item)
    if isinstance(type_, t.OptionalType):
        return _is_plain(type_.inner)
    return isinstance(type_, (t.Basic, t.LiteralType, t.StandardType))


def _is_known(expression: Expression | None, known: Collection[str]) -> bool:
    parts = ast.walk(expression.tree) if expression else ()
    return all(x.id in known or x.id == "len" for x in parts if isinstance(x, ast.Name))


def _timers(graph: Graph, node: Node) -> dict[str, Edge]:
    """Its own is `after`, and a group's deadline `after:GROUP`."""
    events = {row.event for row in node.rows if row.event}
    edges = [edge for edge in successors(graph, node) if edge.timer]
    return {
        unused(f"after:{edge.group}" if edge.group else "after", events): edge
        for edge in edges
    }


def _bare_node(node: Node, known: Collection[str], found: Sketch) -> Node:
    kept = [row._replace(sets=_kept(row.sets, known), writes=()) for row in node.rows]
    rows = []
    for row in kept:
        rivals = tuple(other for other in kept if other.event == row.event)
        when = row.when
        if when and not all(_is_known(other.when, known) for other in rivals):
            asks = ast.Subscript(ast.Name(found.walker), ast.Constant(len(found.rows)))
            found.rows.append((node.name, rivals, row))
            when = when._replace(tree=asks, dynamic=True)
        rows.append(row._replace(when=when))
    for event, edge in found.timers[node.name].items():
        rows.append(Row(edge.to, edge.to.span, event, sets=_kept(edge.sets, known)))
    exit = node.exit
    return replace(
        node,
        exit=exit if isinstance(exit, Terminal) else replace(exit, rows=tuple(rows)),
        work=Body(node.name, node.span, node.doc, (), Retry()) if node.work else None,
        gate=node.gate and node.gate._replace(covers=()),  # it has no values to approve
        irreversible=node.irreversible and node.irreversible._replace(key=None),
        catches=_with_stand_ins(node.catches),
        timer=None,
        on_enter=_kept(node.on_enter, known),
        on_exit=_kept(node.on_exit, known),
    )


def _bare_group(group: Group, known: Collection[str]) -> Group:
    return group._replace(
        catches=_with_stand_ins(group.catches),
        timer=None,
        on_enter=_kept(group.on_enter, known),
        on_exit=_kept(group.on_exit, known),
    )


def _kept(sets: Assignments, known: Collection[str]) -> Assignments:
    return tuple(assignment for assignment in sets if assignment.field.name in known)


class _StandIns:
    """`STAND_INS.Declined_2` is a class called `Declined`, for an `on_error`'s third."""

    def __getattr__(self, name: str) -> type[Exception]:
        if not name.rpartition("_")[2].isdigit():
            raise AttributeError(name)
        return _stand_in(name)


STAND_INS = _StandIns()


@cache
def _stand_in(name: str) -> type[Exception]:
    return type(name.rpartition("_")[0], (Exception,), {})


def _stand_in_name(catch: Catch, index: int) -> str:
    return f"{catch.error.name.rpartition('.')[2]}_{index}"


def stand_in(catch: Catch, index: int) -> type[Exception]:
    """What to raise for the class at this place in an `on_error`."""
    return _stand_in(_stand_in_name(catch, index))


def _with_stand_ins(catches: tuple[Catch, ...]) -> tuple[Catch, ...]:
    return tuple(
        Catch(t.Import(__name__, f"STAND_INS.{_stand_in_name(catch, index)}"), catch.to)
        for index, catch in enumerate(catches)
    )
