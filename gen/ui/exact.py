"""Values as JSON in which every character can be seen, so that no two look alike."""

import json
import re
from typing import NamedTuple

from markupsafe import Markup, escape

from gen.model.datatypes import DECIMAL, Type, required
from gen.names import printable

_LONGEST = 400  # characters of a value that is folded
_MOST_LINES = 8
_MOST_COLOURED = 50_000  # characters. An element for each line would slow a browser
# Letters and marks that Python calls printable, and that a font draws as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0000-\U000e0fff]"
)
_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|&#34;|.)")
# A stretch of a script that is written from right to left. Unless it is set apart,
# a browser moves the digits and the punctuation beside it.
_LEFTWARD = (
    "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
)
_LEFTWARD_WORDS = re.compile(f"[{_LEFTWARD}]+(?: [{_LEFTWARD}]+)*")


class Shown(NamedTuple):
    html: Markup
    is_cut: bool = False


def as_json(data: object) -> str:
    """It reads back as the same data, and a form can hold it unharmed."""
    return _visible(json.dumps(data, ensure_ascii=False, indent=2, default=str))


def exact(data: object, type_: Type | None = None) -> Markup:
    """All of it. A `Decimal` is saved as text, and is shown as its digits."""
    if isinstance(data, str) and type_ is not None and required(type_) == DECIMAL:
        return _marked(as_json(data)[1:-1])
    return _marked(as_json(data))


def folded(data: object, type_: Type | None = None) -> Shown:
    """Only the start of a long value, at a cost that does not grow with it."""
    if isinstance(data, str):
        start = "\n".join(data[:_LONGEST].split("\n")[:_MOST_LINES])
        if start == data:
            return Shown(exact(data, type_))
        return Shown(_marked(as_json(start)[:-1]), True)
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(data):
        text += piece[: _LONGEST + 1]
        if len(text) > _LONGEST:
            break
    if len(text) <= _LONGEST and len(line := re.sub(r"\n *", " ", text)) < 60:
        return Shown(_marked(_visible(line)))
    kept = "\n".join(text[:_LONGEST].split("\n")[:_MOST_LINES])
    return Shown(_marked(_visible(kept)), kept != text)


def _visible(text: str) -> str:
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    hidden = (c for c in set(text) - {"\n"} if printable(c) != c or _BLANK.match(c))
    return text.translate({ord(c): json.dumps(c)[1:-1] for c in hidden})


def _marked(text: str) -> Markup:
    def mark(match: re.Match[str]) -> str:
        tone = "odd" if match[0][1] in "urbf" else "escape"
        is_plain = tone == "escape" and len(text) > _MOST_COLOURED
        html = match[0] if is_plain else f'<span class="{tone}">{match[0]}</span>'
        return html + "\n" * (match[0] == "\\n")

    html = _ESCAPE.sub(mark, str(escape(text)))
    return Markup(_LEFTWARD_WORDS.sub(r"<bdi>\g<0></bdi>", html))
