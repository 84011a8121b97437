"""Parsing a Python expression within size limits, and the error for a bad one."""

import ast
import warnings

MAX_CHARACTERS = 4_000
MAX_DEPTH = 64


class ExpressionError(Exception):
    """A mistake in an expression. `at` is the part at fault, if it is not the whole.

    `rule` is set where it is not the caller's usual one, such as `bad-condition`.
    """

    def __init__(
        self, message: str, help: str, at: ast.expr | None = None, rule: str = ""
    ) -> None:
        super().__init__(message)
        self.message, self.help, self.at, self.rule = message, help, at, rule


def source(text: str) -> str:
    """The text that the positions in a parsed tree refer to."""
    text = text.strip()
    return f"({text}\n)" if "\n" in text else text


def parse(text: str, what: str, help: str) -> ast.expr:
    """The syntax tree. Nothing is evaluated. `what` and `help` word a syntax error."""
    too_large = ExpressionError(
        f"{what} is too long or too deeply nested", "simplify it", rule="too-large"
    )
    if len(text) > MAX_CHARACTERS:
        raise too_large
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source(text), mode="eval").body
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise ExpressionError(f"{what} cannot be read: {cause}", help) from None
    except (RecursionError, MemoryError):
        raise too_large from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [c for node in level for c in ast.iter_child_nodes(node)]):
            return tree
    raise too_large
