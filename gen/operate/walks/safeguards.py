"""How the limits, gates and guards of a walk's run stand."""

from typing import Any, NamedTuple

from gen.model.graph import Graph


class Count(NamedTuple):
    node: str
    entries: int
    most: int

    @property
    def is_full(self) -> bool:
        return self.entries >= self.most


class Flag(NamedTuple):
    node: str
    field: str
    is_set: bool


def counts(graph: Graph, frame: Any) -> list[Count]:
    found = []
    for node in graph.nodes.values():
        if node.limit:
            most = node.limit.max
            number = most if isinstance(most, int) else getattr(frame.state, most.name)
            found.append(Count(node.name, frame.counts.get(node.name, 0), number))
    return found


def flags(graph: Graph, frame: Any, role: str) -> list[Flag]:
    """`role` is `gate` or `guard`."""
    return [
        Flag(x.node, x.field.name, getattr(frame.state, x.field.name))
        for x in graph.owners
        if x.role == role and x.node is not None
    ]
