"""Cutting a large picture's longest arrows in two, as a flowchart does between pages.

    charge --on error--> (to failed)   ...   (from charge) --> failed

No eye can follow an arrow past a hundred boxes, and Graphviz takes seconds over a few.
"""

from collections import defaultdict
from typing import NamedTuple

from gen.emit.diagram import labels
from gen.emit.diagram.shapes import Arrow, Box, Picture

# Graphviz's work on an arrow grows with about the square of the rows that it spans.
_MOST_WORK = 3000
_ALWAYS_WHOLE, _LONG = 3, 7  # rows


class Connector(NamedTuple):
    arrows: list[int]  # the indexes of those that it stands for
    other_end: str | None  # the id of the box or frame, if there is only one


def with_connectors(picture: Picture) -> tuple[Picture, dict[str, Connector]]:
    """Also the new boxes, by id. Each arrow keeps its index."""
    names = {x.id: x.title for x in picture.frames}
    names |= {x.id: x.lines[0] for x in picture.boxes}
    within = {x.id: x.within for x in picture.frames + picture.boxes}
    boxes, arrows = list(picture.boxes), list(picture.arrows)
    connectors: dict[str, Connector] = {}
    arriving = defaultdict(list)
    for index in _too_long(picture):
        arrow, id = arrows[index], f"to{index}"
        lines = [f"to {names[arrow.target]}"]
        boxes.append(Box(id, lines, "connector", within=within[arrow.source]))
        arrows[index] = arrow._replace(target=id)
        connectors[id] = Connector([index], arrow.target)
        arriving[arrow.target].append(index)
    for target, indexes in arriving.items():
        sources = list({picture.arrows[index].source: None for index in indexes})
        lines = labels.wrapped([f"from {labels.some([names[x] for x in sources])}"])
        id = f"from{indexes[0]}"
        boxes.append(Box(id, lines, "connector", within=within[target]))
        kinds = {picture.arrows[index].kind for index in indexes}
        arrows.append(Arrow(id, target, (), "next" if len(kinds) > 1 else kinds.pop()))
        connectors[id] = Connector(indexes, None if sources[1:] else sources[0])
    return picture._replace(boxes=boxes, arrows=arrows), connectors


def _too_long(picture: Picture) -> list[int]:
    """The indexes of none, or else of the long arrows and as many more as it takes."""
    rows = _rows(picture)
    spans = [abs(rows[x.source] - rows[x.target]) for x in picture.arrows]
    work = 0
    for span in sorted(span for span in spans if span > _ALWAYS_WHOLE):
        work += span**2
        if work > _MOST_WORK:
            return [
                index for index, other in enumerate(spans) if other >= min(span, _LONG)
            ]
    return []


def _rows(picture: Picture) -> dict[str, int]:
    """About how far down Graphviz will put each box: below all that lead to it."""
    after: dict[str, list[str]] = {x.id: [] for x in picture.boxes + picture.frames}
    for arrow in picture.arrows:
        after[arrow.source].append(arrow.target)
    order = {id: place for place, id in enumerate(_in_order(after))}
    below = {id: [x for x in after[id] if order[x] > order[id]] for id in order}
    rows = dict.fromkeys(order, 0)
    for id, targets in below.items():
        for target in targets:
            rows[target] = max(rows[target], rows[id] + 1)
    for id, targets in below.items():
        if targets and rows[id] == 0:  # nothing holds it up
            rows[id] = min(rows[target] for target in targets) - 1
    return rows


def _in_order(after: dict[str, list[str]]) -> list[str]:
    """Reverse postorder, in which only an arrow that closes a loop leads back."""
    finished, seen = [], set()
    path = [("", iter(after))]
    while path:
        if (id := next((x for x in path[-1][1] if x not in seen), None)) is None:
            finished.append(path.pop()[0])
        else:
            seen.add(id)
            path.append((id, iter(after[id])))
    return finished[-2::-1]
