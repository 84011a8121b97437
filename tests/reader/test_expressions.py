"""Expressions are typed with no spec or reader. `test_conditions` runs them."""

import ast

import pytest

from gen.diagnostics.findings import Span
from gen.expressions.environment import Environment
from gen.expressions.inference import check_expression
from gen.expressions.narrowing import not_none_when
from gen.expressions.syntax import ExpressionError
from gen.model import datatypes as t
from gen.model.graph import Field

TYPES = {"count": t.INT, "item": t.STR, "price": t.OptionalType(t.FLOAT)}
FIELDS = Environment({name: Field(name, Span(), x) for name, x in TYPES.items()})


def check(text, environment=FIELDS, not_none=None):
    return check_expression(text, Span(), environment, not_none)


def test_an_expression_has_a_type():
    found = [check(text).type for text in ("count + 1", "count / 2", "count > 1")]
    assert found == [t.INT, t.FLOAT, t.BOOL]


def test_a_variable_hides_a_field():
    assert check("item").type == t.STR
    assert check("item", FIELDS._replace(variables={"item": t.INT})).type == t.INT


def test_an_unknown_name_is_an_error_unless_fields_are_missing():
    with pytest.raises(ExpressionError, match="no field `cuont`") as caught:
        check("1 < cuont")
    error = caught.value
    assert (error.help, error.at.col_offset) == ("did you mean `count`?", 4)
    assert check("1 < cuont", FIELDS._replace(complete=False)).dynamic


def test_what_an_earlier_condition_showed_is_tested_again():
    shown = not_none_when(check("price is None").tree, False)
    tree = check("price > 1", not_none=shown).tree
    assert ast.unparse(tree) == "price is not None and price > 1"
