"""A picture in Graphviz's DOT language."""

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
            compound="true",
            newrank="true",
            nodesep="0.4",
            fontsize="12",
            labeljust="l",
            **_FONT,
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
    for arrow in picture.arrows:
        look = _LINES.get(arrow.kind, {}) | (mark if arrow.marked else {})
        label, target = _label(*arrow.lines) if arrow.lines else None, arrow.target
        if target in called:  # DOT joins only boxes, and can cut the arrow at a frame
            look, target = look | {"lhead": f"cluster_{target}"}, called[target][0]
        drawing.edge(arrow.source, target, label, **look)
    return str(drawing.source)
