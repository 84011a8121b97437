"""What a diagram of a LangGraph graph shows, whatever its format."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from gen.diagnostics.findings import Finding
from gen.emit.diagram.labels import wrapped
from gen.emit.diagram.marks import Marks
from gen.emit.diagram.picture import id_of, with_loops_joined
from gen.emit.diagram.shapes import Arrow, Box, Frame, Picture
from gen.langgraph.audit import Audit
from gen.langgraph.model import END, START, Edge, Graph, Node
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.values import FALSE, text_of
from gen.names import identifier, printable

_LONGEST_NAME, _LONGEST_FILE_NAME = 120, 48
_MOST_GAPS = 3


def pictures(audit: Audit) -> list[Picture]:
    """One for each graph. Their names differ, and are safe as the names of files."""
    named = zip(audit.graphs, _names(audit.graphs), strict=True)
    return [picture_of(audit, graph, name) for graph, name in named]


def picture_of(audit: Audit, graph: Graph, name: str) -> Picture:
    picture = Picture(name, [], [], [], Marks().colour)
    _Drawing(audit, picture, graph, {}).draw()
    return picture


def box_id(name: str, prefix: str = "") -> str:
    """`prefix` is that of a subgraph's frame."""
    ends = {START: f"{prefix}start", END: f"{prefix}finish"}
    return ends.get(name) or id_of(name, f"{prefix}n")


def _names(graphs: list[Graph]) -> Iterator[str]:
    stems = [identifier(graph.name)[:_LONGEST_FILE_NAME] for graph in graphs]
    uses, taken = Counter(map(str.casefold, stems)), set()
    for graph, name in zip(graphs, stems, strict=True):
        name += f"_{graph.place.line}" if uses[name.casefold()] > 1 else ""
        unique, number = name, 1
        while unique.casefold() in taken:
            number += 1
            unique = f"{name}_{number}"
        taken.add(unique.casefold())
        yield unique


class _Drawing:
    """Adds one graph to a picture. A subgraph gets one frame, however many nodes run it."""

    def __init__(
        self, audit: Audit, picture: Picture, graph: Graph, drawn: dict[Graph, str]
    ) -> None:
        self.audit, self.picture, self.graph, self.drawn = audit, picture, graph, drawn
        self.prefix = drawn[graph] = f"s{len(drawn)}" if drawn else ""
        self.frame = self.prefix or None
        self.findings = _findings_of(graph, audit)
        self.marked = {x for f in self.findings for x in (*f.path, *f.nodes)}
        self.moves = {x for f in self.findings for x in pairwise((START, *f.path))}

    def id(self, name: str) -> str:
        return box_id(name, self.prefix)

    def box(self, id: str, lines: list[str], role: str, marked: bool = False) -> None:
        self.picture.boxes.append(Box(id, lines, role, marked, self.frame))

    def draw(self) -> None:
        graph = self.graph
        self.box(self.id(START), ["start", *self.faults(START)], "begin")
        for node in graph.nodes.values():
            self.add_node(node)
        named = {name: None for pair in graph.pairs for name in pair}
        for name in (x for x in named if x not in (START, END, *graph.nodes)):
            why = "no such node" if graph.complete else "not resolved"
            self.box(self.id(name), [_title(name), why], "remark", name in self.marked)
        if END in named:
            self.box(self.id(END), ["end"], "success")
        for edges in _by_source(graph):
            arrows = dict.fromkeys(map(self.arrow, edges))
            self.picture.arrows.extend(with_loops_joined(arrows))
        self.add_joins()
        self.add_gaps()
        for node in graph.nodes.values():
            if node.subgraph:
                self.add_subgraph(node, node.subgraph)

    def faults(self, name: str) -> list[str]:
        own = (x for x in self.findings if name in x.nodes)
        return [*{x.rule + " (warning)" * (not x.is_error): None for x in own}]

    def add_node(self, node: Node) -> None:
        name, stops = node.name, list(pauses(self.graph, node))
        texts = [*details(self.graph, node), *stops]
        lines = [_title(name), *wrapped(texts), *self.faults(name)]
        role = "waiting" if stops else "work"
        self.box(self.id(name), lines, role, name in self.marked)

    def arrow(self, edge: Edge) -> Arrow:
        kind = {"plain": "next", "error": "error"}.get(edge.kind, "routed")
        texts = [*label(edge), *([] if edge.certain else ["(in some builds)"])]
        marked = (edge.source, edge.target) in self.moves
        source, target = self.id(edge.source), self.id(edge.target)
        return Arrow(source, target, tuple(wrapped(texts)), kind, marked)

    def add_joins(self) -> None:
        for number, (sources, target, _) in enumerate(self.graph.joins):
            id, marked = f"{self.prefix}join{number}", False
            self.box(id, ["wait for all"], "choice")
            for source in sources:
                taken = (source, target) in self.moves
                self.picture.arrows.append(Arrow(self.id(source), id, marked=taken))
                marked |= taken
            self.picture.arrows.append(Arrow(id, self.id(target), marked=marked))

    def add_gaps(self) -> None:
        if not (gaps := self.graph.unresolved):
            return
        texts = [
            _short(f"{x.place.file.path.name}:{x.place.line}: {x.why}".replace("`", ""))
            for x in gaps[:_MOST_GAPS]
        ]
        texts += [f"and {len(gaps) - _MOST_GAPS} more"] if gaps[_MOST_GAPS:] else []
        lines = wrapped(["incomplete: the graph may differ from this", *texts])
        self.box(f"{self.prefix}incomplete", lines, "remark")

    def add_subgraph(self, node: Node, graph: Graph) -> None:
        if graph not in self.drawn:
            inner = _Drawing(self.audit, self.picture, graph, self.drawn)
            title = f"in {_title(node.name)}"
            self.picture.frames.append(Frame(inner.prefix, title, "group"))
            inner.draw()
        start = f"{self.drawn[graph]}start"
        self.picture.arrows.append(Arrow(self.id(node.name), start, ("runs",), "call"))


def _findings_of(graph: Graph, audit: Audit) -> list[Finding]:
    """A subgraph may be another build of a graph that was audited."""
    same = {
        index
        for index, other in enumerate(audit.graphs)
        if other.place == graph.place and other.pairs == graph.pairs
    }
    return [finding for index, finding in audit.findings if index in same]


def _by_source(graph: Graph) -> list[list[Edge]]:
    """But for the edges of joins."""
    found: dict[str, list[Edge]] = {}
    for edge in graph.edges:
        if edge.kind != "join":
            found.setdefault(edge.source, []).append(edge)
    return list(found.values())


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..."


def _title(name: str) -> str:
    return printable(_short(name)) or '""'


def details(graph: Graph, node: Node) -> Iterator[str]:
    if node.subgraph or node.tool_node:
        yield "subgraph" if node.subgraph else "ToolNode"
    if node.body.leaves_graph is not FALSE:
        yield "may go to the parent graph"
    elif graph.complete and not graph.leaving[node.name]:
        yield "no edge out"


def pauses(graph: Graph, node: Node) -> Iterator[str]:
    if node.name in graph.interrupt_before:
        yield "pauses before"
    if node.body.interrupts:
        yield "calls interrupt()"
    if node.name in graph.interrupt_after:
        yield "pauses after"


def label(edge: Edge) -> Iterator[str]:
    sends = [route for route in edge.routes if route.payload is not None]
    if sends:
        yield "Send, for each" if any(route.repeated for route in sends) else "Send"
    if sends and len(sends) == len(edge.routes):
        return
    if edge.kind in ("command", "error"):
        yield "goto" if edge.kind == "command" else "on error"
    elif edge.router and edge.router.path_map:
        labels = [
            label
            for label, value in edge.router.path_map.items()
            if isinstance(label, (str, int, float, type(None)))
            and edge.target in map(text_of, leaves(value))
        ]
        if labels != [edge.target]:  # which the arrow says already
            yield _short(", ".join("END" if x == END else str(x) for x in labels))
