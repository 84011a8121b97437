"""What `gen audit` finds, as plain data that another process can hand over."""

import pickle
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gen.diagnostics.excerpts import Stretch
from gen.diagnostics.findings import Finding
from gen.emit.diagram.shapes import Picture
from gen.errors import CannotRun
from gen.langgraph.audit import Audit, audit
from gen.langgraph.drawing import details, label, pauses, picture_of
from gen.langgraph.model import Graph, Node
from gen.langgraph.python.files import PassedOver, Place
from gen.langgraph.waivers import Reported


class AuditedNode(NamedTuple):
    added: Stretch
    function: Stretch | None
    details: list[str]
    writes: list[str]
    exits: list[tuple[str, str]]  # each target, and the words on its arrow
    subgraph: str | None  # its key


class Marked(NamedTuple):
    """The ids of the boxes and the indexes of the arrows that show one finding."""

    boxes: set[str]
    arrows: set[int]


class Audited(NamedTuple):
    key: str  # `FILE:NAME`, which stays as lines are added
    name: str
    place: Stretch
    nodes: dict[str, AuditedNode]
    edges: int
    picture: Picture
    findings: list[Finding]
    marked: list[Marked]  # for each finding
    waived: list[tuple[Finding, str]]  # each with its reason
    gaps: list[tuple[Stretch, str]]  # what could not be resolved, and why
    # Why its file cannot be read now. If set, the rest is from its last good text.
    broken: str = ""

    @property
    def path(self) -> str:
        return self.place.source.path


class Report(NamedTuple):
    graphs: list[Audited]
    passed_over: list[PassedOver]
    read: list[Path]
    problem: str = ""


def report(paths: list[Path]) -> Report:
    try:
        result = audit(paths)
    except CannotRun as error:
        return Report([], [], [], str(error))
    keys: dict[Place, str] = {}
    uses: Counter[str] = Counter()
    for graph in result.graphs:
        uses[key := f"{graph.place.file.source.path}:{graph.name}"] += 1
        keys[graph.place] = key if uses[key] == 1 else f"{key}:{uses[key]}"
    graphs = [_audited(result, index, keys) for index in range(len(result.graphs))]
    return Report(graphs, result.passed_over, result.read)


def _audited(result: Audit, index: int, keys: dict[Place, str]) -> Audited:
    graph = result.graphs[index]
    own = [x for x in result.findings if x.graph == index]
    return Audited(
        keys[graph.place],
        graph.name,
        _stretch(graph.place),
        {name: _node(graph, node, keys) for name, node in graph.nodes.items()},
        len(graph.pairs),
        picture_of(result, graph, graph.name),
        [x.finding for x in own],
        [_marked(result, graph, x) for x in own],
        [(x.finding, x.reason) for x in result.waived if x.graph == index],
        [(_stretch(gap.place), gap.why) for gap in graph.unresolved],
    )


def _marked(result: Audit, graph: Graph, one: Reported) -> Marked:
    picture = picture_of(result._replace(findings=[one]), graph, graph.name)
    arrows = {index for index, arrow in enumerate(picture.arrows) if arrow.marked}
    return Marked({box.id for box in picture.boxes if box.marked}, arrows)


def _node(graph: Graph, node: Node, keys: dict[Place, str]) -> AuditedNode:
    function = node.body.definition
    exits = ((x.target, ", ".join(label(x))) for x in graph.leaving[node.name])
    return AuditedNode(
        _stretch(node.place),
        None if function == node.place else _stretch(function),
        [*details(graph, node), *pauses(graph, node)],
        list(dict.fromkeys(write.key for write in node.body.writes)),
        list(dict.fromkeys(exits)),
        keys.get(node.subgraph.place) if node.subgraph else None,
    )


def _stretch(place: Place) -> Stretch:
    return Stretch(place.file.source, place.span, place.node.end_lineno or place.line)


def main() -> None:
    """The program that `audits.py` starts. Its arguments are the paths."""
    pickle.dump(report([*map(Path, sys.argv[1:])]), sys.stdout.buffer)
