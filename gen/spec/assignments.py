"""Reading `set`, `on_enter` and `on_exit`."""

import ast

from gen.diagnostics.findings import Ref
from gen.expressions.assignment import check_assignment
from gen.expressions.environment import Environment
from gen.expressions.narrowing import NotNone
from gen.expressions.syntax import ExpressionError
from gen.model import datatypes as t
from gen.model.graph import Field
from gen.model.node import Assignment, Assignments
from gen.spec.context import Context
from gen.spec.document import Scalar, Value
from gen.spec.embedded_python import as_expression, report_error, report_no_expression
from gen.spec.sections import Reader, Section

_IN_A_ROW = "assign it in the `set` of a row, or in a body, where it may fail"


def read_hook(keys: Section, key: str, context: Context) -> Assignments:
    """`on_enter` or `on_exit`."""
    if key not in keys:
        return ()
    environment = context.declared.environment
    return _read(keys, key, context, environment, {}, (f"`{key}`", _IN_A_ROW))


def read_set(
    keys: Section,
    context: Context,
    environment: Environment,
    not_none: NotNone,
    irreversible: bool = False,
) -> Assignments:
    strict = ("the `set` of an irreversible step", "assign it in a node after the step")
    return _read(
        keys, "set", context, environment, not_none, strict if irreversible else None
    )


def _read(
    keys: Section,
    key: str,
    context: Context,
    environment: Environment,
    not_none: NotNone,
    strict: tuple[str, str] | None,
) -> Assignments:
    """`strict` is for a place where nothing may raise: its name, and the help."""
    reader, fields, found = keys.reader, context.declared.fields, []
    # Where nothing may raise, the datetimes that are read need a zone too: see `zones`.
    zoned = () if strict else context.until_fields
    for ref, value in reader.entries(keys.get(key), key):
        if reader.resolve(ref, key, "field", fields) is None:
            continue
        scalar = _written(reader, value)
        if scalar is None:
            reader.unread.add(key)
            continue
        field = fields[ref.name]
        try:
            expression, hazard = check_assignment(
                field,
                scalar.text,
                scalar.span,
                environment,
                not_none,
                zoned,
            )
        except ExpressionError as error:
            error.help = _help_for_text(ref, field, scalar, error) or error.help
            report_error(reader, error, "bad-condition", scalar)
            reader.unread.add(key)
            continue
        if hazard and strict:
            # A refused type or event makes any value look unknown, and has its finding.
            if not (expression.dynamic and _may_echo(reader, environment)):
                message = f"{strict[0]} must not fail, and this could: {hazard.why}"
                problem = ExpressionError(message, strict[1], hazard.at)
                report_error(reader, problem, "bad-condition", scalar)
            hazard = None
        found.append(Assignment(ref, expression, hazard is not None))
    return tuple(found)


def _written(reader: Reader, value: Value) -> Scalar | None:
    if isinstance(value, Scalar) and not value.text and not value.plain:
        return Scalar(value.span, "''", True)
    if (scalar := as_expression(value)) is None:
        report_no_expression(reader, value)
    return scalar


def _may_echo(reader: Reader, environment: Environment) -> bool:
    return not environment.complete or "type" in reader.unread


def _help_for_text(
    ref: Ref, field: Field, scalar: Scalar, error: ExpressionError
) -> str | None:
    """YAML takes away one pair of quotes, so `status: "paid"` names a field."""
    type_, text = t.required(field.type), scalar.text
    if t.widen(type_) != t.STR or len(text) > 60 or set(text) & set("'\"\\\n"):
        return None
    is_member = isinstance(type_, t.LiteralType) and type_.has(text)
    is_word = isinstance(error.at, ast.Name) and error.at.id == text
    if is_member or error.at is None or (is_word and "did you" not in error.help):
        return f"for text, put quotes inside the quotes: `{ref.name}: \"'{text}'\"`"
    return None
