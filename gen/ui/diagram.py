"""A picture as SVG for a page. `templates/ui/diagram.html.jinja` has the pane round it.

The picture is laid out without its marks, which are then put on top. So nothing moves
when a node is selected, a path is marked or a run goes on.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from markupsafe import Markup

from gen.emit.diagram.bundled import CannotDraw
from gen.emit.diagram.dot import arrow_id
from gen.emit.diagram.layout import MOST_ARROWS, MOST_BOXES, Layout, Placed
from gen.emit.diagram.marks import Marks
from gen.emit.diagram.overlays import detour, far_ends, tag
from gen.emit.diagram.shapes import MEANINGS, Arrow, Box, Picture
from gen.names import printable
from gen.ui.layouts import Layouts
from gen.ui.pages import fragment

Link = Callable[[str], str | None]
_LAYOUTS = Layouts()
_MOST_LISTED = 500


class _Part(NamedTuple):
    """A box or a frame, as it is shown."""

    id: str
    role: str
    placed: Placed
    spoken: str
    address: str | None
    marked: bool = False
    leads_to: str | None = None  # a connector's other end


class _Line(NamedTuple):
    arrow: Arrow
    placed: Placed
    marked: bool


class _Pending(Markup):
    """Says that the layout is being made. A view may keep it, so each page tries again."""

    attempt: Callable[[], Markup | None]

    def __html__(self) -> Markup:  # type: ignore[override]
        return self.attempt() or Markup(str(self))


def diagram(
    picture: Picture, link: Link | None = None, selected: str | None = None
) -> Markup:
    """`link` gives the address, if any, for the id of a box or a frame.

    `selected` is the id of the box that is selected, or where a run or a walk is.
    A box's element has the id `box-ID`, and `aria-current` if it is selected.
    """
    attempt = partial(_if_ready, picture, link or (lambda id: None), selected)
    if (drawing := attempt()) is None:
        drawing = pending = _Pending(fragment("undrawn", why=None))
        pending.attempt = attempt
    return drawing


def _if_ready(picture: Picture, link: Link, selected: str | None) -> Markup | None:
    try:
        layout = _LAYOUTS.get(_plain(picture))
    except CannotDraw as error:
        links = [(x, address) for x in picture.boxes if (address := link(x.id))]
        listed = links[:_MOST_LISTED]
        more = len(links) - len(listed)
        return fragment(
            "undrawn", why=str(error), links=listed, more=more, selected=selected
        )
    return None if layout is None else _drawn(picture, layout, link, selected)


def _drawn(
    picture: Picture, layout: Layout, link: Link, selected: str | None
) -> Markup:
    marks, added = _arrow_marks(picture, layout)
    lines = [
        _Line(arrow, layout.parts[arrow_id(index)], marks[index])
        for index, arrow in enumerate(layout.picture.arrows)
    ]
    frames = [
        _Part(x.id, x.role, layout.parts[x.id], printable(x.title), link(x.id))
        for x in picture.frames
        if x.id in layout.parts  # Graphviz leaves out an empty one
    ]
    detours = []
    notes: dict[str, list[str]] = defaultdict(list)
    for arrow in added:
        for id, texts in (ends := far_ends(layout, arrow)).items():
            notes[id] += texts
        if not ends:
            detours.append(_Line(arrow, detour(layout, arrow), True))
    boxes, tags = [], {}
    with_marks = {box.id: box for box in picture.boxes}
    for plain in layout.picture.boxes:
        id, placed = plain.id, layout.parts[plain.id]
        box = with_marks.get(id, plain)
        if connector := layout.connectors.get(id):
            marked, end = any(marks[x] for x in connector.arrows), connector.other_end
            boxes.append(_Part(id, box.role, placed, _spoken(box), None, marked, end))
        else:
            boxes.append(
                _Part(id, box.role, placed, _spoken(box), link(id), box.marked)
            )
        if texts := _added(plain.lines, box.lines) + notes[id]:
            tags[id] = tag(layout, id, texts)
    # The pane brings the first of these into view.
    notable = [x.id for x in boxes + frames if x.id == selected]
    notable += [*tags, *(x.id for x in boxes if x.marked)]
    return fragment(
        "drawing",
        name=printable(picture.name),
        layout=layout,
        frames=frames,
        lines=sorted(lines, key=lambda line: line.marked),
        boxes=boxes,
        detours=detours,
        tags=tags.values(),
        inside=_inside,
        selected=selected,
        notable=notable[0] if notable else None,
        tone="fault" if picture.mark_colour == Marks().colour else "taken",
    )


@lru_cache(2 * (MOST_BOXES + MOST_ARROWS))
def _inside(placed: Placed, has_ring: bool = False) -> Markup:
    return fragment("drawn_part", placed=placed, has_ring=has_ring)


def _plain(picture: Picture) -> Picture:
    return picture.unmarked or picture._replace(
        boxes=[x._replace(marked=False) if x.marked else x for x in picture.boxes],
        arrows=[x._replace(marked=False) if x.marked else x for x in picture.arrows],
        mark_colour=Marks().colour,
    )


def _arrow_marks(picture: Picture, layout: Layout) -> tuple[list[bool], list[Arrow]]:
    """Whether each of the layout's arrows is marked, and the marked ones that it lacks."""
    left: dict[Arrow, list[bool]] = defaultdict(list)  # two arrows may be alike
    for arrow in reversed(picture.arrows):
        left[arrow._replace(marked=False)].append(arrow.marked)
    marks = [bool(left[x]) and left[x].pop() for x in _plain(picture).arrows]
    for arrow in layout.picture.arrows[len(marks) :]:
        marks.append(any(marks[x] for x in layout.connectors[arrow.source].arrows))
    return marks, [arrow for arrow, marked in left.items() if any(marked)]


def _added(plain: list[str], lines: list[str]) -> list[str]:
    """Marks can also take a line from a group's box, to put it in a node's."""
    added = list(lines)
    for line in plain:
        if line in added:
            added.remove(line)
    return added


def _spoken(box: Box) -> str:
    name, *details = box.lines
    words = [name, MEANINGS.get(box.role), " ".join(details), box.marked and "marked"]
    return printable(", ".join(word for word in words if word))
