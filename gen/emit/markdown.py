"""Escaping a spec's text for Markdown."""

import re

from gen.characters import substitute
from gen.names import printable

_SPECIAL = re.compile(
    r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]"
)


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or (text != text.strip() and text.strip()) else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str) -> str:
    """One line, in which `backticks` still mark code."""
    parts = re.split(r"`([^`]+)`", printable(" ".join(text.split())))
    return "".join(
        code(part) if index % 2 else substitute(_SPECIAL, lambda c: f"\\{c}", part)
        for index, part in enumerate(parts)
    )


def row(*cells: str) -> str:
    """A table's row. A bar ends a cell even inside code, unless it is escaped."""
    escaped = (re.sub(r"(\\?)\|", r"\\|", cell) for cell in cells)
    return f"| {' | '.join(escaped)} |"
