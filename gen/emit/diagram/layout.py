"""Where a picture's parts go on a page, as Graphviz lays them out.

Graphviz is given a blank of the right size for each label, and never the words, so it
cannot read them as its own escapes. Only shapes and their coordinates are kept of its SVG.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from gen.emit.diagram.bundled import CannotDraw, run_graphviz
from gen.emit.diagram.connectors import Connector, with_connectors
from gen.emit.diagram.dot import arrow_id, dot
from gen.emit.diagram.lettering import Label, label_of
from gen.emit.diagram.shapes import Picture

MOST_BOXES, MOST_ARROWS, MOST_SECONDS = 2000, 4000, 20
_LARGE = 150  # arrows; past this, Graphviz spends less effort on straightening them
_SETTINGS = {"pad": "0", "ranksep": "0.3", "nodesep": "0.3"}
_HASTY = {"nslimit": "2", "mclimit": "0.5"}
_BAND, _NUDGES = 128, (0, 8, -8, 16, -16, 24, -24, 32, -32)
_INCOMPLETE = "Graphviz left out a part of it"
_BLANK = "#010203"  # the colour by which a label's blank is known
_GEOMETRY = {
    "path": ("d",),
    "polygon": ("points",),
    "polyline": ("points",),
    "ellipse": ("cx", "cy", "rx", "ry"),
}
_NUMBER = re.compile(r"-?[\d.]+")


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def overlaps(self, other: "Rect") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Shape(NamedTuple):
    tag: str  # an SVG element
    geometry: tuple[tuple[str, str], ...]  # its attributes


class Placed(NamedTuple):
    shapes: tuple[Shape, ...]
    bounds: Rect
    label: Label
    label_at: tuple[float, float]  # the middle of its top


def room_for(label: Label, at: tuple[float, float]) -> Rect:
    x, y = at
    return Rect(x - label.width / 2, y, x + label.width / 2, y + label.height)


class Layout(NamedTuple):
    picture: Picture  # with its connectors
    connectors: dict[str, Connector]
    parts: dict[str, Placed]  # by the id of a frame or a box, or by `arrow_id`
    width: float
    height: float  # Graphviz's y runs from minus this, at the top, to 0
    overlays: dict[object, Placed]  # those that have been placed so far


def lay_out(picture: Picture) -> Layout:
    """Marks make no difference. Raises `CannotDraw`."""
    for what, count, most in (
        ("boxes", len(picture.boxes), MOST_BOXES),
        ("arrows", len(picture.arrows), MOST_ARROWS),
    ):
        if count > most:
            raise CannotDraw(
                f"it has {count:,} {what}, and a page shows up to {most:,}"
            )
    picture, connectors = with_connectors(picture._replace(name="picture"))
    named = {box.id for box in picture.boxes if box.is_node}
    named |= {frame.id for frame in picture.frames}
    labels: dict[str, Label] = {}

    def blank(id: str, lines: Sequence[str]) -> dict[str, str]:
        label = labels[id] = label_of(lines, id in named)
        return {
            "id": id,
            "label": _blank(label, id.startswith("arrow")) if lines else "",
        }

    settings = _SETTINGS | (_HASTY if len(picture.arrows) > _LARGE else {})
    source = dot(picture, blank, settings).encode()
    try:
        root = ElementTree.fromstring(run_graphviz(source, "svg", MOST_SECONDS))
    except ElementTree.ParseError:
        raise CannotDraw(_INCOMPLETE) from None
    parts = {
        id: _placed(group, labels[id])
        for group in root.iterfind(".//{*}g")
        if (id := group.get("id", "")) in labels
    }
    # A diagram that lacks an arrow would mislead.
    arrows = [arrow_id(index) for index in range(len(picture.arrows))]
    boxes = [box.id for box in picture.boxes]
    if not all(id in parts and parts[id].shapes for id in boxes + arrows):
        raise CannotDraw(_INCOMPLETE)
    _part_labels(parts, boxes, arrows)
    _, _, width, height = map(float, root.attrib["viewBox"].split())
    return Layout(picture, connectors, parts, width, height, {})


def _blank(label: Label, is_beside_a_line: bool) -> str:
    width = math.ceil(label.width) + (10 if is_beside_a_line else 1)
    size = f'FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{label.height}"'
    look = f'BGCOLOR="{_BLANK}" BORDER="0" CELLPADDING="0" CELLSPACING="0"'
    return f"<<TABLE {size} {look}><TR><TD></TD></TR></TABLE>>"


def _placed(group: ElementTree.Element, label: Label) -> Placed:
    shapes, label_at = [], (0.0, 0.0)
    for element in group:
        if (tag := element.tag.rpartition("}")[2]) not in _GEOMETRY:
            continue
        shape = Shape(tag, tuple((x, element.attrib[x]) for x in _GEOMETRY[tag]))
        if element.get("fill") == _BLANK:
            room = bounds_of([shape])
            label_at = (round(room.middle[0], 1), room.top)
        else:
            shapes.append(shape)
    return Placed(tuple(shapes), bounds_of(shapes), label, label_at)


def _part_labels(parts: dict[str, Placed], boxes: list[str], arrows: list[str]) -> None:
    """Graphviz can put an arrow's label on another's. It moves a little, if that helps."""
    taken: dict[int, list[Rect]] = defaultdict(list)  # by the band that each starts in
    for id in boxes:
        taken[int(parts[id].bounds.top // _BAND)].append(parts[id].bounds)
    for id in (id for id in arrows if parts[id].label.lines):
        label, (x, y) = parts[id].label, parts[id].label_at
        band = int(y // _BAND)
        near = [*taken[band - 1], *taken[band], *taken[band + 1]]
        rooms = [room_for(label, (x, y + step)) for step in _NUDGES]
        room = next((r for r in rooms if not any(map(r.overlaps, near))), rooms[0])
        parts[id] = parts[id]._replace(label_at=(x, room.top))
        taken[band].append(room)


def bounds_of(shapes: list[Shape]) -> Rect:
    numbers: list[float] = []
    for tag, geometry in shapes:
        own = [float(x) for _, text in geometry for x in _NUMBER.findall(text)]
        if tag == "ellipse":
            x, y, across, down = own
            own = [x - across, y - down, x + across, y + down]
        numbers += own
    xs, ys = numbers[::2] or [0], numbers[1::2] or [0]
    return Rect(min(xs), min(ys), max(xs), max(ys))
