"""The checker gives an expression Python's meaning, or else lets it go either way."""

import json

import pytest

from tests.support import build, check

TYPES = {
    "Tool": ["look", "pay", ""],
    "Line": {"cents": "int", "note": {"type": "str | None", "default": None}},
    "Model": "collections:Counter",
    "Order": {"line": "Line"},
}
STATE = {
    **dict.fromkeys(("a", "b"), "int"),
    **dict.fromkeys(("x", "y"), "float"),
    **dict.fromkeys(("d", "e"), "Decimal"),
    **dict.fromkeys(("s", "u"), "str"),
    **dict.fromkeys(("day", "due"), "date"),
    **dict.fromkeys(("span", "gap"), "timedelta"),
    "ok": "bool",
    "vote": "bool | None",
    "yes": "Literal[True]",
    "maybe": "int | None",
    "tool": "Tool",
    "small": "Literal[-2, 0, 3]",
    "items": "list[int]",
    "more": "list[int]",
    "prices": "dict[str, int]",
    "line": "Line",
    "spare": "Line | None",
    "order": "Order",
    "model": "Model",
    "data": "Any",
}


def findings_of(known, rule, sets=None, writes=()):
    """Of a run that passes `known`, makes the assignments and the writes, then meets `rule`."""
    first = {"when": known, "to": "work", **({"set": sets} if sets else {})}
    nodes = {
        "test": {"body": False, "next": [first, {"to": "other"}]},
        "work": {"writes": list(writes), "next": "there"},
        **{x: {"terminal": "success", "body": False} for x in ("there", "other")},
        "failed": {"terminal": "failure", "body": False},
    }
    spec = {"types": TYPES, "state": STATE, "start": "test", "on_error": "failed"}
    spec |= {"rules": {"mine": rule}, "nodes": nodes}
    findings = check(json.dumps(spec), file="graph.json")[1]
    assert {f.rule for f in findings} <= {"broken-rule"}, [f.message for f in findings]
    return findings


def example(known, claim, **options):
    findings = findings_of(known, {"always": claim, "at": "there"}, **options)
    return findings[0].example if findings else None


@pytest.mark.parametrize(
    "known, claim",
    [
        ("a == -7", "a // 2 == -4 and a % 2 == 1"),
        ("a == 7", "a // -2 == -4 and a % -2 == -1"),
        ("a == -7 and b == -2", "a // b == 3 and a % b == -1"),
        ("b < 0", "b < a % b <= 0"),
        ("a // small > 0", "small != 0"),
        ("a ** 2 < 4", "-2 < a < 2"),
        ("-a > +b", "a + b < 0"),
        ("ok + ok == 2", "ok is True"),
        ("0 < a < b < 3", "a == 1"),
        ("not (a > 0 or b > 0)", "a + b <= 0"),
        ("a in [1, 2] and a not in (2, 3)", "a == 1"),
        ("maybe", "maybe is not None and maybe != 0"),
        ("maybe == a", "maybe != None"),
        ("(maybe or 5) == 0 or ok", "ok"),
        ("(a and b) == 3", "b == 3 and a != 0"),
        ("tool != 'look' and tool", "tool == 'pay' and len(tool) == 3"),
        ("s == tool and len(s) > 3", "s == 'look'"),
        ("s == u and u == 'no'", "len(s) == 2 and s != 'on'"),
        ("not s and len(u) == 0", "s == u == ''"),
        ("len(s + u) == 0", "not u"),
        ("x > 0.8", "x > 0.5 and -x < 0 and x"),
        ("x > a >= 1", "x > 1"),
        ("d * 0.5 > e / 4", "2 * d > e"),
        ("d >= 100.01", "d - 0.01 >= 100"),
        ("day < due", "day != due"),
        ("span + gap * 2 > span", "gap and -gap < gap"),
        ("items", "len(items) > 0 and items != []"),
        ("len(items) == 3", "len(items[1:] + more) >= 2 and len(items[:-1]) == 2"),
        ("len(items) == 1", "not items[5:] and len(items[-5:]) == 1"),
        ("items[-2] > 5", "len(items) >= 2 and items[-2] > 4"),
        ("a in items", "items and a in items"),
        ("prices['tea'] > 2", "'tea' in prices and prices['tea'] > 1"),
        ("line.cents > 5 and line.note", "line.cents > 0 and line.note is not None"),
        ("spare and spare.cents > 5", "spare is not None and spare.cents > 0"),
        ("x * y > 1", "x * y > 1"),
        ("data['k'] == 1", "data['k'] == 1"),
        ("a == 3", "a ** 2 == 9 and a ** 1 == 3"),
        ("a >= 0.5", "a >= 1"),
        ("a + b == 7 and a - b == yes + 0", "a == 4"),
        ("a == maybe", "maybe is not None"),
        ("None == maybe", "maybe is None"),
        ("spare == None", "spare is None"),
        ("vote is False", "vote is not None and not vote"),
        ("ok", "(0 or a) == a and (1 or a) == 1"),
        ("(tool or s) == 'pay'", "len(tool or s) == 3"),
        ("x == 1", "+x == 1"),
        ("x == 1e23", "x != 100000000000000000000000"),  # the nearest float is less
        ("len(items) == 2", "len(items + [a]) + 1 == 4 and len(items[:5]) == 2"),
        ("not prices", "prices == {}"),
        ("order.line.cents > 5", "order.line.cents > 0"),
    ],
)
def test_what_follows_in_python_is_proved(known, claim):
    assert example(known, claim) is None


@pytest.mark.parametrize(
    "known, claim",
    [
        ("a == -7", "a // 2 == -3"),
        ("b != 0", "a % b >= 0"),
        ("a > 0", "a // b != 0 or True"),  # a rule that raises does not hold
        ("a * b == 6 and a > b > 1", "a == 6"),
        ("not maybe", "maybe is None"),
        ("not tool", "tool == 'pay'"),
        ("s != 'a' and s != u and len(s) == len(u) == 1", "s == 'b' and u == 'b'"),
        ("0.5 < x < 0.6", "x == 0.55"),
        ("d * 3 > 1 and d < 0.34", "d > 1"),
        ("day < due", "day > due"),
        ("len(items) > 2", "len(items[1:]) > 2"),
        ("len(prices) == 2", "not prices"),
        ("spare and not spare.note", "spare and spare.note is None"),
        ("ok", "spare is not None"),
        ("a + b == 7 and a - b == small", "small != 3"),
    ],
)
def test_what_does_not_follow_is_shown_false_by_real_values(known, claim):
    start, *steps = example(known, claim)
    assert not any(step.assumed for step in steps)
    given = start.fillers | start.values
    state = {k: STATE[k] for k in given}
    rows = [{"when": f"({known}) and ({claim})", "to": "held"}]
    nodes = {
        "test": {
            "body": False,
            "next": [{"when": known, "to": "claim"}, {"to": "held"}],
        },
        "claim": {"body": False, "on_error": "broke", "next": [*rows, {"to": "broke"}]},
        "held": {"terminal": "failure", "body": False},
        "broke": {"terminal": "success", "body": False},
    }
    state = {k: {"type": x, "default": given[k]} for k, x in state.items()}
    spec = {"types": TYPES, "state": state, "start": "test", "on_error": "held"}
    module = build(json.dumps(spec | {"nodes": nodes}))
    assert module.start(module.State()).current == "broke"


@pytest.mark.parametrize(
    "known, claim",
    [
        ("x + 1 > y", "x + 2 > y"),
        ("not x - y > 0", "x - y <= 0"),  # the difference of two infinities is NaN
        ("x == 0.1 and d == 0.1", "x == d"),
        ("d == 1", "d / 3 * 3 == 1"),
        ("d == -7", "d // 2 == -4"),  # a Decimal rounds towards zero
        ("s < u", "s != u"),
        ("model.total > 5", "model.total > 5"),  # a body may edit it in place
        ("model", "model"),
        ("ok", "model is not None"),
        ("len(items) == len(more) == 1", "items == more"),
        ("len(items) == 4", "len(items[::2]) == 4"),
        ("(x or x * y) > 1", "x > 1"),
        ("d > 0", "d + e // 2 < 0"),
    ],
)
def test_what_is_not_modelled_may_go_either_way_and_the_example_says_so(known, claim):
    assert any(step.assumed for step in example(known, claim))


@pytest.mark.parametrize(
    "known, field",
    [
        ("a > 0", "a"),
        ("a in items", "items"),
        ("x * y > 1", "y"),
        ("line.cents", "line"),
    ],
)
def test_a_write_undoes_what_was_known_of_its_field_alone(known, field):
    assert example(known, known, writes=[field]) is not None
    assert example(known, known, writes=["b"]) is None


@pytest.mark.parametrize(
    "known, sets, claim",
    [
        ("a > b", {"a": "b", "b": "a"}, "b > a"),
        ("a > 0", {"maybe": "a", "d": "a"}, "maybe and d > 0"),
        ("ok", {"maybe": "None", "x": "2"}, "maybe is None and x == 2"),
        ("ok", {"a": "maybe"}, "maybe == a"),  # the run goes on only if it fits
        ("ok", {"tool": "s"}, "s in ['look', 'pay', ''] and tool == s"),
        (
            "a > 0",
            {"line": "{'cents': a}", "spare": "line"},
            "line.cents > 0 and spare",
        ),
        ("spare", {"line": "spare"}, "spare and line.note == spare.note"),
        ("ok", {"items": "items + [a]", "prices": "{}"}, "items and not prices"),
        ("a > 0", {"ok": "a > b"}, "ok or b > 0"),
        ("order.line.cents > 5", {"line": "order.line"}, "line.cents > 0"),
        ("ok", {"tool": "data"}, "tool in ['look', 'pay', '']"),
    ],
)
def test_an_assignment_is_followed(known, sets, claim):
    assert example(known, claim, sets=sets) is None
    assert example(known, f"not ({claim})", sets=sets) is not None


@pytest.mark.parametrize(
    "known, sets, can_raise",
    [
        ("a // b > 1", None, True),
        ("b and a // b > 1", None, False),
        ("b == 0 or a % b", None, False),
        ("0 < b < a // b", None, False),
        ("items[0] > 1", None, True),
        ("items and items[-1] > 1", None, False),
        ("len(items) > a >= 0 and items[a]", None, False),
        ("len(items) > a and items[a]", None, True),
        ("prices[s] > 1", None, True),
        ("s in prices and prices[s] > 1", None, False),
        ("x / y > 1", None, True),
        ("y != 0 and x / y > 1 and x * 2 > y", None, False),
        ("a / 2 > 1", None, True),  # an int may be too large for a float
        ("e and d / e > 1", None, False),
        ("data > 1", None, True),
        ("data == 1 and data", None, False),
        ("model", None, True),
        ("ok", {"a": "a // b"}, True),
        ("b > 0", {"a": "a // b"}, False),
        ("ok", {"a": "maybe"}, True),
        ("ok", {"tool": "s"}, True),
        ("s == 'pay'", {"tool": "s"}, False),
        ("ok", {"a": "data"}, True),
        ("data is not None", {"a": "data"}, True),
        ("data is None", {"maybe": "data"}, False),
        ("ok", {"a": "a or 1 // b"}, True),
        ("a", {"a": "a or 1 // b"}, False),
        ("not a // b", None, True),
        ("1 < a // b", None, True),
        ("a // b in items", None, True),
        ("line in data", None, True),
        ("data['k'] is None", None, True),
        ("len([model > 1]) == 1", None, True),
        ("x * 1000 > y", None, False),
    ],
)
def test_a_condition_or_a_set_that_raises_takes_the_error_edge(known, sets, can_raise):
    rule = {"never": "failed", "until": {"entered": "work"}}
    paths = [finding.path for finding in findings_of(known, rule, sets)]
    assert paths == [("test", "failed")] * can_raise


def test_a_condition_that_raises_takes_no_later_row():
    assert not findings_of("a // b > 1", {"always": "b != 0", "at": "other"})


@pytest.mark.parametrize(
    "sets, claim",
    [
        ({"line": "data"}, "line.note is not None"),
        ({"a": "items[0] + 1"}, "a > 0"),
        ({"items": "items" + "[1:]" * 8}, "items"),  # too large to be read
    ],
)
def test_what_is_not_modelled_is_still_assumed_once_it_is_assigned(sets, claim):
    assert example("ok", claim, sets=sets)[-1].assumed == (claim,)
