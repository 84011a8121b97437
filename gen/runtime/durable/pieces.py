"""A large value as pieces of text, each of which is encoded, written and decoded once.

A piece is the JSON of some neighbouring items. Its name is random and its text never
changes, so whoever knows a name knows the text, whatever has happened to the store.
"""

import json
import os
from collections import deque
from typing import Any, Literal, NamedTuple

from ..contract import IncompatibleRun
from ..readonly import ReadOnlyDict, ReadOnlyList
from ..values.encoding import to_text
from ..values.kinds import ANY, DictOf, Kind, ListOf, Optional
from .signatures import signature
from .snapshots import Snapshot
from .store import PIECE

FULL = 64_000  # characters, which a piece grows to, more or less
_SMALL = 48_000
FEW = 16  # items, which are encoded together whatever their size
_MOST_SMALL = 16  # pieces in a row, before they are joined
_COPIES = 3  # of a piece's items, so that one is free while a program holds two runs


def damaged() -> IncompatibleRun:
    return IncompatibleRun("the saved run is damaged: a part is wrong")


class Layout(NamedTuple):
    """A value as a list of items: a list's own, a dict's keys and values, or just itself."""

    kind: Kind
    shape: Literal["list", "dict", "whole"]

    @classmethod
    def of(cls, kind: Kind, value: Any) -> "Layout":
        inner = kind.inner if isinstance(kind, Optional) else kind
        if isinstance(value, list) and (inner is ANY or isinstance(inner, ListOf)):
            return cls(kind, "list")
        if isinstance(value, dict) and (inner is ANY or isinstance(inner, DictOf)):
            return cls(kind, "dict")
        return cls(kind, "whole")

    @property
    def step(self) -> int:
        """How many items must stay together."""
        return 2 if self.shape == "dict" else 1

    def items(self, value: Any) -> list[Any]:
        if self.shape != "dict":
            return list(value) if self.shape == "list" else [value]
        items = [None] * (2 * len(value))
        items[::2], items[1::2] = value, value.values()
        return items

    def value(self, items: list[Any]) -> Any:
        if self.shape != "dict":
            return ReadOnlyList(items) if self.shape == "list" else items[0]
        return ReadOnlyDict(zip(items[::2], items[1::2]))

    def write(self, items: list[Any]) -> str:
        data = self.kind.encode(self.value(items))
        return to_text([data] if self.shape == "whole" else data)

    def read(self, data: Any) -> list[Any]:
        data = data[0] if self.shape == "whole" else data
        return self.items(self.kind.check(self.kind.decode(data)))


def _signature(layout: Layout, snapshot: Snapshot) -> str:
    return signature(layout.kind, snapshot.classes) if snapshot.can_tell else ""


class Piece:
    """Threads and sessions share one, but never the objects that are decoded from it."""

    __slots__ = ("_copies", "count", "name", "text", "weight", "written_as")

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.count = 0  # of its items, once it has been read
        self.weight = len(text)  # about the bytes that it takes, with its copies
        # Set once its items are known to give this text. After a deploy they may not.
        self.written_as: Layout | None = None
        self._copies: deque[tuple[Layout, Snapshot]] = deque(maxlen=_COPIES)

    @classmethod
    def new(cls, text: str) -> "Piece":
        return cls(PIECE + os.urandom(8).hex(), text)

    @classmethod
    def of(cls, text: str, layout: Layout, snapshot: Snapshot) -> "Piece":
        """A new one, whose text is that of the snapshot's items."""
        piece = cls.new(text)
        piece.name += _signature(layout, snapshot)
        piece.written_as, piece.count = layout, len(snapshot.items)
        return piece

    def data(self, layout: Layout) -> Any:
        try:
            data = json.loads(self.text)
        except (ValueError, RecursionError):
            raise damaged() from None
        if type(data) is not (dict if layout.shape == "dict" else list) or not data:
            raise damaged()
        self.count = len(data) * layout.step
        return data

    def lend(self, layout: Layout, items: list[Any]) -> Snapshot:
        """Add its items to `items`, as objects that nobody else holds or has edited."""
        for _ in range(len(self._copies)):
            try:  # while a copy is out of the queue, no other thread can take it
                copy = known, snapshot = self._copies.popleft()
            except IndexError:
                break
            if known == layout and not snapshot.is_unshared():
                self._copies.append(copy)
            elif known == layout and snapshot.is_unchanged():
                items += snapshot.items
                self._copies.append(copy)
                return snapshot
        snapshot = Snapshot(layout.read(self.data(layout)))
        items += snapshot.items
        if (suffix := _signature(layout, snapshot)) and self.name.endswith(suffix):
            self.written_as = layout
        if snapshot.can_tell:
            self._copies.append((layout, snapshot))
            copy_weight = len(self.text) + snapshot.weight
            self.weight = len(self.text) + len(self._copies) * copy_weight
        return snapshot

    def is_text_of(self, layout: Layout, items: list[Any]) -> bool:
        # Most lists that differ do so in their first item, which spares encoding the rest.
        start = layout.write(items[: layout.step])[:-1] if items[FEW:] else ""
        if not self.text.startswith(start):
            return False
        if is_same := layout.write(items) == self.text:
            self.written_as = layout
        return is_same


# A piece, and the items of a session's own value that it stands for, if those are known.
Placed = tuple[Piece, Snapshot | None]


def join_small(placed: list[Placed]) -> list[Placed]:
    """The pieces, with each long row of small ones made into one, so that they stay few."""
    joined: list[Placed] = []
    count = size = 0  # of the small pieces at the end of `joined`
    for each in placed:
        joined.append(each)
        if (length := len(each[0].text)) >= _SMALL:
            count = size = 0
            continue
        count, size = count + 1, size + length
        if count == _MOST_SMALL or size >= FULL:
            joined[-count:] = [_join(joined[-count:])]
            count, size = (1, size) if size < _SMALL else (0, 0)
    return joined


def _join(placed: list[Placed]) -> Placed:
    first = placed[0][0]
    inside = ",".join(piece.text[1:-1] for piece, _ in placed)
    text = f"{first.text[0]}{inside}{first.text[-1]}"
    snapshots = [snapshot for _, snapshot in placed if snapshot is not None]
    snapshot = Snapshot([item for each in snapshots for item in each.items])
    # Another thread may have edited an item since it was encoded.
    if first.written_as and all(each.is_unchanged() for each in snapshots):
        return Piece.of(text, first.written_as, snapshot), snapshot
    (piece := Piece.new(text)).count = len(snapshot.items)
    return piece, None
