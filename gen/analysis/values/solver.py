"""Asking Z3, in SMT-LIB text. Only this module imports it, and only when first asked.

Each question has a context of its own, so that its answer does not depend on earlier ones.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.terms import Constant, Formula, Term, Variable

_UNITS_TO_ASK = 20_000


class Names:
    """Writes terms. Variables are numbered as they are met, and `suffix` ends each name."""

    def __init__(self, suffix: str = "") -> None:
        self.of: dict[Variable, str] = {}
        self._suffix = suffix

    def text(self, term: Term) -> str:
        if isinstance(term, Formula):
            return apply(term.op, map(self.text, term.parts))
        if isinstance(term, Variable):
            return self.of.setdefault(term, f"v{len(self.of)}{self._suffix}")
        if isinstance(term, bool):
            return str(term).lower()
        digits = str(abs(term.numerator))
        if term.denominator != 1:
            digits = f"(/ {digits}.0 {term.denominator}.0)"
        return f"(- {digits})" if term < 0 else digits

    def limits(self, variable: Variable) -> list[str]:
        """What its type says of it."""
        name, text = self.text(variable), self.text
        if variable.members and (variable.sort != "Bool" or not variable.members[1:]):
            return [apply("or", (f"(= {name} {text(x)})" for x in variable.members))]
        low = [] if variable.low is None else [f"(<= {variable.low} {name})"]
        return low if variable.high is None else [*low, f"(<= {name} {variable.high})"]

    def declared(self, variables: Iterable[Variable]) -> str:
        return "".join(
            f"(declare-const {self.text(x)} {x.sort})"
            + "".join(f"(assert {limit})" for limit in self.limits(x))
            for x in variables
        )


def apply(op: str, parts: Iterable[str]) -> str:
    text = " ".join(parts)
    return f"({op} {text})" if text else {"and": "true", "or": "false"}.get(op, op)


class Answer:
    def __init__(
        self,
        script: str,
        budget: Budget,
        horn: bool = False,
        assuming: Sequence[str] = (),
    ) -> None:
        """`assuming` are flags of the script to take as true. Raises `OutOfWork`."""
        budget.spend(_UNITS_TO_ASK + len(script))
        import z3

        self._z3, self._context = z3, z3.Context()
        # The plain solver, since the default one gives some of its methods a time limit.
        make: Callable[..., Any] = z3.SimpleSolver
        solver = (
            z3.SolverFor("HORN", ctx=self._context) if horn else make(self._context)
        )
        solver.set(rlimit=budget.units, ctrl_c=False)
        solver.from_string(script)
        result = solver.check([z3.Bool(name, self._context) for name in assuming])
        budget.charge(solver.statistics().get_key_value("rlimit count"))
        if result == z3.unknown:
            raise OutOfWork
        self.can_hold: bool = result == z3.sat
        self._solver = solver
        self._model = solver.model() if self.can_hold and not horn else None

    def in_conflict(self) -> set[str]:
        """Some of `assuming` that cannot all be true."""
        return {flag.decl().name() for flag in self._solver.unsat_core()}

    def value(self, name: str, sort: str = "Bool") -> Constant:
        assert self._model is not None
        constant = getattr(self._z3, sort)(name, self._context)
        value = self._model.eval(constant, model_completion=True)
        if sort == "Bool":
            return bool(self._z3.is_true(value))
        if sort == "Int":
            return int(value.as_long())
        near = value.approx() if self._z3.is_algebraic_value(value) else value
        return Fraction(near.as_fraction())
