"""What a diagram shows, whatever its format."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple, assert_never

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.emit.diagram.marks import Marks
from gen.model.node import Body, Call, Each, Node, Parallel, Work
from gen.names import printable


class Style(NamedTuple):
    """Dark text on an opaque light fill reads the same on a light or a dark page."""

    fill: str
    stroke: str


TEXT = "#1f2328"
STYLES = {
    "begin": Style("#57606a", "#afb8c1"),
    "work": Style("#eef2f6", "#57606a"),
    "choice": Style("#ffffff", "#57606a"),
    "waiting": Style("#ddf4ff", "#0969da"),
    "gate": Style("#fff8c5", "#9a6700"),
    "irreversible": Style("#fbefff", "#8250df"),
    "success": Style("#dafbe1", "#1a7f37"),
    "failure": Style("#ffebe9", "#cf222e"),
    "remark": Style("#ffffff", "#cf222e"),
}
START, ANY_FAILURE = "start", "any_failure"  # every node's id begins with `n_`


class Box(NamedTuple):
    id: str
    lines: list[str]
    role: str  # a key of STYLES
    marked: bool = False


class Arrow(NamedTuple):
    source: str
    target: str
    label: str = ""
    kind: str = "next"  # an edge's kind, or `approve`
    marked: bool = False


class Picture(NamedTuple):
    name: str
    boxes: list[Box]
    arrows: list[Arrow]
    mark_colour: str


_UNMARKED = Marks()


def draw(facts: Facts, marks: Marks = _UNMARKED) -> Picture:
    graph = facts.graph
    ids = {name: _id(name) for name in graph.nodes}
    notes: dict[str, list[str]] = {}
    for name, note in marks.notes:
        notes.setdefault(name, []).append(note)
    boxes, arrows = [], []
    if graph.start is not None:
        boxes.append(Box(START, ["start"], "begin"))
        arrows.append(Arrow(START, ids[graph.start]))
    shared_errors = False
    for name, node in graph.nodes.items():
        lines = [name, *_details(node), *notes.get(name, ())]
        boxes.append(
            Box(ids[name], [*map(printable, lines)], _role(node), name in marks.nodes)
        )
        for edge in facts.edges[name]:
            marked = bool(marks.edges) and edge in marks.edges
            # The graph's own `on_error` is drawn once, or it would bury the main path.
            if edge.inherited and not marked:
                shared_errors = True
                continue
            kind = "approve" if edge.approves else edge.kind
            label = printable(_label(edge))
            arrows.append(Arrow(ids[name], ids[edge.to.name], label, kind, marked))
    if shared_errors and graph.on_error is not None:
        others = any(node.on_error for node in graph.nodes.values())
        boxes.append(Box(ANY_FAILURE, [f"any {'other ' * others}failure"], "remark"))
        arrows.append(Arrow(ANY_FAILURE, ids[graph.on_error.name], "on error", "error"))
    return Picture(graph.name, boxes, arrows, marks.colour)


def _id(name: str) -> str:
    """An id that no format takes for a keyword, and that other nodes do not affect."""
    plain = re.sub(r"[^A-Za-z0-9_]|direction", "_", name)[:40]
    if plain == name:
        return f"n_{name}"
    return f"n_{plain}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _role(node: Node) -> str:
    if node.irreversible:
        return "irreversible"
    if node.waits:
        return "gate" if node.gate else "waiting"
    return node.terminal or ("work" if node.has_body else "choice")


def _details(node: Node) -> Iterator[str]:
    if node.gate:
        yield f"gate sets {node.gate.field.name}"
    if node.irreversible:
        yield (
            "irreversible, idempotent"
            if node.irreversible.idempotent
            else "irreversible"
        )
    if node.work:
        yield from _work(node.work)
    if node.limit:
        most = node.limit.max
        resets = " or ".join(ref.name for ref in node.limit.reset)
        per = f" per {resets}" if resets else ""
        yield f"limit {most.name if isinstance(most, Ref) else most}{per}"
    if node.terminal:
        yield f"ends in {node.terminal}"


def _work(work: Work) -> Iterator[str]:
    match work:
        case Body():
            pass
        case Call():
            yield f"calls {work.graph.name}"
        case Each(field, task=task):
            yield f"for each of {field.name}"
            yield from _work(task)
        case Parallel(branches):
            yield f"in parallel: {', '.join(branch.name for branch in branches)}"
        case _:
            assert_never(work)


def _label(edge: Edge) -> str:
    match edge.kind:
        case "next" | "goto" | "on":
            assert edge.row is not None
            when, event = edge.row.when, edge.row.event
            fallback = "otherwise" if edge.conditional else ""
            test = when.text.replace("\n", " ") if when else fallback
            return f"{event} [{test}]" if event and test else event or test
        case "after":
            return "time is up"
        case "limit":
            return "limit reached"
        case "error":
            return "on error"
        case _:
            assert_never(edge.kind)
