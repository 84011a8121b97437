"""The nodes that a saved run has left, kept so that opening it parses only the latest.

The root's document lists those under `trail`. The earlier ones are in the pieces that it
names under `earlier`.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from ..machine.documents import Document, is_texts, require
from ..machine.frames import Trail, extend
from ..values.encoding import to_text
from ..values.kinds import ANY
from .pieces import Layout, Piece, join_small

_MOST_INLINE = 64  # names
_TEXTS = Layout(ANY, "list")


class _Unread:
    """Stands for a `Trail`, which it makes when it is first looked into."""

    def __init__(
        self, pieces: list[Piece], rest: list[str], was: Mapping[str, str]
    ) -> None:
        self._pieces, self._rest, self._was = pieces, rest, was

    @cached_property
    def _trail(self) -> Trail:
        names = [x for piece in self._pieces for x in piece.data(_TEXTS)] + self._rest
        require(is_texts(names), "trail")
        trail: Trail = extend(None, map(self._was.get, names, names))
        return trail

    def __iter__(self) -> Iterator[Any]:
        return iter(self._trail)

    def __getitem__(self, index: int) -> Any:
        return self._trail[index]


class SavedTrail:
    """What the store holds of a root's trail, which is all but its current node."""

    def __init__(self, pieces: list[Piece], rest: list[str]) -> None:
        self.pieces, self._rest = pieces, rest
        self._saved: Any = None  # the same, as the frame has it

    def read(self, current: str, was: Mapping[str, str]) -> Trail:
        """`was` has the present name of each old one."""
        if self.pieces or self._rest:
            self._saved = _Unread(self.pieces, self._rest, was)
        return self._saved, current

    def write(self, trail: Trail, document: Document) -> None:
        """Add what the trail has gained. `pieces` is a new list if they change."""
        gained, left = [], trail[0]
        while left is not self._saved and left is not None:
            left, name = left
            gained.append(name)
        if left is None and (self.pieces or self._rest):
            self.pieces, self._rest = [], []  # a manual retry has taken it back
        if gained:
            self._rest = self._rest + gained[::-1]
        if len(self._rest) > _MOST_INLINE:
            pieces = [*self.pieces, Piece.new(to_text(self._rest))]
            self.pieces = [x for x, _ in join_small([(x, None) for x in pieces])]
            self._rest = []
        self._saved, document["trail"] = trail[0], self._rest
        if self.pieces:
            document["earlier"] = " ".join([piece.name for piece in self.pieces])
