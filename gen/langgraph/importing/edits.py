"""Edits in place that LangGraph would keep, and that a copy of the state does not."""

from collections.abc import Iterator

from gen.langgraph.importing.functions import edited_keys, keys_under
from gen.langgraph.importing.notes import Note
from gen.langgraph.importing.problems import has_retries
from gen.langgraph.model import Graph, Node


def lost_edits(graph: Graph, node: Node) -> Iterator[Note]:
    shared = [
        {write.key, key}
        for body in graph.bodies
        for write in body.writes
        for key in keys_under(write.value)
    ]
    for key in dict.fromkeys(edited_keys(node.body)):
        others = sorted({x for pair in shared if key in pair for x in pair} - {key})
        losses = [
            f"`{x}`, which may share an object with it, no longer changes too"
            for x in others
        ]
        if has_retries(node):
            losses.append("the edit of an attempt that fails is now dropped")
        for loss in losses:
            text = f"`{node.name}` edits `{key}` in place, and {loss}"
            yield Note(f"{text}. Have it return what the state should keep", node.place)
