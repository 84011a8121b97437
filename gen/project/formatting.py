"""Telling whether two Python texts differ only in what a code formatter changes."""

import ast
import io
import textwrap
import tokenize
import warnings
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple


class _Comment(NamedTuple):
    words: str
    statements_before: int
    # Among the rows of a table, a comment on its own line belongs to the next row.
    # One that ends a line has None, since splitting or joining lines moves it.
    values_before: int | None


@lru_cache(512)  # a page asks again and again, of every file in a folder
def same_but_for_formatting(one: str, other: str) -> bool:
    """Whether both parse, to the same code, docstrings and comments."""
    try:
        return _content(one) == _content(other)
    except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError):
        return False  # the parser refuses deep nesting with a RecursionError or a MemoryError


def _content(text: str) -> tuple[list[object], list[_Comment]]:
    """The syntax tree has no trace of quotes, brackets, commas or joined literals."""
    text = text.removeprefix("\ufeff")
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    code: list[object] = []
    statement_lines, value_lines = [], []
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            statement_lines.append(node.lineno)
        elif isinstance(node, (ast.Name, ast.Constant, ast.arg, ast.alias)):
            value_lines.append(node.lineno)
        match node:
            case ast.Expr(ast.Constant(str(docstring)) as constant):
                constant.value = _without_margins(docstring)
        code += [type(node), *(_shallow(value) for _, value in ast.iter_fields(node))]
    return code, _comments(text, sorted(statement_lines), sorted(value_lines))


def _shallow(field: object) -> object:
    """A node's field, less its children. `repr` keeps 1, 1.0 and True apart."""
    if isinstance(field, list):
        return [_shallow(item) for item in field]
    return type(field) if isinstance(field, ast.AST) else repr(field)


def _without_margins(docstring: str) -> str:
    """Formatters indent a docstring anew, and trim or pad its ends and its lines' ends."""
    first, *rest = (line.rstrip() for line in docstring.split("\n"))
    return "\n".join([first, textwrap.dedent("\n".join(rest))]).strip()


def _comments(
    text: str, statement_lines: list[int], value_lines: list[int]
) -> list[_Comment]:
    comments = []
    for token in tokenize.generate_tokens(io.StringIO(text, newline=None).readline):
        if token.type == tokenize.COMMENT:
            line, column = token.start
            alone = not token.line[:column].strip()
            values = bisect_right(value_lines, line) if alone else None
            statements = bisect_right(statement_lines, line)
            comments.append(_Comment(token.string[1:].strip(), statements, values))
    return comments
