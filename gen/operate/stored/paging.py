"""One page of a long list. It starts beside a row, so a deep page costs no more."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

Row = TypeVar("Row")
Mark = TypeVar("Mark")

SIZE = 50


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    has_earlier: bool = False
    has_later: bool = False


def page_of(
    read: Callable[[Mark | None, bool], Iterator[Row]],
    after: Mark | None,
    before: Mark | None,
) -> Page[Row]:
    """`read(mark, backwards)` gives the rows beyond the mark, nearest first."""
    if before is not None:
        rows = list(islice(read(before, True), SIZE + 1))
        if len(rows) > SIZE:
            return Page(rows[:SIZE][::-1], True, True)
        after = None  # it has come back to the first page
    rows = list(islice(read(after, False), SIZE + 1))
    return Page(rows[:SIZE], after is not None, len(rows) > SIZE)
