"""A picture as a Mermaid flowchart."""

import re
from collections import defaultdict
from collections.abc import Iterable

from gen.characters import substitute
from gen.emit.diagram.shapes import STYLES, TEXT, Picture
from gen.emit.templating import render

_MOST_EDGES, _MOST_CHARACTERS = 500, 50_000  # Mermaid's own default limits
_SHAPES = {
    "begin": ("((", "))"),
    "work": ("[", "]"),
    "choice": ("{", "}"),
    "waiting": ("(", ")"),
    "gate": ("{{", "}}"),
    "irreversible": ("[[", "]]"),
    "success": ("([", "])"),
    "failure": ("[/", "\\]"),
    "remark": (">", "]"),
    "note": (">", "]"),
}
_LINES = {"approve": "==>", "limit": "-.->", "error": "-.-x", "call": "-.-o"}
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


def mermaid(picture: Picture) -> str:
    boxes: dict[str | None, list[tuple[str, ...]]] = defaultdict(list)
    for box in picture.boxes:
        shape = _SHAPES[box.role]
        boxes[box.within].append((box.id, *shape, _label(box.lines), box.role))
    frames: dict[str | None, list[tuple[str, ...]]] = defaultdict(list)
    for frame in picture.frames:
        frames[frame.within].append((frame.id, _escape(frame.title), frame.role))
    arrows = [
        (x.source, _LINES.get(x.kind, "-->"), _label(x.lines), x.target)
        for x in picture.arrows
    ]
    roles = {x.role for x in picture.boxes} | {x.role for x in picture.frames}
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
    edges = sum(diagram.count(f" {line}") for line in ("-->", *_LINES.values()))
    return edges > _MOST_EDGES or len(diagram) > _MOST_CHARACTERS
