"""A picture as a Mermaid flowchart."""

import re
from collections import defaultdict
from collections.abc import Iterable

from gen.characters import substitute
from gen.emit.diagram.shapes import STYLES, TEXT, Arrow, Picture
from gen.emit.templating import render

_MOST_EDGES, _MOST_CHARACTERS = 500, 50_000  # Mermaid's own default limits
_SHAPES = {
    "begin": ("((", "))"),
    "work": ("[", "]"),
    "choice": ("{", "}"),
    "assigns": ("[", "]"),
    "waiting": ("(", ")"),
    "gate": ("{{", "}}"),
    "irreversible": ("[[", "]]"),
    "success": ("([", "])"),
    "failure": ("[/", "\\]"),
    "remark": (">", "]"),
    "any_wait": (">", "]"),
    "note": (">", "]"),
}
_PLAIN = "-->", "--->"
_LINES = {
    "approve": ("==>", "===>"),
    "limit": ("-.->", "-..->"),
    "error": ("-.-x", "-..-x"),
    "call": ("-.-o", "-..-o"),
}
# Mermaid reads punctuation as syntax, HTML or Markdown, trims spaces, and drops a line
# that holds `direction LR`. Only what stands between two letters is sure to be safe.
_UNSAFE = re.compile(
    r"(?<=direction) |^ | $|(?<= ) |(?<![^\W_])[-_]|[-_](?![^\W_])|[^\w ,-]",
    re.IGNORECASE,
)


def _escape(text: str) -> str:
    return substitute(_UNSAFE, lambda c: f"#{ord(c)};", text)


def _label(lines: Iterable[str]) -> str:
    return "<br/>".join(map(_escape, lines))


def _line(arrow: Arrow) -> str:
    """Mermaid lets tall labels overlap, unless their arrows span one more rank."""
    short, long = _LINES.get(arrow.kind, _PLAIN)
    return long if len(arrow.lines) > 2 else short


def mermaid(picture: Picture) -> str:
    boxes: dict[str | None, list[tuple[str, ...]]] = defaultdict(list)
    for box in picture.boxes:
        shape = _SHAPES[box.role]
        boxes[box.within].append((box.id, *shape, _label(box.lines), box.role))
    frames: dict[str | None, list[tuple[str, ...]]] = defaultdict(list)
    for frame in picture.frames:
        fill, stroke = STYLES[frame.role]
        dashes = ",stroke-dasharray:5" * (frame.role == "called")
        style = f"fill:{fill},stroke:{stroke},color:{TEXT}{dashes}"
        frames[frame.within].append((frame.id, _escape(frame.title), style))
    arrows = [(x.source, _line(x), _label(x.lines), x.target) for x in picture.arrows]
    roles = {box.role for box in picture.boxes}
    return render(
        "diagram.mmd",
        boxes=boxes,
        frames=frames,
        arrows=arrows,
        styles=[
            (role, style, "#ffffff" if role == "begin" else TEXT)
            for role, style in STYLES.items()
            if role in roles
        ],
        mark_colour=picture.mark_colour,
        marked_boxes=[box.id for box in picture.boxes if box.marked],
        marked_arrows=[i for i, arrow in enumerate(picture.arrows) if arrow.marked],
    )


def too_large(diagram: str) -> bool:
    """Whether Mermaid, as it is set up on most pages, would refuse to draw this."""
    lines = (line for pair in (_PLAIN, *_LINES.values()) for line in pair)
    edges = sum(diagram.count(f" {line}") for line in lines)
    return edges > _MOST_EDGES or len(diagram) > _MOST_CHARACTERS
