"""Where a node may go, beyond the routes of its own body."""

from gen.langgraph.model import Node, Route
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.values import Const, Items, Mapping, Value


def declared_targets(node: Node) -> list[Value]:
    """Where its hint and its `destinations` say that it may go."""
    return [*node.body.hint, *_destinations(node.options.get("destinations"))]


def _destinations(value: Value | None) -> list[Value]:
    found: list[Value] = []
    for leaf in leaves(value) if value else ():
        if isinstance(leaf, Mapping):
            found += map(Const, leaf.entries)
        elif isinstance(leaf, Items):
            found += [x for entry in leaf.entries for x in leaves(entry.value)]
    return found


def hidden_routes(node: Node) -> list[Route]:
    """Where the node's tools and inner graphs go in the graph that holds the node."""
    found = [x for tool in node.tools.values() for x in tool.routes]
    if node.tool_node is None:  # a prebuilt agent is a graph of its own
        found += [x for tool in node.tools.values() for x in tool.outward]
    for graph in node.inner_graphs:
        for inner in graph.nodes.values():
            found += [
                x for body in (inner.body, *inner.tools.values()) for x in body.outward
            ]
    return found
