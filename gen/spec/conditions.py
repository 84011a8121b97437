"""Reading the condition of an `always` rule, or of an approval."""

import ast

from gen.expressions.inference import check_expression
from gen.expressions.syntax import ExpressionError
from gen.model import datatypes as t
from gen.model.node import Expression
from gen.spec.context import Context
from gen.spec.document import Scalar, YamlList
from gen.spec.embedded_python import report_error, report_no_expression
from gen.spec.sections import Section


def read_condition(keys: Section, key: str, context: Context) -> Expression | None:
    """None after a finding."""
    reader, value = keys.reader, keys.get(key)
    assert value is not None
    if isinstance(value, YamlList) and value.items:
        help = "join the conditions with `and` or `or`"
        reader.report_bad_value(value, key, "one condition", help)
    elif not (isinstance(value, Scalar) and value.text.strip()):
        report_no_expression(reader, value)
    else:
        try:
            condition = _checked(value, context)
        except ExpressionError as error:
            report_error(reader, error, "bad-condition", value)
        else:
            if isinstance(condition.tree, ast.BinOp):
                message = "this is arithmetic, so it holds unless it is zero or empty"
                help = "compare it with something"
                reader.warn("bad-condition", value.span, message, help)
            return condition
    reader.unread.add(key)
    return None


def _checked(value: Scalar, context: Context) -> Expression:
    environment, text = context.declared.environment, value.text.strip()
    if text in context.nodes and text not in environment.fields:
        message = f"`{text}` is a node, and a condition reads fields"
        help = "for the order of nodes, write a rule with `never` or `eventually`"
        raise ExpressionError(message, help, None)
    condition = check_expression(value.text, value.span, environment)
    if context.error_field in condition.reads:
        message = (
            f"`{context.error_field}` is the error field, which cannot be read here"
        )
        help = "`set` a field of your own at the node that `on_error` leads to"
        raise ExpressionError(message, help, None)
    if not condition.reads and condition.type != t.BOOL:
        message = "this is a fixed value, not a condition"
        help = (
            "test a field, as in `total > 0`, with at most one pair of quotes around it"
        )
        raise ExpressionError(message, help, None)
    return condition
