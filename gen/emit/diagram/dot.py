"""A picture in Graphviz's DOT language."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import graphviz

from gen.emit.diagram.shapes import STYLES, TEXT, Picture

_FONT = {"fontname": "Helvetica", "fontcolor": TEXT}
_SHAPES = {
    "begin": {"shape": "circle", "fontcolor": "white", "fontsize": "9", "margin": "0"},
    "work": {},
    "choice": {"shape": "diamond"},
    "assigns": {},
    "waiting": {"style": "filled,rounded"},
    "gate": {"shape": "hexagon"},
    "irreversible": {"peripheries": "2"},
    "success": {"shape": "ellipse"},
    "failure": {"shape": "octagon"},
    "remark": {"shape": "note", "style": "filled,dashed", "fontsize": "10"},
    "any_wait": {"style": "filled,rounded,dashed", "fontsize": "10"},
    "note": {"shape": "note", "fontsize": "10"},
    "connector": {"style": "filled,rounded", "height": "0.3"},
}
_FRAMES = {"group": "filled,rounded", "called": "filled,dashed"}
_LINES = {
    "approve": {"penwidth": "2"},
    "limit": {"style": "dashed", "color": STYLES["gate"].stroke},
    "error": {"style": "dotted", "color": STYLES["failure"].stroke},
    "cancel": {"style": "dashed", "color": STYLES["failure"].stroke},
    "after": {"color": STYLES["waiting"].stroke},
    "call": {"style": "dashed", "arrowhead": "none"},
    "routed": {"style": "dashed"},
}


def _label(*lines: str) -> str:
    escaped = (graphviz.escape(line.replace("&", "&amp;")) for line in lines)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label


def arrow_id(index: int) -> str:
    return f"arrow{index}"


def _words(id: str, lines: Sequence[str]) -> dict[str, str]:
    return {"label": _label(*lines)} if lines else {}


def dot(
    picture: Picture,
    labelled: Callable[[str, Sequence[str]], dict[str, str]] = _words,
    settings: Mapping[str, str] | None = None,
) -> str:
    """`labelled` gives the attributes that label a part, from its id and its lines."""
    # The background is opaque, so that lines and labels show on a dark page too.
    drawing = graphviz.Digraph(
        _label(picture.name),
        graph_attr={"bgcolor": "white", "pad": "0.2"},
        node_attr={"shape": "box", "style": "filled", "fontsize": "12", **_FONT},
        edge_attr={"color": STYLES["work"].stroke, "fontsize": "10", **_FONT},
    )
    mark = {"color": picture.mark_colour, "penwidth": "3"}
    if picture.frames:
        drawing.graph_attr.update(
            compound="true",
            newrank="true",
            nodesep="0.4",
            fontsize="12",
            labeljust="l",
            **_FONT,
        )
    drawing.graph_attr.update(settings or {})
    holders: dict[str | None, graphviz.Digraph] = {None: drawing}
    for frame in picture.frames:
        fill, stroke = STYLES[frame.role]
        look = {"fillcolor": fill, "color": stroke, "style": _FRAMES[frame.role]}
        holders[frame.id] = graphviz.Digraph(
            f"cluster_{frame.id}", graph_attr=labelled(frame.id, [frame.title]) | look
        )
    for box in picture.boxes:
        fill, stroke = STYLES[box.role]
        look = {"fillcolor": fill, "color": stroke, **_SHAPES[box.role]}
        holders[box.within].node(
            box.id,
            **labelled(box.id, box.lines),
            **(look | mark if box.marked else look),
        )
    # A called graph's boxes have no arrows, and would otherwise stand in a row.
    called: dict[str | None, list[str]] = {
        frame.id: [] for frame in picture.frames if frame.role == "called"
    }
    for box in picture.boxes:
        if (above := called.get(box.within)) is not None:
            if above:
                holders[box.within].edge(above[-1], box.id, style="invis")
            above.append(box.id)
    for frame in reversed(picture.frames):
        holders[frame.within].subgraph(holders[frame.id])
    for index, arrow in enumerate(picture.arrows):
        look = _LINES.get(arrow.kind, {}) | (mark if arrow.marked else {})
        label, target = labelled(arrow_id(index), arrow.lines), arrow.target
        if target in called:  # DOT joins only boxes, and can cut the arrow at a frame
            look, target = look | {"lhead": f"cluster_{target}"}, called[target][0]
        drawing.edge(arrow.source, target, **label, **look)
    for upper, lower in _ties(picture):
        drawing.edge(upper, lower, style="invis")
    return str(drawing.source)


def _ties(picture: Picture) -> Iterator[tuple[str, str]]:
    """Pairs of boxes to join with invisible arrows.

    Nothing leads to a group's own boxes, such as "any wait". Unless they are tied to its
    nodes, Graphviz puts them at the top of the page, and stretches the frame that far.
    """
    nodes = [x for x in picture.boxes if x.within and x.is_node]
    first = {box.within: box.id for box in reversed(nodes)}
    last = {box.within: box.id for box in nodes}
    for box in (x for x in picture.boxes if x.within in first):
        if box.role == "note":
            yield box.id, first[box.within]
        elif box.role in ("any_wait", "remark"):
            yield last[box.within], box.id
