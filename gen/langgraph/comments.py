"""The `# gen: allow RULE reason` comments of a file, and the lines that each is about."""

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gen.diagnostics.findings import Span
from gen.langgraph.python.files import File

# It ends where another tool's comment, or the next waiver, begins.
_WAIVER = re.compile(r"#\s*gen:\s*allow\b[\s:]*([\w-]*)(.*?)(?=\s#\s|#\s*gen:|$)")
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class Waiver(NamedTuple):
    file: File
    span: Span
    rule: str
    reason: str
    statement: range  # its lines; of an `if` or a `def`, those up to the colon
    line: int | None  # the line that it singles out, unless it is above the statement


def waivers_in(file: File) -> Iterator[Waiver]:
    if not re.search(r"#\s*gen:", file.source.text):
        return
    comments, statements = _scan(file.source.text)
    alone = {x.start[0] for x in comments if not x.line[: x.start[1]].strip()}
    for comment in comments:
        number, column = comment.start
        if number in alone and not _WAIVER.match(comment.string):
            continue  # prose, or code that is commented out along with its waiver
        line = number
        while line in alone:
            line += 1
        statement = statements.get(line, range(0))
        only = line if number in statement else None
        for match in _WAIVER.finditer(comment.string):
            span = Span(number, column + match.start() + 1, len(match[0].rstrip()))
            reason = match[2].lstrip(" \t:,-").strip()
            yield Waiver(file, span, match[1], reason, statement, only)


def _scan(text: str) -> tuple[list[tokenize.TokenInfo], dict[int, range]]:
    """The comments, and each line's statement. A decorator is part of its `def`."""
    comments, statements = [], dict[int, range]()
    first, opening = 0, ""
    with suppress(tokenize.TokenError, SyntaxError):  # it is stricter than the parser
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                comments.append(token)
            elif token.type == tokenize.NEWLINE:
                if first and opening != "@":
                    lines = range(first, token.start[0] + 1)
                    statements |= dict.fromkeys(lines, lines)
                    first = 0
                opening = ""
            elif token.type not in _LAYOUT:
                first, opening = first or token.start[0], opening or token.string
    return comments, statements
