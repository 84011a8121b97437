"""Parsing the Python inside a spec: types, expressions and import paths."""

import ast
import warnings

from gen.diagnostics.findings import Span
from gen.model.datatypes import Import
from gen.names import is_plain_identifier
from gen.spec import limits
from gen.spec.document import Scalar, Value
from gen.spec.values import Reader, in_words


class Fault(Exception):
    """A mistake inside a type or an expression."""

    def __init__(
        self, message: str, help: str, at: ast.expr | None = None, rule: str = ""
    ) -> None:
        self.message, self.help, self.at, self.rule = message, help, at, rule

    def report(self, reader: Reader, rule: str, scalar: Scalar) -> None:
        span = _span_within(scalar, self.at)
        reader.report(self.rule or rule, span, self.message, self.help)


def parse(text: str, what: str, help: str) -> ast.expr:
    """The syntax tree. Nothing is evaluated."""
    too_large = Fault(
        f"{what} is too long or too deeply nested", "simplify it", rule="too-large"
    )
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise too_large
    text = text.strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"({text}\n)" if "\n" in text else text, mode="eval").body
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise Fault(f"{what} cannot be read: {cause}", help) from None
    except (RecursionError, MemoryError):
        raise too_large from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.NESTING):
        if not (level := [c for node in level for c in ast.iter_child_nodes(node)]):
            return tree
    raise too_large


def _span_within(scalar: Scalar, at: ast.expr | None) -> Span:
    """The span of a part, where the file shows the text letter for letter."""
    span, text = scalar.span, scalar.text
    quotes = 0 if scalar.plain else 1
    exact = text.isascii() and text == text.strip() and "\n" not in text
    if at is None or not exact or span.length != len(text) + 2 * quotes:
        return span
    length = (at.end_col_offset or 0) - at.col_offset
    return Span(span.line, span.column + quotes + at.col_offset, max(length, 1))


def parse_import(text: str) -> Import | None:
    module, _, name = text.strip().partition(":")
    parts = [*module.split("."), *name.split(".")]
    return Import(module, name) if all(map(is_plain_identifier, parts)) else None


def read_import(reader: Reader, value: Value | None, rule: str) -> Import | None:
    found = parse_import(value.text) if isinstance(value, Scalar) else None
    if value is not None and found is None:
        message = f"{in_words(value)} is not an import path"
        help = "write `module:name`, such as `myapp.models:Document`"
        reader.report(rule, value.span, message, help)
    return found
