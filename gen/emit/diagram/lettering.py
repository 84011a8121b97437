"""How much room a label takes, worked out without any font.

A page sets each line to exactly this width, so it fits whichever font the browser has.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wcwidth import wcwidth

from gen.names import printable

NAME_SIZE, DETAIL_SIZE = 14, 12
_LEADING, _BOLDER = 3, 1.07
_MOST_CHARACTERS, _MOST_LINES = 64, 60
# In ems, as in Helvetica and Arial, to the nearest eighteenth.
_WIDTHS = {
    character: eighteenths / 18
    for eighteenths, characters in {
        4: "'ijl",
        5: " !,./:;I[\\]ft|",
        6: '"()-`r{}',
        7: "*",
        9: "^Jcksvxyz",
        10: "#$0123456789?L_abdeghnopqu",
        12: "&ABEKPSVXY",
        13: "CDHNRUw",
        14: "GOQ",
        15: "Mm",
        17: "%@W…",
    }.items()
    for character in characters
}
_BY_COLUMNS = (0, 11 / 18, 1)  # any other character, by its width in a terminal


class Line(NamedTuple):
    text: str
    size: int
    width: float
    drop: int  # from the top of the label to the baseline


class Label(NamedTuple):
    lines: tuple[Line, ...]
    width: float
    height: int


def label_of(texts: Sequence[str], has_name: bool = False) -> Label:
    """A name is the first line, and is larger and bold."""
    if more := len(texts[_MOST_LINES:]):
        texts = [*texts[: _MOST_LINES - 1], f"and {more + 1} more lines"]
    lines, height = [], 0
    for index, text in enumerate(map(printable, texts)):
        if len(text) > _MOST_CHARACTERS:
            text = text[: _MOST_CHARACTERS - 1] + "…"
        is_name = has_name and index == 0
        size = NAME_SIZE if is_name else DETAIL_SIZE
        width = _ems(text) * size * (_BOLDER if is_name else 1)
        lines.append(Line(text, size, round(width, 1), height + size - 1))
        height += size + _LEADING
    return Label(tuple(lines), max((x.width for x in lines), default=0), height)


@lru_cache(4096)
def _ems(text: str) -> float:
    letters = unicodedata.normalize("NFD", text)  # an accent apart takes no room
    return sum(_WIDTHS.get(x) or _BY_COLUMNS[max(wcwidth(x), 0)] for x in letters)
