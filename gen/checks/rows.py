"""`missing-default` and `shadowed-edge`: the order of a node's rows."""

from collections.abc import Iterator

from gen.diagnostics.findings import Finding, Ref
from gen.model.graph import Graph, Row


def check_rows(graph: Graph) -> Iterator[Finding]:
    for node in graph.nodes.values():
        if node.exit not in ("next", "on"):
            continue
        always: dict[str | None, Row] = {}
        blamed = set()
        for row in node.rows:
            first = always.get(row.event)
            if first is None and row.when is None:
                always[row.event] = row
            elif first is not None and row.event not in blamed:
                blamed.add(row.event)
                yield _shadowed(graph, node.name, first, row)
        if node.exit == "next" and node.rows and not always and not _rows_lost(graph):
            message = f"if no condition holds, `{node.name}` has nowhere to go"
            help = "end the list with a row that has no `when`: `- {to: NODE}`"
            span = node.rows[-1].span
            yield graph.finding("missing-default", span, message, help, node.name)


def _rows_lost(graph: Graph) -> bool:
    return not graph.unread.isdisjoint(("next", "to"))


def _shadowed(graph: Graph, node: str, first: Row, row: Row) -> Finding:
    message = f"the row to `{row.to.name}` can never be taken"
    help = "put the row with no `when` last"
    if row.when is None:
        help = "give the earlier row a `when`; to let a body choose, use `goto`"
    also = (Ref("this row has no `when`, so it is always taken", first.span),)
    return graph.finding("shadowed-edge", row.span, message, help, node, also=also)
