"""A number in a condition, beside a value that may turn out to be a `Decimal`."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any


class _Number:
    """Acts as a `Decimal` beside a `Decimal`, and as a float beside anything else."""

    def __init__(self, exact: Decimal, rounded: float) -> None:
        self.exact, self.rounded = exact, rounded

    def __neg__(self) -> "_Number":
        return _Number(self.exact.copy_negate(), -self.rounded)

    def __pos__(self) -> "_Number":
        return self


def _method(operation: Callable[[Any, Any], Any]) -> Callable[[_Number, Any], Any]:
    def method(self: _Number, other: Any) -> Any:
        exact = isinstance(other, Decimal)
        return operation(self.exact if exact else self.rounded, other)

    return method


def _reflected(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda one, other: operation(other, one)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Number, f"__{_name}__", _method(getattr(operator, _name)))
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(_Number, f"__{_name}__", _method(getattr(operator, _name)))
    setattr(_Number, f"__r{_name}__", _method(_reflected(getattr(operator, _name))))


@cache
def number(text: str) -> Any:
    return _Number(Decimal(text), float(text))
