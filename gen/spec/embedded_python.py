"""Reading the Python inside a spec, with findings: expressions and import paths."""

import ast
from contextlib import suppress

from gen.diagnostics.findings import Span
from gen.expressions.environment import Environment
from gen.expressions.inference import check_expression
from gen.expressions.narrowing import NotNone
from gen.expressions.syntax import ExpressionError
from gen.model.datatypes import UNKNOWN, Import
from gen.model.node import Expression
from gen.names import is_plain_identifier
from gen.spec.document import Scalar, Value, YamlMapping
from gen.spec.scalars import describe
from gen.spec.sections import Reader


def read_expression(
    reader: Reader,
    value: Value,
    environment: Environment,
    not_none: NotNone | None = None,
) -> Expression:
    """The expression, or after a finding a placeholder that fits any type."""
    if isinstance(value, Scalar) and value.text.strip():
        try:
            return check_expression(value.text, value.span, environment, not_none)
        except ExpressionError as error:
            with suppress(ExpressionError):
                loose = environment._replace(opaque=True)
                expression = check_expression(value.text, value.span, loose, not_none)
                span = _span_within(value, error.at)
                reader.warn("bad-condition", span, error.message, error.help)
                return expression
            report_error(reader, error, "bad-condition", value)
    else:
        report_no_expression(reader, value)
    return Expression("?", value.span, ast.Constant(True), UNKNOWN, True)


def as_expression(value: Value) -> Scalar | None:
    """The text of an expression, where YAML's `[a, b]` and `{}` will do for Python's."""
    if isinstance(value, Scalar):
        return value if value.text.strip() else None
    if isinstance(value, YamlMapping):
        return None if value.entries else Scalar(value.span, "{}", True)
    items = [x.text for x in value.items if isinstance(x, Scalar) and x.text.strip()]
    if len(items) < len(value.items):
        return None
    return Scalar(value.span, f"[{', '.join(items)}]", True)


def report_no_expression(reader: Reader, value: Value) -> None:
    message = "an expression is expected here"
    reader.report("bad-condition", value.span, message, "write one, in quotes")


def report_error(
    reader: Reader, error: ExpressionError, rule: str, scalar: Scalar
) -> None:
    span = _span_within(scalar, error.at)
    reader.report(error.rule or rule, span, error.message, error.help)


def _span_within(scalar: Scalar, at: ast.expr | None) -> Span:
    """The span of a part, or of the whole scalar if escapes or folding shift its text."""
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
        message = f"{describe(value)} is not an import path"
        help = "write `module:name`, such as `myapp.models:Document`"
        reader.report(rule, value.span, message, help)
    return found
