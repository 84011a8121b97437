"""Finding the nodes of called graphs that their caller's reader must know of."""

from collections.abc import Callable

from gen.analysis.facts import Facts
from gen.analysis.search import breadth_first
from gen.model.node import Node


def called_by(node: Node) -> list[str]:
    return list(dict.fromkeys(call.graph.name for call in node.calls))


def graphs_with(facts: Facts, wanted: Callable[[Node], bool]) -> dict[str, list[Node]]:
    """By called graph: its wanted nodes, and those whose calls lead to one."""
    graphs = facts.callees
    callers: dict[str, list[str]] = {}
    for name, graph in graphs.items():
        for call in graph.calls:
            callers.setdefault(call.graph.name, []).append(name)
    direct = (
        x for x, graph in graphs.items() if any(map(wanted, graph.nodes.values()))
    )
    found = breadth_first(direct, lambda name: callers.get(name, ())).reached
    return {
        name: [
            node
            for node in graph.nodes.values()
            if wanted(node) or any(child in found for child in called_by(node))
        ]
        for name, graph in graphs.items()
        if name in found
    }
