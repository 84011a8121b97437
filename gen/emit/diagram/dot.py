"""A picture in Graphviz's DOT language."""

import graphviz

from gen.emit.diagram.picture import STYLES, TEXT, Picture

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
}
_LINES = {
    "approve": {"penwidth": "2"},
    "limit": {"style": "dashed", "color": STYLES["gate"].stroke},
    "error": {"style": "dotted", "color": STYLES["failure"].stroke},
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
    for box in picture.boxes:
        fill, stroke = STYLES[box.role]
        look = {"fillcolor": fill, "color": stroke, **_SHAPES[box.role]}
        drawing.node(
            box.id, _label(*box.lines), **(look | mark if box.marked else look)
        )
    for arrow in picture.arrows:
        look = _LINES.get(arrow.kind, {}) | (mark if arrow.marked else {})
        label = _label(arrow.label) if arrow.label else None
        drawing.edge(arrow.source, arrow.target, label, **look)
    return str(drawing.source)
