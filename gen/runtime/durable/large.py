"""One large value of a saved frame: reading it, and finding what a save has to write."""

from itertools import chain
from typing import Any

from ..values.encoding import Undecoded, to_text
from ..values.kinds import ANY, Kind
from .pieces import FEW, FULL, Layout, Piece, Placed, damaged, join_small
from .snapshots import Snapshot

LARGEST_INLINE = 2000  # characters of one value's JSON that its document may hold


class LargeValue(Undecoded):
    """The value is its pieces in order, and then `rest`, which its document holds."""

    def __init__(self, layout: Layout, placed: list[Placed], rest: Any) -> None:
        self.layout, self.placed, self.rest = layout, placed, rest

    @classmethod
    def saved_as(cls, pieces: list[Piece], rest: Any) -> "LargeValue":
        return cls(Layout.of(ANY, rest), [(piece, None) for piece in pieces], rest)

    def names(self) -> list[str]:
        return [piece.name for piece, _ in self.placed]

    def data(self) -> Any:
        parts = [piece.data(self.layout) for piece, _ in self.placed]
        if self.layout.shape == "dict":
            return {k: x for part in (*parts, self.rest) for k, x in part.items()}
        if self.layout.shape == "list":
            return [*chain(*parts, self.rest)]
        return parts[0][0]

    def value(self, kind: Kind) -> Any:
        layout, items = Layout.of(kind, self.rest), list[Any]()
        if layout.shape != self.layout.shape:
            raise damaged()
        self.placed = [(piece, piece.lend(layout, items)) for piece, _ in self.placed]
        self.layout = layout
        return layout.value(items + layout.read(self.rest) if self.rest else items)

    def is_as_written(self) -> bool:
        layout, rest = self.layout, self.rest
        return all(
            piece.written_as == layout or (own and piece.is_text_of(layout, own.items))
            for piece, own in self.placed
        ) and (not rest or layout.write(layout.read(rest)) == to_text(rest))

    def with_value(self, kind: Kind, value: Any) -> "LargeValue":
        """What the store is to hold next. It keeps each piece whose items are still there."""
        layout = Layout.of(kind, value)
        items, placed = layout.items(value), list[Placed]()
        done = expected = 0  # items that are placed; where the next piece should begin
        places: dict[int, int] = {}  # of the items, by identity, once any has moved
        for piece, snapshot in self.placed if layout.shape == self.layout.shape else ():
            start, is_past_end = expected, expected >= len(items)
            if snapshot and (is_past_end or items[start] is not snapshot.items[0]):
                places = places or _places(items, layout.step)
                moved = places.get(id(snapshot.items[0]), -1)
                start = moved if moved >= done else expected
            expected = start + piece.count
            if kept := _if_kept(layout, piece, snapshot, items[start:expected]):
                if start > done:
                    placed += _cut(layout, items[done:start])
                placed.append((piece, kept))
                done = expected
        rest = None if layout.shape == "whole" else layout.value([])
        if done < len(items):
            placed += _cut(layout, items[done:])
            if len(placed[-1][0].text) <= LARGEST_INLINE:
                rest = placed.pop()[0].data(layout)
                rest = rest[0] if layout.shape == "whole" else rest
        return LargeValue(layout, join_small(placed), rest)


NOTHING = LargeValue.saved_as([], None)


def _places(items: list[Any], step: int) -> dict[int, int]:
    return dict(zip(map(id, items[::step]), range(0, len(items), step)))


def _if_kept(
    layout: Layout, piece: Piece, snapshot: Snapshot | None, items: list[Any]
) -> Snapshot | None:
    """A snapshot of the items, if the piece is their text."""
    if snapshot and snapshot.is_of(items):
        if piece.written_as == layout:
            return snapshot
    elif items:
        # It is taken before they are encoded, so that no edit can slip between.
        snapshot = Snapshot(items)
    else:
        return None
    return snapshot if piece.is_text_of(layout, items) else None


def _cut(layout: Layout, items: list[Any]) -> list[Placed]:
    """New pieces for the items, about equal in size."""
    step, size = layout.step, len(items)
    if (count := len(items) // step) > FEW:
        starts = range(0, len(items), count // FEW * step)
        sample = layout.write([x for n in starts for x in items[n : n + step]])
        pieces = max(1, round(len(sample) / len(starts) * count / FULL))
        size = -(-count // pieces) * step
    placed: list[Placed] = []
    for start in range(0, len(items), size):
        snapshot = Snapshot(items[start : start + size])
        text = layout.write(snapshot.items)
        placed.append((Piece.of(text, layout, snapshot), snapshot))
    return placed
