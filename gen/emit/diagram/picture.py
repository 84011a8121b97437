"""What a diagram shows, whatever its format."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge, successors
from gen.emit.called import called_by, graphs_with
from gen.emit.diagram import labels
from gen.emit.diagram.marks import Marks
from gen.emit.diagram.shapes import Arrow, Box, Frame, Picture
from gen.emit.inheriting import Shared, lacks_classes, shared_edges
from gen.model.node import Group, Level, Node
from gen.names import printable

# Every other id has a prefix from `id_of`.
START, ANY_FAILURE, ANY_CANCEL = "start", "any_failure", "any_cancel"
_UNMARKED = Marks()


def draw(facts: Facts, marks: Marks = _UNMARKED, errors: bool = False) -> Picture:
    """With `errors`, an inherited `on_error` is drawn from each node, and not once."""
    drawing, graph = _Drawing(facts, marks, errors), facts.graph
    if graph.start is not None:
        drawing.picture.boxes.append(Box(START, ["start"], "begin"))
        first = Arrow(START, id_of(graph.start), marked=marks.from_start)
        drawing.picture.arrows.append(first)
    for node in graph.nodes.values():
        drawing.add_node(node)
    for name, shared in shared_edges(facts).items():
        drawing.add_group(graph.groups[name], shared)
    drawing.add_any_failure()
    drawing.add_any_cancel()
    drawing.add_called_graphs()
    if marks.notes or marks.edges:
        return drawing.picture._replace(unmarked=draw(facts, errors=errors))
    return drawing.picture


class _Drawing:
    def __init__(self, facts: Facts, marks: Marks, errors: bool) -> None:
        self.facts, self.marks, self.errors = facts, marks, errors
        self.picture = Picture(facts.graph.name, [], [], [], marks.colour)
        self.notes: dict[str, list[str]] = {}
        for name, note in marks.notes:
            self.notes.setdefault(name, []).append(note)

    def add_node(self, node: Node) -> None:
        name, edges = node.name, self.facts.edges[node.name]
        stays = (edge for edge in edges if edge.stays and self._is_own(edge))
        texts = [*labels.details(node), *(x for e in stays for x in labels.stay(e))]
        lines = [printable(name), *labels.wrapped(texts + self.notes.get(name, []))]
        marked = name in self.marks.nodes
        self.picture.boxes.append(
            Box(id_of(name), lines, _role(node), marked, _around(node))
        )
        own = (edge for edge in edges if not edge.stays and self._is_own(edge))
        self._add_arrows(self._arrow(id_of(name), edge) for edge in own)

    def add_group(self, group: Group, shared: list[Shared]) -> None:
        """Its arrows start at a box inside its frame, which stands for any node there.

        Neither format can join a frame to a box in it, and both draw an arrow from a
        frame's edge as if it came from whichever box is nearest.
        """
        frame, title = id_of(group.name, "g"), printable(group.name)
        self.picture.frames.append(Frame(frame, title, "group", _around(group)))
        if sets := labels.wrapped(labels.on_entry_and_exit(group)):
            id = id_of(group.name, "sets")
            self.picture.boxes.append(Box(id, [title, *sets], "note", within=frame))
        drawn = [way for way in shared if not all(map(self._is_own, way.edges))]
        for what, role in (("wait", "any_wait"), ("failure", "remark")):
            id, texts, arrows = id_of(group.name, what), [], []
            for way in drawn:
                if (edge := way.edges[0]).is_failure != (what == "failure"):
                    continue
                if edge.stays:
                    texts += labels.stay(edge) + labels.scope(way)
                else:  # an inherited `approve` approves only where there is a gate
                    arrow = self._arrow(id, edge, labels.scope(way))
                    arrows.append(arrow._replace(kind=edge.kind, marked=False))
            if texts or arrows:
                lines = [f"any {what} in {title}", *labels.wrapped(texts)]
                self.picture.boxes.append(Box(id, lines, role, within=frame))
                self._add_arrows(arrows)

    def add_any_failure(self) -> None:
        """The graph's own `on_error` is drawn once, or it would bury the main path."""
        graph = self.facts.graph
        shared = [
            edge
            for edge in self.facts.all_edges
            if edge.inherited and edge.group is None and not self._is_own(edge)
        ]
        if shared:
            shared.sort(key=lambda edge: lacks_classes(self.facts, edge))
            other = "other " * any(level.on_error for level in graph.levels)
            box = Box(ANY_FAILURE, [f"any {other}failure"], "remark")
            self.picture.boxes.append(box)
            self._add_arrows(self._arrow(ANY_FAILURE, edge) for edge in shared)

    def add_any_cancel(self) -> None:
        """Like a failure, it is drawn once."""
        shared = (
            x for x in self.facts.all_edges if x.is_cancel and not self._is_own(x)
        )
        if edge := next(shared, None):
            self.picture.boxes.append(Box(ANY_CANCEL, ["any body or wait"], "remark"))
            self._add_arrows([self._arrow(ANY_CANCEL, edge)])

    def add_called_graphs(self) -> None:
        """A frame for each, with just its waits and irreversible steps."""
        shown = graphs_with(self.facts, lambda x: x.waits or bool(x.irreversible))
        callers = [(id_of(x.name), x) for x in self.facts.graph.nodes.values()]
        for name, nodes in shown.items():
            frame, graph = id_of(name, "c"), self.facts.callees[name]
            self.picture.frames.append(Frame(frame, f"in {printable(name)}", "called"))
            for node in nodes:
                ends = labels.called_wait(successors(graph, node))
                texts = labels.wrapped([*labels.details(node), *ends])
                id, lines = id_of(f"{name}/{node.name}", "c"), [printable(node.name)]
                marked = (name, node.name) in self.marks.called
                self.picture.boxes.append(
                    Box(id, lines + texts, _role(node), marked, frame)
                )
                callers.append((id, node))
        self.picture.arrows.extend(
            Arrow(id, id_of(name, "c"), kind="call")
            for id, node in callers
            for name in called_by(node)
            if name in shown
        )

    def _is_marked(self, edge: Edge) -> bool:
        return bool(self.marks.edges) and edge in self.marks.edges

    def _is_own(self, edge: Edge) -> bool:
        """Whether it is drawn from its node. A marked one is, so the path has no gap."""
        if self._is_marked(edge) or (self.errors and edge.is_failure):
            return True
        return edge.group is None and not (edge.inherited or edge.is_cancel)

    def _arrow(self, source: str, edge: Edge, more: Iterable[str] = ()) -> Arrow:
        texts = [*labels.label(edge, self.facts.edges[edge.source]), *more]
        kind = "approve" if edge.approves else edge.kind
        lines = tuple(labels.wrapped(texts))
        return Arrow(source, id_of(edge.to.name), lines, kind, self._is_marked(edge))

    def _add_arrows(self, arrows: Iterable[Arrow]) -> None:
        """They all have one source. Error routes to one target share an arrow."""
        found: dict[object, Arrow] = {}
        for index, arrow in enumerate(arrows):
            key = arrow.target if arrow.kind == "error" else index
            if arrow.marked or key not in found:
                found[key] = arrow
        self.picture.arrows.extend(with_loops_joined(found.values()))


def with_loops_joined(arrows: Collection[Arrow]) -> Iterator[Arrow]:
    """They all have one source. Of those back to it, Mermaid would draw only the last."""
    loops = [x for x in arrows if x.source == x.target]
    for arrow in arrows:
        if arrow.source != arrow.target:
            yield arrow
        elif arrow is loops[0]:
            texts = ("\n".join(loop.lines) for loop in loops if loop.lines)
            lines = tuple(";\n".join(texts).splitlines())
            kind = arrow.kind if len({x.kind for x in loops}) == 1 else "next"
            marked = any(loop.marked for loop in loops)
            yield arrow._replace(lines=lines, kind=kind, marked=marked)


def id_of(name: str, prefix: str = "n") -> str:
    """An id that no format takes for a keyword, and that other nodes do not affect."""
    plain = re.sub(r"[^A-Za-z0-9_]|direction", "_", name)[:40]
    if plain == name:
        return f"{prefix}_{name}"
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{prefix}_{plain}_{digest[:12]}"


def _around(level: Level) -> str | None:
    return id_of(level.groups[-1], "g") if level.groups else None


def _role(node: Node) -> str:
    if node.irreversible:
        return "irreversible"
    if node.waits:
        return "gate" if node.gate else "waiting"
    if node.terminal or node.has_body:
        return node.terminal or "work"
    return "assigns" if node.on_enter or node.on_exit else "choice"
