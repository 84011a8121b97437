"""Classifying characters in the same way on every version of Python.

`isprintable`, `isidentifier`, `upper`, `normalize` and the regular expression `\\w` follow
the interpreter's version of Unicode, and gen's output must not. So each gets only the
characters of Unicode 14, which Python 3.11 has. A newer one is taken for a symbol: it
is printable, has no case, and cannot be part of a name that gen makes up.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

_SYMBOL = "\ufffd"
# Older characters that Unicode 15.1 began to allow in identifiers.
_LATER_IN_IDENTIFIERS = frozenset("\u200c\u200d\u30fb\uff65")


@cache
def _newer() -> re.Pattern[str]:
    """Matches, as group 1, a character that is newer than Unicode 14."""
    text = (Path(__file__).parent / "after_unicode_14.txt").read_text(encoding="ascii")
    words = re.sub("#.*", "", text).split()
    ranges = ("-".join(chr(int(x, 16)) for x in word.split("-")) for word in words)
    return re.compile(f"([{''.join(ranges)}])")


def masked(text: str) -> str:
    """The text with a symbol in place of each newer character, for testing it."""
    return text if text.isascii() else _newer().sub(_SYMBOL, text)


def substitute(
    pattern: re.Pattern[str], replace: Callable[[str], str], text: str
) -> str:
    """`pattern.sub`, for a pattern with classes such as `\\w`."""
    parts: list[str] = []
    position = 0
    for match in pattern.finditer(masked(text)):
        start, end = match.span()
        parts += (text[position:start], replace(text[start:end]))
        position = end
    return "".join(parts) + text[position:] if parts else text


def is_identifier(text: str) -> bool:
    return masked(text).isidentifier() and _LATER_IN_IDENTIFIERS.isdisjoint(text)


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    return _convert_older(partial(unicodedata.normalize, form), text)


def lower(text: str) -> str:
    return _convert_older(str.lower, text)


def upper(text: str) -> str:
    # An old letter may have gained a capital since, as U+0264 did in Unicode 16.
    capitals = ((c, _convert_older(str.upper, c)) for c in text)
    return "".join(big if masked(big) == big else c for c, big in capitals)


def _convert_older(convert: Callable[[str], str], text: str) -> str:
    """Convert each stretch of text between the newer characters."""
    parts = [text] if text.isascii() else _newer().split(text)
    parts[::2] = map(convert, parts[::2])
    return "".join(parts)
