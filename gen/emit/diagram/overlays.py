"""What marks add to a finished layout, placed so that no box has to move."""

import math
from typing import NamedTuple

from gen.emit.diagram.dot import arrow_id
from gen.emit.diagram.layout import Layout, Placed, Rect, Shape, bounds_of, room_for
from gen.emit.diagram.lettering import Label, label_of
from gen.emit.diagram.shapes import Arrow

Point = tuple[float, float]
_BOWS = (40, 90, 160, 260, 400)
_FAR, _SAMPLES = 900, 32
_HEAD, _MARGIN = 11, 24


class _Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: Point
    pull: Point
    push: Point
    end: Point

    def samples(self) -> list[Point]:
        """Points along it, from the middle outwards."""
        times = sorted(range(1, _SAMPLES), key=lambda step: abs(step - _SAMPLES / 2))
        return [self._at(step / _SAMPLES) for step in times]

    def _at(self, t: float) -> Point:
        weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3)
        x, y = (math.fsum(w * p[i] for w, p in zip(weights, self)) for i in (0, 1))
        return x, y


def tag(layout: Layout, id: str, lines: list[str]) -> Placed:
    """More lines for a box, at whichever of its corners they cover least."""
    if (key := (id, *lines)) not in layout.overlays:
        layout.overlays[key] = _tag(layout, layout.parts[id].bounds, label_of(lines))
    return layout.overlays[key]


def detour(layout: Layout, arrow: Arrow) -> Placed:
    """Of a few curves, the one that passes over the fewest boxes and labels."""
    if arrow not in layout.overlays:
        layout.overlays[arrow] = _detour(layout, arrow)
    return layout.overlays[arrow]


def far_ends(layout: Layout, arrow: Arrow) -> dict[str, list[str]]:
    """If an arrow is too long for a detour, the lines that stand for it at each end."""
    ends = (layout.parts[arrow.source], layout.parts[arrow.target])
    if math.dist(*(end.bounds.middle for end in ends)) <= _FAR:
        return {}
    source, target = (end.label.lines[0].text for end in ends)
    return {
        arrow.source: [*arrow.lines, f"to {target}"],
        arrow.target: [f"from {source}"],
    }


def _taken(layout: Layout, top: float, bottom: float) -> list[Rect]:
    """The boxes, labels and arrowheads between two heights."""
    taken = [layout.parts[box.id].bounds for box in layout.picture.boxes]
    for index in range(len(layout.picture.arrows)):
        shapes, bounds, label, at = layout.parts[arrow_id(index)]
        if bounds.bottom >= top and bounds.top <= bottom:
            taken += [bounds_of([x]) for x in shapes if x.tag == "polygon"]
            taken += [room_for(label, at)] if label.lines else []
    return [x for x in taken if x.bottom >= top and x.top <= bottom]


def _tag(layout: Layout, box: Rect, label: Label) -> Placed:
    width, height = round(label.width) + 14, label.height + 4
    inset = (box.right - box.left) / 3
    rooms = [
        Rect(x, y, x + width, y + height)
        for x in (round(box.right - inset), round(box.left + inset - width))
        for y in (round(box.top + 4 - height), round(box.bottom - 4))
    ]
    taken = _taken(layout, rooms[0].top, rooms[1].bottom)
    room = min(rooms, key=lambda room: sum(map(room.overlaps, taken)))
    sizes = {"x": room.left, "y": room.top, "width": width, "height": height, "rx": 6}
    shape = Shape("rect", tuple((name, str(size)) for name, size in sizes.items()))
    return Placed((shape,), room, label, (room.middle[0], room.top + 2))


def _detour(layout: Layout, arrow: Arrow) -> Placed:
    source, target = (layout.parts[id].bounds for id in (arrow.source, arrow.target))
    top = min(source.top, target.top) - _BOWS[-1]
    bottom = max(source.bottom, target.bottom) + _BOWS[-1]
    taken = _taken(layout, top, bottom)
    page = Rect(-_MARGIN, -layout.height - _MARGIN, layout.width + _MARGIN, _MARGIN)

    def crossings(curve: _Curve) -> int:
        points = curve.samples()
        return sum(not page.overlaps(Rect(*x, *x)) for x in points) + sum(
            left <= across <= right and top <= down <= bottom
            for across, down in points
            for left, top, right, bottom in taken
        )

    curve, label = min(_curves(source, target), key=crossings), label_of(arrow.lines)
    spots = [(round(x), round(y - label.height / 2)) for x, y in curve.samples()]
    spot = min(
        spots, key=lambda at: sum(x.overlaps(room_for(label, at)) for x in taken)
    )
    path = Shape("path", (("d", f"M{_text(curve.start)}C{_text(*curve[1:])}"),))
    return Placed((path, _head(curve)), source, label, spot)


def _curves(source: Rect, target: Rect) -> list[_Curve]:
    """Straight down if it can be, then wider and wider bows, to each of the four sides."""
    (x0, y0), (x1, y1) = source.middle, target.middle
    curves = []
    if source.bottom + 2 * _HEAD < target.top:
        start, end = (x0, source.bottom), (x1, target.top - _HEAD)
        half = (start[1] + end[1]) / 2
        curves.append(_Curve(start, (x0, half), (x1, half), end))
    apart = 20 * (source == target)
    for bow in _BOWS:
        for out, back, far in (
            (source.right, target.right + _HEAD, max(source.right, target.right) + bow),
            (source.left, target.left - _HEAD, min(source.left, target.left) - bow),
        ):
            pull, push = (far, y0 + apart), (far, y1 - apart)
            curves.append(_Curve((out, y0), pull, push, (back, y1)))
        for out, back, far in (
            (
                source.bottom,
                target.bottom + _HEAD,
                max(source.bottom, target.bottom) + bow,
            ),
            (source.top, target.top - _HEAD, min(source.top, target.top) - bow),
        ):
            pull, push = (x0 + apart, far), (x1 - apart, far)
            curves.append(_Curve((x0, out), pull, push, (x1, back)))
    return curves


def _head(curve: _Curve) -> Shape:
    (x, y), (from_x, from_y) = curve.end, curve.push
    angle = math.atan2(y - from_y, x - from_x)
    corners = (
        (x + length * math.cos(angle + turn), y + length * math.sin(angle + turn))
        for length, turn in ((_HEAD, 0), (4, math.pi / 2), (4, -math.pi / 2))
    )
    return Shape("polygon", (("points", _text(*corners)),))


def _text(*points: Point) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
