"""What a diagram shows, whatever its format."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.emit.diagram.marks import Marks
from gen.model.graph import APPROVE, Edge, Graph, Node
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


def draw(graph: Graph, marks: Marks = _UNMARKED) -> Picture:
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
        tested = {row.event for row in node.rows if row.when}
        for edge in graph.edges(node):
            marked = bool(marks.edges) and edge in marks.edges
            # The graph's own `on_error` is drawn once, or it would bury the main path.
            if edge.kind == "error" and node.on_error is None and not marked:
                shared_errors = True
                continue
            event = edge.row.event if edge.row else None
            kind = "approve" if node.gate and event == APPROVE else edge.kind
            label = printable(_label(edge, event in tested))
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
    if node.branches:
        yield f"in parallel: {', '.join(branch.name for branch in node.branches)}"
    if node.each:
        yield f"for each of {node.each.field.name}"
    if node.call:
        yield f"calls {node.call.graph.name}"
    if node.limit:
        most = node.limit.max
        resets = " or ".join(ref.name for ref in node.limit.reset)
        per = f" per {resets}" if resets else ""
        yield f"limit {most.name if isinstance(most, Ref) else most}{per}"
    if node.terminal:
        yield f"ends in {node.terminal}"


def _label(edge: Edge, tested: bool) -> str:
    if edge.row is None:
        return "limit reached" if edge.kind == "limit" else "on error"
    when, event = edge.row.when, edge.row.event
    test = " ".join(when.text.split("\n")) if when else "otherwise" if tested else ""
    return f"{event} [{test}]" if event and test else event or test
