"""What each group declares, put together again from the edges of the nodes in it."""

from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.emit.called import called_by, graphs_with
from gen.model.node import Next, Node


class Shared(NamedTuple):
    """One row, deadline or error route of a group."""

    edges: list[Edge]  # one for each node that inherits it
    exceptions: list[str]  # nodes that wait, or can fail, and do not inherit it


def lacks_classes(facts: Facts, edge: Edge) -> bool:
    """A node with no body has only the `else` of an `on_error`, so it sorts last."""
    return edge.is_failure and not facts.graph.nodes[edge.source].has_body


def shared_edges(facts: Facts) -> dict[str, list[Shared]]:
    """By group. What no node inherits is left out, since no run can take it."""
    found: dict[str, dict[object, list[Edge]]] = {x: {} for x in facts.graph.groups}
    for edge in facts.all_edges:
        if edge.group is not None:
            row = edge.row and (edge.row.event, edge.row.span)
            found[edge.group].setdefault((edge.kind, row, edge.catch), []).append(edge)
    waiting = graphs_with(facts, lambda node: node.waits)

    def concerns(node: Node, edge: Edge) -> bool:
        if edge.is_failure:
            if edge.catch:
                return node.has_body
            tests = isinstance(node.exit, Next) and node.exit.conditional
            return node.has_body or tests or bool(facts.error_edges(node))
        return node.waits or any(name in waiting for name in called_by(node))

    def shared(group: str, edges: list[Edge]) -> Shared:
        heirs = {edge.source for edge in edges}
        edges.sort(key=lambda edge: lacks_classes(facts, edge))
        others = (x for x in facts.graph.members[group] if x.name not in heirs)
        return Shared(edges, [node.name for node in others if concerns(node, edges[0])])

    return {
        name: [shared(name, edges) for edges in ways.values()]
        for name, ways in found.items()
    }
