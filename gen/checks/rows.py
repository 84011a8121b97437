"""`missing-default` and `shadowed-edge`: the order of rows, and of error classes."""

from collections.abc import Iterator
from dataclasses import replace

from gen.analysis.facts import Facts
from gen.diagnostics.findings import Finding, Ref
from gen.diagnostics.unread import unread_at
from gen.model.datatypes import Import
from gen.model.exceptions import canonical, catchers
from gen.model.graph import Graph
from gen.model.node import Catch, Level, Next, Node, OnEvent, Row


def check_rows(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    for node in graph.nodes.values():
        if not isinstance(node.exit, (Next, OnEvent)):
            continue
        if unread_at(graph.unread, node.name, "when"):
            continue
        always: dict[str | None, Row] = {}
        reported = set()
        for row in node.rows:
            first = always.get(row.event)
            if first is None and row.when is None:
                always[row.event] = row
            elif first is not None and row.event not in reported:
                reported.add(row.event)
                yield _shadowed(graph, node.name, first, row)
        falls_through = isinstance(node.exit, Next) and node.rows and not always
        if falls_through and not unread_at(graph.unread, node.name, "next", "to"):
            message = f"if no condition holds, `{node.name}` has nowhere to go"
            help = "end the list with a row that has no `when`: `- {to: NODE}`"
            span = node.rows[-1].span
            yield graph.finding("missing-default", span, message, help, node.name)


def _shadowed(graph: Graph, node: str, first: Row, row: Row) -> Finding:
    which = f"for `{row.event}`" if row.stays else f"to `{row.to.name}`"
    message = f"the row {which} can never be taken"
    help = "put the row with no `when` last"
    if row.when is None:
        help = "give the earlier row a `when`; to let a body choose, use `goto`"
    also = (Ref("this row has no `when`, so it is always taken", first.span),)
    return graph.finding("shadowed-edge", row.span, message, help, node, also=also)


def check_error_classes(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    levels: list[Level | Graph] = [graph, *graph.levels]
    for level in levels:
        earlier: dict[Import, Catch] = {}
        for catch in level.catches:
            classes = catchers(catch.error)
            if first := next((earlier[x] for x in classes if x in earlier), None):
                ours, theirs = _short(catch.error), _short(first.error)
                message = f"the route for `{ours}` can never be taken"
                help = f"put it before `{theirs}`, or remove it"
                also = (Ref(f"`{theirs}` matches it first", first.to.span),)
                node = level.name if isinstance(level, Node) else None
                found = graph.finding(
                    "shadowed-edge", catch.to.span, message, help, node, also=also
                )
                yield replace(found, only_warns=True)
            earlier.setdefault(canonical(catch.error), catch)


def _short(error: Import) -> str:
    return error.name if error.module == "builtins" else str(error)
