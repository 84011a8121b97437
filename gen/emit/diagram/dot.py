"""A picture in Graphviz's DOT language."""

from itertools import pairwise

import graphviz

from gen.emit.diagram.shapes import STYLES, TEXT, Arrow, Box, Picture

_FONT = {"fontname": "Helvetica", "fontcolor": TEXT}
_SHAPES = {
    "begin": {"shape": "circle", "fontcolor": "white", "fontsize": "9", "margin": "0"},
    "work": {},
    "choice": {"shape": "diamond"},
    "waiting": {"style": "filled,rounded"},
    "gate": {"shape": "hexagon"},
    "irreversible": {"peripheries": "2"},
    "success": {"shape": "ellipse"},
    "failure": {"shape": "octagon"},
    "remark": {"shape": "note", "style": "filled,dashed", "fontsize": "10"},
    "note": {"shape": "note", "fontsize": "10"},
}
_FRAMES = {"group": "filled,rounded", "called": "filled,dashed"}
_LINES = {
    "approve": {"penwidth": "2"},
    "limit": {"style": "dashed", "color": STYLES["gate"].stroke},
    "error": {"style": "dotted", "color": STYLES["failure"].stroke},
    "after": {"color": STYLES["waiting"].stroke},
    "call": {"style": "dashed", "arrowhead": "none"},
}


def _label(*lines: str) -> str:
    escaped = (graphviz.escape(line.replace("&", "&amp;")) for line in lines)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label


def dot(picture: Picture) -> str:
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
            compound="true", fontsize="12", labeljust="l", **_FONT
        )
    holders: dict[str | None, graphviz.Digraph] = {None: drawing}
    for frame in picture.frames:
        fill, stroke = STYLES[frame.role]
        look = {"fillcolor": fill, "color": stroke, "style": _FRAMES[frame.role]}
        holders[frame.id] = graphviz.Digraph(
            f"cluster_{frame.id}", graph_attr={"label": _label(frame.title), **look}
        )
    for box in picture.boxes:
        fill, stroke = STYLES[box.role]
        look = {"fillcolor": fill, "color": stroke, **_SHAPES[box.role]}
        holders[box.within].node(
            box.id, _label(*box.lines), **(look | mark if box.marked else look)
        )
    inside = _boxes_by_frame(picture)
    for frame in reversed(picture.frames):
        if frame.role == "called":  # its boxes have no arrows, and would stand in a row
            for above, below in pairwise(inside[frame.id]):
                holders[frame.id].edge(above.id, below.id, style="invis")
        holders[frame.within].subgraph(holders[frame.id])
    for arrow in picture.arrows:
        look = _LINES.get(arrow.kind, {}) | (mark if arrow.marked else {})
        label = _label(*arrow.lines) if arrow.lines else None
        source, target, clips = _ends(arrow, inside)
        drawing.edge(source, target, label, **look, **clips)
    return str(drawing.source)


def _boxes_by_frame(picture: Picture) -> dict[str, list[Box]]:
    around = {frame.id: frame.within for frame in picture.frames}
    inside: dict[str, list[Box]] = {id: [] for id in around}
    for box in picture.boxes:
        id = box.within
        while id is not None:
            inside[id].append(box)
            id = around[id]
    return inside


def _ends(
    arrow: Arrow, inside: dict[str, list[Box]]
) -> tuple[str, str, dict[str, str]]:
    """DOT joins only boxes, so a frame's arrow is a box's, cut off at the frame."""
    source, target, clips = arrow.source, arrow.target, {}
    if source in inside:
        lowest = [box for box in inside[source] if box.role != "note"][-1]
        source, clips["ltail"] = lowest.id, f"cluster_{source}"
    if target in inside:
        target, clips["lhead"] = inside[target][0].id, f"cluster_{target}"
    return source, target, clips
