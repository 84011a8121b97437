"""A graph with its data taken out, so that it runs before any of the user's code exists.

Limits, gates and guards stay as they are. A condition on a field that no body has yet
filled in becomes `state.walker[n]`, which lets `gen run` ask the user whether it holds.
"""

import ast
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.node import Body, Expression, Node, Retry, Row, Terminal


class Sketch(NamedTuple):
    graph: Graph
    walker: str  # the field; `state.walker[n]` asks whether row n is the one to take
    rows: list[tuple[str, tuple[Row, ...], Row]]  # node, rows for the event, row n


def sketch(graph: Graph, given: Collection[str]) -> Sketch:
    """`given` names the fields that will have a value at the start."""
    nodes = graph.nodes.values()
    written = {ref.name for node in nodes for ref in node.all_writes}
    valued = {*given, *_limit_fields(graph)}
    fields = {
        name: replace(field, reducer="const" if field.reducer == "const" else "last")
        for name, field in graph.fields.items()
        if name not in written and _is_plain(field.type)
        if field.default or name in valued
    }
    walker = "walker"
    while walker in graph.fields:
        walker += "_"
    name = "Walker"
    while name in graph.types:
        name += "_"
    kind = t.ImportedType(name, t.Import("builtins", "object"))
    types = {k: v for k, v in graph.types.items() if _is_plain(v)}
    found = Sketch(graph, walker, [])
    stripped = replace(
        graph,
        types={**types, name: kind},
        records={},
        fields={**fields, walker: Field(walker, graph.span, kind)},
        nodes={node.name: _without_data(node, fields, found) for node in nodes},
    )
    return found._replace(graph=stripped)


def _limit_fields(graph: Graph) -> set[str]:
    limits = (node.limit.max for node in graph.nodes.values() if node.limit)
    return {most.name for most in limits if isinstance(most, Ref)}


def _is_plain(type_: t.Type) -> bool:
    if isinstance(type_, (t.ListType, t.DictType)):
        return _is_plain(type_.item)
    if isinstance(type_, t.OptionalType):
        return _is_plain(type_.inner)
    return isinstance(type_, (t.Basic, t.LiteralType, t.StandardType))


def _without_data(node: Node, known: Collection[str], found: Sketch) -> Node:
    rows = []
    for row in node.rows:
        alternatives = tuple(other for other in node.rows if other.event == row.event)
        when = row.when
        if when and not all(_is_known(other.when, known) for other in alternatives):
            asks = ast.Subscript(ast.Name(found.walker), ast.Constant(len(found.rows)))
            found.rows.append((node.name, alternatives, row))
            when = when._replace(tree=asks, dynamic=True)
        rows.append(row._replace(when=when, writes=()))
    exit = node.exit
    if not isinstance(exit, Terminal):
        exit = replace(exit, rows=tuple(rows))
    work = Body(node.name, node.span, node.doc, (), Retry()) if node.work else None
    gate = node.gate and node.gate._replace(
        covers=()
    )  # a walk has no values to approve
    return replace(node, exit=exit, work=work, gate=gate)


def _is_known(when: Expression | None, known: Collection[str]) -> bool:
    names = (
        (x.id for x in ast.walk(when.tree) if isinstance(x, ast.Name)) if when else ()
    )
    return all(name in known or name == "len" for name in names)
