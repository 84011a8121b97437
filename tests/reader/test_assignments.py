"""The types of assignments, and that one said not to raise never does."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest

from gen.diagnostics.findings import Span
from gen.expressions.assignment import check_assignment
from gen.expressions.environment import Environment
from gen.expressions.inference import check_expression
from gen.expressions.syntax import ExpressionError
from gen.spec.reader import read_spec
from tests.sizes import cases, least
from tests.support import install, only_finding, passed, succeed, write
from tests.tools import mypy

TYPES = {
    "Face": ["up", "down"],
    "Size": [1, 2],
    "Point": {"x": "Decimal", "label": {"type": "str", "default": ""}},
    "Ratio": "fractions:Fraction",
}
NAIVE = datetime.fromisoformat("2026-01-01")
AWARE = NAIVE.replace(tzinfo=UTC)
# For each field: its type, and values that are likely to trouble an expression.
FIELDS = {
    "n": ("int", [0, -3, 300]),
    "real": ("float", [0.0, -2.5]),
    "money": ("Decimal", [Decimal(0), Decimal("-1.50"), Decimal("1e40")]),
    "text": ("str", ["", "up", "other"]),
    "flag": ("bool", [True, False]),
    "face": ("Face", ["up", "down"]),
    "size": ("Size", [1, 2]),
    "maybe": ("int | None", [None, 0, 5]),
    "items": ("list[int]", [[], [0, 1]]),
    "scores": ("dict[str, int]", [{}, {"up": 1}]),
    "blob": ("Any", [None, "x", 0, [1], {"a": 1}]),
    "raw": ("bytes", [b"", b"a"]),
    "when": ("datetime", [NAIVE, AWARE]),
    "other": ("datetime", [NAIVE, AWARE]),
    "due": ("datetime", [AWARE]),
    "span": ("timedelta", [timedelta(0), timedelta(hours=1)]),
    "point": ("Point", [{"x": Decimal(0)}]),
    "ratio": ("Ratio", [Fraction(0), Fraction(1, 3)]),
}


def spec(on, **more):
    wait = {"on": on, "after": {"until": "due", "to": "end"}}
    graph = {"kind": "machine", "types": TYPES, "start": "wait"}
    graph["state"] = {name: type_ for name, (type_, _) in FIELDS.items()}
    return json.dumps(
        graph | {"nodes": {"wait": wait, "end": {"terminal": "success"}}} | more
    )


def can_raise(field, value):
    """None if it is refused."""
    text = spec({"e": {"set": {field: value}}})
    graph, findings = read_spec("g.json", text.encode())
    return None if findings else graph.nodes["wait"].rows[0].sets[0].can_raise


def start(module, choose=lambda values: values[0], **given):
    state = {name: choose(values) for name, (_, values) in FIELDS.items()} | given
    return module.start(module.State(**state), now=AWARE - timedelta(1))


def send(module, run, event, values=None):
    return module.step(run, event, values, now=AWARE - timedelta(1))


SAFE = [
    *("n: n + 1", "n: n // 2", "n: n % size", "n: maybe or 0", "n: len(items)"),
    *("n: flag and 1 or 2", "real: n / -2", "money: n / 3", "money: money * 0.5"),
    *("text: face", "text: text[:3]", "face: 'up'", "flag: blob == 1", "maybe: None"),
    *("maybe: n", "items: items + [n]", "items: (items + [1])[-5:]", "scores: {}"),
    *("blob: [1.5, None, {'a': text}]", "point: {'x': 0.1}", "ratio: ratio"),
    *("due: due + span", "when: due", "flag: text in scores", "flag: ratio is None"),
]
MAY_RAISE = [
    *("n: items[0]", "n: 1 // n", "n: n // 0", "n: maybe", "n: blob", "size: n"),
    *("real: real ** 0.5", "money: money ** 0", "money: money % 2", "face: text"),
    *("blob: real", "items: items[::n]", "flag: when < other", "span: when - other"),
    *("due: when", "flag: n in raw", "flag: blob in scores", "flag: not ratio"),
    *("flag: blob > 1", "flag: (n or 'a') > 1", "n: ratio.numerator"),
]
REFUSED = [
    *("n: text", "n: flag", "n: 1.5", "n: None", "n: maybe + 1", "money: real"),
    *(
        "real: money",
        "face: 'left'",
        "face: n",
        "items: [1, 'a']",
        "items: items + ['a']",
    ),
    *(
        "blob: money",
        "blob: point",
        "blob: {1: 2}",
        "point: {}",
        "point: {'x': 1, 'y': 2}",
    ),
    *("text: text or 0", "flag: items and n > 1"),
]


@pytest.mark.parametrize(
    ("case", "expected"),
    [(x, False) for x in SAFE]
    + [(x, True) for x in MAY_RAISE]
    + [(x, None) for x in REFUSED],
)
def test_what_can_raise(case, expected):
    assert can_raise(*case.split(": ", 1)) is expected


def test_joined_lists_and_narrowed_values_pass_mypy(tmp_path):
    on = {case: {"set": dict([case.split(": ", 1)])} for case in SAFE}
    on["e"] = [{"when": "maybe is None", "to": "end"}, {"set": {"n": "maybe + 1"}}]
    write(tmp_path, {"specs/g.json": spec(on)})
    succeed("gen", "build", cwd=tmp_path)
    assert mypy(tmp_path, "generated/g.py").returncode == 0


ATOMS = [*FIELDS, "0", "2", "0.5", "'up'", "None", "True", "[]", "{}", "point.x"]
OPERATORS = ("and", "or", "==", "<", "in", "+", "-", "*", "/", "//", "%")
FORMS = [f"({{}} {operator} {{}})" for operator in OPERATORS]
FORMS += ["(not {})", "(-{})", "len({})", "{}[{}]", "{}[{}:]", "{}[::{}]", "[{}, {}]"]
FORMS += ["{{{}: {}}}", "({} in {{{}}})", "({} ** 2)", "({} ** 0)", "({} ** 0.5)"]


def safe_assignments(rng, tries):
    """Random ones that are said not to raise. Each may become a part of later ones."""
    graph, _ = read_spec("g.json", spec({}).encode())
    environment, parts = Environment(graph.fields, graph.records), list(ATOMS)
    for _ in range(tries):
        pools = (rng.choice([ATOMS, ATOMS, parts]) for _ in "ab")
        text = rng.choice(FORMS).format(*map(rng.choice, pools))
        with suppress(ExpressionError):
            check_expression(text, Span(), environment)
            parts.append(text)
            for field in rng.sample(list(graph.fields.values()), len(FIELDS)):
                with suppress(ExpressionError):
                    found = check_assignment(
                        field, text, Span(), environment, {}, ["due"]
                    )
                    if found.hazard is None:
                        yield {"set": {field.name: text}}
                        break


def test_an_assignment_said_not_to_raise_never_does():
    rng = random.Random(12)
    rows = safe_assignments(rng, cases(1000, 3000))
    safe = {f"e{number}": row for number, row in enumerate(rows)}
    assert len(safe) > least(100, 300)
    module = install(passed(spec(safe), file="g.json"))
    for _ in range(12):
        run = start(module, rng.choice)
        for event, row in safe.items():
            after = send(module, run, event)
            assert after.version == run.version + 1, (row, run.state)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("0.1", "0.1"), ("12.50", "12.50"), ("-0.1 * 3", "-0.3"), ("n / 4", "0.25")]
    + [("money + 0.1", "0.1"), ("money or 0.1", "0.1")],
)
def test_a_number_assigned_to_a_decimal_is_exact(value, expected):
    module = install(passed(spec({"e": {"set": {"money": value}}}), file="g.json"))
    assert str(send(module, start(module, n=1), "e").state.money) == expected


def test_yaml_lists_and_empty_values_are_expressions():
    sets = {"items": ["n", 2], "scores": {}, "text": "", "maybe": None}
    module = install(passed(spec({"e": {"set": sets}}), file="g.json"))
    state = send(module, start(module, lambda values: values[-1]), "e").state
    assert [getattr(state, name) for name in sets] == [[300, 2], {}, "", None]


@pytest.mark.parametrize("value", ["maybe", "maybe + 0"])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_set_relies_on_its_own_when_and_on_earlier_rows(value, earlier):
    rows = [{"when": "maybe is not None", "set": {"n": value}}]
    if earlier:
        rows = [{"when": "maybe is None", "to": "end"}, {"set": {"n": value}}]
    verdicts = passed(spec({"e": rows}), file="g.json")
    assert not verdicts[0].graph.nodes["wait"].rows[-1].sets[0].can_raise
    module = install(verdicts)
    assert send(module, start(module, maybe=0, n=7), "e").state.n == 0


@pytest.mark.parametrize(("first", "second"), [([], ["maybe"]), (["maybe"], [])])
def test_an_earlier_row_shows_nothing_of_a_field_that_it_saw_otherwise(first, second):
    def text(first, second):
        rows = [
            {"when": "maybe is None", "to": "end", "writes": first},
            {"set": {"n": "maybe + 1"}, "writes": second},
        ]
        return spec({"e": rows}, events={"e": {"maybe": "int | None"}})

    assert "may be None" in only_finding(text(first, second), file="g.json").message
    passed(text(first, first), file="g.json")


def test_a_field_named_event_wins():
    text = """
        kind: machine
        types: {Visit: {by: str}}
        events: {e: {by: str, note: str}}
        state: {event: Visit, who: {type: str, default: ""}}
        start: a
        nodes: {a: {on: {e: {to: b, set: {who: event.by}}}}, b: {terminal: success}}
    """
    module = install(passed(text))
    run = module.start(module.State(event={"by": "field"}))
    assert module.step(run, "e", {"by": "value", "note": ""}).state.who == "field"
    assert "rename the field" in only_finding(text.replace(".by", ".note")).help
