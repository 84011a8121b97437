"""A picture as a Mermaid flowchart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from gen.characters import substitute
from gen.emit.diagram.shapes import STYLES, TEXT, Picture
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
_LINES = {
    "approve": "==>",
    "limit": "-.->",
    "error": "-.-x",
    "cancel": "-.->",
    "call": "-.-o",
    "routed": "-.->",
}
_ANY_LINE = re.compile(r" (?:--+>|==+>|-\.+-[>xo])")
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


def _lines(picture: Picture) -> Iterator[str]:
    """Mermaid lets crowded labels overlap, unless their arrows span one more rank."""
    tall = {arrow.source for arrow in picture.arrows if len(arrow.lines) > 2}
    alike = Counter((x.source, x.target) for x in picture.arrows if x.lines)
    within = {box.id: box.within for box in picture.boxes}
    for arrow in picture.arrows:
        more = int(bool(picture.frames) and alike[arrow.source, arrow.target] > 1)
        if arrow.source in tall:
            # One that crosses a frame goes further, or it can run behind its sibling's box.
            more = 1 + (within[arrow.source] != within.get(arrow.target))
        line = _LINES.get(arrow.kind, "-->")
        yield line[:2] + line[1] * more + line[2:]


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
    arrows = [
        (x.source, line, _label(x.lines), x.target)
        for x, line in zip(picture.arrows, _lines(picture), strict=True)
    ]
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
    edges = len(_ANY_LINE.findall(diagram))
    return edges > _MOST_EDGES or len(diagram) > _MOST_CHARACTERS
