"""Products and quotients of two unknowns, in a form that the Horn solver can work with."""

from collections.abc import Iterator, Sequence

from gen.analysis.values import terms
from gen.analysis.values.explicit import Transition
from gen.analysis.values.smtlib import Names
from gen.analysis.values.terms import Formula, Term, Variable, is_constant


def has_products(transitions: Sequence[Transition]) -> bool:
    return any(True for x in transitions for _ in _products_in(x))


def with_products_named(
    transitions: Sequence[Transition], exact: bool
) -> list[Transition]:
    """Each becomes a variable, of which only the sign is known unless they are `exact`.

    One that is made of the state alone joins the state. So `price * count > 500` still
    holds at the next node, even if nothing else is known of it.
    """
    names = Names()
    found = {names.text(term): term for x in transitions for term in _products_in(x)}
    held = {
        text: (term, Variable(_sort(term)))
        for text, term in found.items()
        if not any(variable.is_input for variable in term.variables)
    }
    return [_Namer(names, held, exact).rewritten(x) for x in transitions]


class _Namer:
    def __init__(
        self, names: Names, held: dict[str, tuple[Formula, Variable]], exact: bool
    ) -> None:
        self.names, self.held, self.exact = names, held, exact
        self.named: dict[str, Variable] = {}
        self.meanings: list[Term] = []

    def rewritten(self, transition: Transition) -> Transition:
        values = dict(transition.values)
        for term, variable in self.held.values():
            if any(x in transition.values for x in term.variables):
                values[variable] = terms.substituted(term, transition.values)
        guard = [self._linear(term) for term in transition.guard]
        values = {variable: self._linear(term) for variable, term in values.items()}
        return transition._replace(guard=(*guard, *self.meanings), values=values)

    def _linear(self, term: Term) -> Term:
        if not isinstance(term, Formula):
            return term
        parts = [self._linear(part) for part in term.parts]
        if not _is_product(term):
            return Formula(term.op, *parts)
        if (text := self.names.text(term)) not in self.named:
            fresh = Variable(_sort(term), is_input=True)
            self.named[text] = result = (
                self.held[text][1] if text in self.held else fresh
            )
            self.meanings.append(_sign(result, *parts))
            self.meanings += [_meaning(result, term.op, *parts)] if self.exact else []
        return self.named[text]


def _sign(result: Variable, left: Term, right: Term) -> Term:
    """Of a number that is not negative and one that is positive, none of them is negative."""
    return terms.any_of(
        terms.less(left, 0), terms.at_most(right, 0), terms.at_most(0, result)
    )


def _meaning(result: Variable, op: str, left: Term, right: Term) -> Term:
    if op == "*":
        return terms.equal(result, terms.times(left, right))
    other = Variable("Int", is_input=True)
    whole, rest = (result, other) if op == "div" else (other, result)
    size = terms.choice(terms.less(right, 0), terms.minus(0, right), right)
    adds_up = terms.equal(left, terms.total(terms.times(whole, right), rest))
    divides = terms.all_of(adds_up, terms.at_most(0, rest), terms.less(rest, size))
    return terms.any_of(terms.equal(right, 0), divides)


def _is_product(term: Formula) -> bool:
    if term.op in ("div", "mod"):
        return not (is_constant(term.parts[1]) and term.parts[1])
    return term.op == "*" and not any(map(is_constant, term.parts))


def _products_in(transition: Transition) -> Iterator[Formula]:
    todo = [*transition.guard, *transition.values.values()]
    while todo:
        if isinstance(term := todo.pop(), Formula):
            todo += term.parts
            if _is_product(term):
                yield term


def _sort(term: Formula) -> terms.Sort:
    is_real = any(x.sort == "Real" for x in term.variables)
    is_real |= any(x.denominator != 1 for x in terms.constants_in(term))
    return "Real" if is_real and term.op == "*" else "Int"
