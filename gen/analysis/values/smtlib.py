"""Writing formulas in SMT-LIB, the text that Z3 reads."""

from collections.abc import Iterable

from gen.analysis.values.terms import Formula, Term, Variable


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
