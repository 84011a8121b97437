"""What the checker lets a caller pass to a graph, the runtime accepts."""

import itertools
import json
import random
from types import SimpleNamespace

import pytest

from tests.support import check, install, only_finding

TYPES = """\
types:
  R: {n: {type: int, default: 1}}
  Money: {sum: {type: Decimal, default: 1}}
  Box: {x: R, y: {type: "list[R]", default: []}}
"""
PARENT = TYPES + """\
state:
  n: {type: int, default: 1}
  s: {type: str, default: a}
  d: {type: Decimal, default: 1}
  day: {type: date, default: 2026-01-01}
  r: {type: R, default: {}}
  money: {type: Money, default: {}}
  box: {type: Box, default: {x: {}, y: [{}]}}
  rs: {type: "dict[int, R]", default: {1: {}}}
  maybe: {type: R | None, default: {}}
start: a
on_error: failed
nodes:
  a: {call: {graph: child, input: {m: VALUE}}, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
CHILD = f"""\
name: child
{TYPES}state: {{m: TARGET}}
start: done
allow: {{no-failure-path: test}}
nodes: {{done: {{terminal: success, body: false}}}}
"""
# Each expression, with the types that its value is one of.
LEAVES = {
    "n": ("int", "float", "Decimal", "Any"),
    "n / 2": ("float", "Any"),
    "n > 0": ("bool", "Any"),
    "s": ("str", "Any"),
    "d * 0.5": ("Decimal",),
    "day": ("date",),
    "r": ("R", "Any"),
    "maybe": ("R", "Any"),
    "money": ("Money",),
    "box": ("Box", "Any"),
    "box.y[:1]": ("list[R]", "Any"),
    "rs": ("dict[int, R]",),
    "{'x': r, 'y': [r, {'n': 2}]}": ("Box", "Any"),
}


def specs(value, target):
    parent = PARENT.replace("VALUE", json.dumps(value))
    return parent, CHILD.replace("TARGET", json.dumps(target))


def wrap(rng, value, target):
    for _ in range(rng.randrange(3)):
        value, target = rng.choice(
            [
                (f"[{value}]", f"list[{target}]"),
                (f"[{value}, None]", f"list[{target} | None]"),
                (f"{{'k': {value}}}", f"dict[str, {target}]"),
                (f"{{1: {value}}}", f"dict[int, {target}]"),
            ]
        )
    return value, target


def error_of(verdicts):
    m = install(verdicts)
    return m.advance(m.start(), SimpleNamespace(a=None)).error


def test_a_value_of_the_right_type_passes_both():
    rng = random.Random(1)
    for leaf, targets in LEAVES.items():
        for target in targets:
            pair = wrap(rng, leaf, target)
            verdicts, findings = check(*specs(*pair))
            assert not findings and not error_of(verdicts), pair


def test_a_value_of_any_other_type_is_a_finding_unless_it_runs():
    rng = random.Random(2)
    targets = sorted({target for each in LEAVES.values() for target in each})
    for leaf, target in itertools.product(LEAVES, targets):
        if target not in LEAVES[leaf]:
            pair = wrap(rng, leaf, target)
            verdicts, findings = check(*specs(*pair))
            assert {finding.rule for finding in findings} <= {"bad-type"}
            assert findings or not error_of(verdicts), pair


@pytest.mark.parametrize(
    ("value", "target", "words"),
    [
        ("{'x': r, 'z': 1}", "Box", "add `z` to Box"),
        ("{'y': []}", "Box", "add `x` to `m`"),
        ("{'x': {'n': s}}", "Box", "`m.x.n` is int"),
        ("[{1: n}]", "Any", "dict[int, int] from `graph` does not fit Any"),
        ("[n, s]", "list[int]", "`m[1]` is int"),
    ],
)
def test_a_wrong_part_of_a_written_value_is_a_warning(value, target, words):
    finding = only_finding(*specs(value, target))
    assert finding.severity == "warning" and words in finding.message + finding.help
