"""A sketch and its generated module. The latest few are kept, for any thread to walk."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from gen.model.graph import Graph
from gen.operate.scratch import compiled
from gen.operate.walks.kept import Kept
from gen.operate.walks.sketch import Sketch, sketch


class Compiled(NamedTuple):
    sketch: Sketch
    module: Any


@dataclass(frozen=True)
class _Order:
    """The spec's text and the names that are kept settle the graph and `kept`."""

    graph: Graph = field(compare=False)
    kept: Kept = field(compare=False)
    names: tuple[object, ...]
    every_row: bool
    enforces: bool


def compile_sketch(
    graph: Graph, kept: Kept, every_row: bool = False, enforces: bool = True
) -> Compiled:
    """The arguments are those of `sketch`."""
    names = (graph.source, *kept.fields, kept.readable)
    return _compile(_Order(graph, kept, names, every_row, enforces))


@lru_cache(32)
def _compile(order: _Order) -> Compiled:
    sketched = sketch(order.graph, order.kept, order.every_row, order.enforces)
    return Compiled(sketched, compiled(sketched.graph))
