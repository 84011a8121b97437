"""The checker gives each expression the value that Python does."""

import json
from collections import Counter
from decimal import Decimal
from random import Random

import pytest

from tests.checker.findings import checked
from tests.checker.values import Domain, Record, Refused, evaluate, holds
from tests.rules.expressions import KINDS, TYPES, Expressions, Kind
from tests.sizes import cases

WHOLE = Kind(
    "int", Domain((-7, -3, -1, 0, 1, 2, 5, 10**20 + 1)), [], ["@", "@ ? #"], ["@"] * 3
)


def written(value):
    return str(value) if isinstance(value, Decimal) else repr(value)


def pinned(name, value):
    """A condition that only this value passes. For a number, only a solver can tell."""
    match value:
        case Record():
            return " and ".join(f"{name}.{k} == {x}" for k, x in value.items())
        case list():
            return f"len({name}) == {len(value)}"
        case None:
            return f"{name} is None"
        case bool() | str() | 0:
            return f"{name} == {written(value)}"
    return f"{name} and {2 * value} <= {name} + {name} <= {2 * value}"


def conditions(expressions, values):
    for _ in range(4):
        condition = expressions.condition(2)
        yield from (condition, f"not ({condition})")
        number = expressions.number(3, raises=True)
        try:
            result = evaluate(number, values)
        except Refused:
            result = 0
        yield from (f"{number} + 0 == {result}", f"{number} + 0 != {result}")


@pytest.mark.parametrize("assigned", [True, False], ids=["assigned", "tested"])
def test_a_rule_about_known_values_is_proved_if_python_finds_it_true(assigned):
    seen = Counter()
    for seed in range(cases(30)):
        random = Random(seed)
        kinds = {k: KINDS[k] for k in random.sample([*KINDS], 3)}
        kinds |= {"x": WHOLE, "y": WHOLE}
        values = {k: random.choice(kind.domain.values) for k, kind in kinds.items()}
        if assigned:
            row = {"set": {k: written(x) for k, x in values.items()}}
        else:
            row = {"when": " and ".join(pinned(*pair) for pair in values.items())}
        texts = conditions(Expressions(random, kinds), values)
        rules = {f"r{i}": {"always": x, "at": "there"} for i, x in enumerate(texts)}
        spec = {
            "kind": "machine",
            "types": TYPES,
            "state": {name: kind.type for name, kind in kinds.items()},
            "start": "here",
            "allow": {"no-failure-path": "not under test"},
            "rules": rules,
            "nodes": {
                "here": {"on": {"go": row | {"to": "there"}}},
                "there": {"terminal": "success"},
            },
        }
        found = {f.user_rule: f.rule for f in checked(spec)[0].findings}
        for name, rule in rules.items():
            is_true = holds(rule["always"], values)
            expected = None if is_true else "broken-rule"
            assert found.get(name) == expected, (seed, rule, values, json.dumps(row))
            seen[is_true, holds(rule["always"], values, if_it_raises=True)] += 1
    assert len(seen) == 3 and min(seen.values()) >= 10, seen
