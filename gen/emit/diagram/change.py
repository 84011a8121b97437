"""A graph as a Mermaid flowchart, with what has changed since an older spec marked."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.emit.diagram import labels
from gen.emit.diagram.marks import Marks
from gen.emit.diagram.mermaid import mermaid, too_large
from gen.emit.diagram.picture import draw, id_of
from gen.emit.diagram.shapes import Arrow, Picture
from gen.emit.templating import render

# Each mark is also said in words, so that none depends on its colour.
_STYLES = {
    "new": "stroke:#1a7f37,stroke-width:4px",
    "removed": "stroke:#cf222e,stroke-width:3px,stroke-dasharray:6",
    "changed": "stroke:#e16f24,stroke-width:4px",
}
_FREE = ("begin", "remark")
_MOST_BOXES = 40  # a larger picture is cut down to the change and its neighbours


class Change(NamedTuple):
    old: Facts
    new: Facts
    renamed: Mapping[str, str]  # the new name of a node or a group, by its old one
    marks: Mapping[str, str]  # by node or group: `new`, `removed`, or how it changed
    gone: Collection[Edge]  # of the old graph
    come: Collection[Edge]  # of the new


def change_diagram(change: Change) -> str | None:
    """None if the change is too large to draw."""
    old, new = _drawn(change.old, change.gone), _drawn(change.new, change.come)
    ids = {id_of(was): id_of(name) for was, name in change.renamed.items()}
    words = {id_of(name): word for name, word in change.marks.items()}
    words |= {id_of(name, "g"): word for name, word in change.marks.items()}
    before = [
        x._replace(
            source=ids.get(x.source, x.source), target=ids.get(x.target, x.target)
        )
        for x in old.arrows
    ]
    # The start, and the boxes that stand for any node.
    free = {x.id for x in new.boxes + old.boxes if x.role in _FREE and not x.within}
    come, gone = _changed(new.arrows, before, free), _changed(before, new.arrows, free)
    # Mermaid would draw only one arrow from a box to itself.
    loops = {x.source for x in new.arrows if x.source == x.target}
    gone = {x: None for x in gone if not x.source == x.target in loops}
    arrows = [(x, "new" if x in come else "") for x in new.arrows]
    arrows += [(x, "removed") for x in gone]

    there, used = {box.id for box in new.boxes}, {x.source for x in gone}
    boxes = new.boxes + [
        box._replace(within=None)
        for box in old.boxes
        if box.id not in there and (words.get(box.id) == "removed" or box.id in used)
    ]
    shown = {box.id for box in boxes} | {frame.id for frame in new.frames}
    if len(boxes) > _MOST_BOXES:
        shown &= _near(new, arrows, words)
    boxes = [box for box in boxes if box.id in shown]
    if not 0 < len(boxes) <= 2 * _MOST_BOXES:
        return None
    holding = {box.within for box in boxes}
    for frame in reversed(new.frames):
        holding |= {frame.within} if frame.id in holding else set()
    frames = [frame for frame in new.frames if frame.id in holding]
    shown = {box.id for box in boxes} | {frame.id for frame in frames}
    arrows = [(x, word) for x, word in arrows if {x.source, x.target} <= shown]

    def said(id: str) -> list[str]:
        return labels.wrapped([f"({words[id]})"]) if id in words else []

    picture = new._replace(
        frames=[x._replace(title=" ".join([x.title, *said(x.id)])) for x in frames],
        boxes=[x._replace(lines=x.lines + said(x.id)) for x in boxes],
        arrows=[
            x._replace(lines=(*x.lines, *[f"({word})"] * bool(word)), marked=False)
            for x, word in arrows
        ],
    )
    text = render(
        "change.mmd",
        diagram=mermaid(picture),
        boxes=[(id, _style(word)) for id, word in words.items() if id in shown],
        arrows=[(i, _style(word)) for i, (_, word) in enumerate(arrows) if word],
    )
    return None if too_large(text) else text


def _style(word: str) -> str:
    return _STYLES.get(word, _STYLES["changed"])


def _drawn(facts: Facts, edges: Collection[Edge]) -> Picture:
    """The graph's own `on_error` is drawn once even if it has changed."""
    own = {edge for edge in edges if edge.group or not edge.inherited}
    return draw(facts, Marks(edges=own))


def _changed(
    arrows: list[Arrow], others: list[Arrow], free: set[str]
) -> dict[Arrow, None]:
    """Those that are marked, and those that start at a free box and that the others lack."""
    kept = set(others)
    return {
        arrow: None
        for arrow in arrows
        if arrow.marked or (arrow.source in free and arrow not in kept)
    }


def _near(
    picture: Picture, arrows: list[tuple[Arrow, str]], words: Mapping[str, str]
) -> set[str]:
    """The ids of what is marked and, if they are few, of its neighbours."""
    marked = {box.id for box in picture.boxes if box.within in words}
    marked = set(words) | (marked if len(marked) <= _MOST_BOXES else set())
    marked |= {id for x, word in arrows if word for id in (x.source, x.target)}
    ends = ((x.source, x.target) for x, _ in arrows)
    around = {id for pair in ends if not marked.isdisjoint(pair) for id in pair}
    return marked | (around if len(around) <= _MOST_BOXES else set())
