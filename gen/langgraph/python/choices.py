"""Values that depend on the path taken, as ordered decision diagrams.

Along every branch the tests come oldest first, and each comes once. So a condition has
one form only: it is `FALSE` just when no path meets it, and equal ones are one object.
"""

from collections.abc import Callable, Iterable, Iterator

from gen.langgraph.python.effort import TooMuchWork, meter
from gen.langgraph.python.values import (
    ABSENT,
    FALSE,
    TRUE,
    Choice,
    Condition,
    Const,
    Items,
    Mapping,
    Opaque,
    Operation,
    Value,
)

_MAX_NODES = 5_000


def _choice(test: Opaque, yes: Value, no: Value) -> Value:
    if yes is no:
        return yes
    if (made := test.choices.get((yes, no))) is None:
        made = test.choices[yes, no] = Choice(test, yes, no)
    return made


def _sides(value: Value, test: Value) -> tuple[Value, Value]:
    if isinstance(value, Choice) and value.test is test:
        return value.yes, value.no
    return value, value


def choose(when: Condition, yes: Value, no: Value) -> Value:
    """`yes if when else no`."""
    return _choose(when, yes, no, {})


def _choose(
    when: Condition, yes: Value, no: Value, done: dict[tuple[Value, ...], Value]
) -> Value:
    # Most of the reader's time goes here, so it calls as little as it can.
    if type(when) is not Choice:
        return no if when is FALSE else yes
    if yes is no:
        return yes
    if yes is TRUE and no is FALSE:
        return when
    if (made := done.get((when, yes, no))) is None:
        meter.spend()
        if len(done) > _MAX_NODES:
            raise TooMuchWork
        test = when.test
        if type(yes) is Choice and yes.test.born < test.born:
            test = yes.test
        if type(no) is Choice and no.test.born < test.born:
            test = no.test
        (a, x), (b, y), (c, z) = _sides(when, test), _sides(yes, test), _sides(no, test)
        made = _choice(test, _choose(a, b, c, done), _choose(x, y, z, done))
        done[when, yes, no] = made
    return made


def both(one: Condition, other: Condition) -> Condition:
    return choose(one, other, FALSE)


def either(one: Condition, other: Condition) -> Condition:
    return choose(one, TRUE, other)


def negated(when: Condition) -> Condition:
    return choose(when, FALSE, TRUE)


def implies(one: Condition, other: Condition) -> bool:
    return choose(one, other, TRUE) is TRUE


def given(value: Value, when: Condition) -> Value:
    """The value, less the cases that `when` rules out."""
    return _given(value, when, {}) if isinstance(value, Choice) else value


def _given(
    value: Value, when: Condition, done: dict[tuple[Value, Value], Value]
) -> Value:
    if not (isinstance(value, Choice) and isinstance(when, Choice)):
        return value
    if (key := (value, when)) not in done:
        meter.spend()
        if len(done) > _MAX_NODES:
            raise TooMuchWork
        test = value.test if value.test.born < when.test.born else when.test
        (yes, no), (if_yes, if_no) = _sides(value, test), _sides(when, test)
        if if_yes is FALSE:
            done[key] = _given(no, if_no, done)
        elif if_no is FALSE:
            done[key] = _given(yes, if_yes, done)
        elif yes is no:
            done[key] = _given(value, either(if_yes, if_no), done)
        else:
            sides = _given(yes, if_yes, done), _given(no, if_no, done)
            done[key] = _choice(test, *sides)
    return done[key]


def _parts(value: Value) -> Iterator[Value]:
    seen, pending = set(), [value]
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            yield part
            if isinstance(part, Choice):
                pending += [part.no, part.yes]


def size(value: Value) -> int:
    return sum(1 for _ in _parts(value)) if isinstance(value, Choice) else 1


def leaves(value: Value) -> list[Value]:
    """What it can be."""
    if not isinstance(value, Choice):
        return [value]
    return [part for part in _parts(value) if not isinstance(part, Choice)]


def tests(value: Value) -> list[Value]:
    """What it depends on."""
    choices = (part for part in _parts(value) if isinstance(part, Choice))
    return list(dict.fromkeys(choice.test for choice in choices))


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    """The value with each of its leaves changed."""
    if not isinstance(value, Choice):
        return change(value)
    done: dict[Value, Value] = {}

    def visit(part: Value) -> Value:
        if part not in done:
            meter.spend()
            done[part] = (
                choose(truth(part.test), visit(part.yes), visit(part.no))
                if isinstance(part, Choice)
                else change(part)
            )
        return done[part]

    return visit(value)


def where(value: Value, wanted: Callable[[Value], bool]) -> Condition:
    return mapped(value, lambda leaf: TRUE if wanted(leaf) else FALSE)


def cases(value: Value, when: Condition = TRUE) -> list[tuple[Value, Condition]]:
    """What it can be under `when`, each with the whole condition for it."""
    if not isinstance(value, Choice):
        return [] if when is FALSE else [(value, when)]
    found = ((leaf, both(when, then)) for leaf, then in _split(value, {}).items())
    return [(leaf, then) for leaf, then in found if then is not FALSE]


def _split(
    value: Value, done: dict[Value, dict[Value, Condition]]
) -> dict[Value, Condition]:
    if not isinstance(value, Choice):
        return {value: TRUE}
    if value not in done:
        yes, no = _split(value.yes, done), _split(value.no, done)
        meter.spend((len(yes) + len(no)) // 4)
        done[value] = {
            leaf: _choice(value.test, yes.get(leaf, FALSE), no.get(leaf, FALSE))
            for leaf in yes | no
        }
    return done[value]


def present(value: Value) -> Condition:
    return where(value, lambda leaf: leaf is not ABSENT)


def truth(value: Value) -> Condition:
    """When Python would take it as true."""
    match value:
        case Const():
            return TRUE if value.value else FALSE
        case Opaque():
            return _choice(value, TRUE, FALSE)
        case Choice():
            return mapped(value, truth)
        case Items():
            return any_of(entry.when for entry in value.entries)
        case Mapping():
            rest = [both(entry.when, truth(entry.value)) for entry in value.rest]
            return any_of([*map(present, value.entries.values()), *rest])
    return FALSE if value is ABSENT else TRUE


def any_of(conditions: Iterable[Condition]) -> Condition:
    found = FALSE
    for condition in conditions:
        if (found := either(found, condition)) is TRUE:
            break
    return found


def equalities(value: Value, when: Value) -> list[tuple[Const, Value]]:
    """Each constant that the condition compares the value with, and that test."""
    found = []
    for test in tests(when):
        match test:
            case Operation("==", (one, Const() as other) | (Const() as other, one)):
                found += [(other, truth(test))] if one is value else []
    return found
