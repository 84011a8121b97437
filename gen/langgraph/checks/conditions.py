"""Whether a condition can hold, given that `x == "a"` and `x == "b"` cannot both."""

from collections.abc import Callable, Iterator
from typing import Any

from gen.langgraph.python.choices import choose, truth
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Choice,
    Condition,
    Const,
    Key,
    Operation,
    Setting,
    Value,
    walk,
)

Domain = Callable[[Value], list[object] | None]  # all that a term can be, if known
_Path = dict[Value, list[tuple[Value, bool]]]  # how each term's tests have gone
_Test = Callable[[Any], bool]

_MAX_STEPS = 2_000
_OTHER = object()  # equal to no constant


def possible(when: Condition, domain: Domain = lambda _: None) -> bool:
    return any(True for _ in _paths(when, domain))


def is_sure(when: Condition, domain: Domain) -> bool:
    """Whether it can hold by just one test of something whose values are not known.

    If it takes several, they may between them cover every case that arises.
    """
    return any(
        path is not None and sum(len(path[x]) for x in path if domain(x) is None) <= 1
        for path in _paths(when, domain)
    )


def _paths(when: Condition, domain: Domain) -> Iterator[_Path | None]:
    """Those that some sample values take. None stands for the rest, if they are too many."""
    pending: list[tuple[Value, _Path]] = [(when, {})]
    for _ in range(_MAX_STEPS):
        if not pending:
            return
        here, path = pending.pop()
        if here is TRUE:
            yield path
        elif isinstance(here, Choice):
            subject = _parts(here.test)[0]
            for side, holds in ((here.yes, True), (here.no, False)):
                facts = [*path.get(subject, ()), (here.test, holds)]
                if side is not FALSE and _can_hold(facts, domain(subject)):
                    pending.append((side, path | {subject: facts}))
    yield None


def _parts(test: Value) -> tuple[Value, object, _Test]:
    """What is tested, against which constant, and how."""
    match test:
        case Operation("==", (term, Const(value)) | (Const(value), term)):
            return term, value, lambda x: bool(x == value)
        case Operation("<", (term, Const(int() | float() as most))):
            return term, most, lambda x: isinstance(x, (int, float)) and x < most
        case Operation("<", (Const(int() | float() as least), term)):
            return term, least, lambda x: isinstance(x, (int, float)) and x > least
    return test, True, bool


def _can_hold(facts: list[tuple[Value, bool]], samples: list[object] | None) -> bool:
    parts = [(*_parts(test), holds) for test, holds in facts]
    if samples is None:
        samples = _samples(parts[0][0], [part[1] for part in parts])
    return any(all(test(x) == holds for _, _, test, holds in parts) for x in samples)


def _samples(subject: Value, constants: list[object]) -> list[object]:
    numbers = [x for x in constants if isinstance(x, (int, float))]
    if all(type(x) is bool for x in constants):
        return [True, False, None]
    step = 1 if all(isinstance(x, int) for x in numbers) else 1e-6
    near = [x + change for x in (0, *numbers) for change in (-step, 0, step)]
    if isinstance(subject, Operation) and subject.operator == "len":
        return [x for x in near if x >= 0]
    if len(numbers) == len(constants):
        return [*near]
    return [_OTHER, *constants[::-1], "", *near]


def terms(value: Value) -> Iterator[Value]:
    """The value, and all that it is worked out from."""
    return walk(value, _operands)


def _operands(term: Value) -> tuple[Value, ...]:
    match term:
        case Choice(test, yes, no):
            return test, yes, no
        case Operation(_, operands):
            return operands
        case Call(function, arguments):
            return function, *arguments.values
    return ()


def rewritten(
    when: Condition, change: Callable[[Value, Condition, Condition], Condition]
) -> Condition:
    """The condition with each test replaced. `change` is also given its two sides."""
    done: dict[Value, Condition] = {TRUE: TRUE, FALSE: FALSE}
    pending = [when]
    while pending:
        if not isinstance(here := pending[-1], Choice) or here in done:
            pending.pop()
        elif sides := [x for x in (here.yes, here.no) if x not in done]:
            pending += sides
        else:
            done[here] = change(here.test, done[here.yes], done[here.no])
    return done[when]


class CommonTerms:
    """Restates the conditions of bodies that see one state, so that they compare."""

    def __init__(self) -> None:
        self._made: dict[object, Value] = {}
        self._restated: dict[Value, Value] = {}

    def condition(self, when: Condition) -> Condition:
        return rewritten(when, lambda x, yes, no: choose(truth(self._term(x)), yes, no))

    def _term(self, term: Value) -> Value:
        if term not in self._restated:
            key: object = term
            made = term
            match term:
                case Const(value):
                    key = type(value), value
                case Key(name):
                    key = name
                case Setting(name, value):
                    key = name, value
                case Operation(operator, operands, place):
                    operands = tuple(map(self._term, operands))
                    key = (operator, operands)
                    made = Operation(operator, operands, place)
            self._restated[term] = self._made.setdefault(key, made)
        return self._restated[term]
