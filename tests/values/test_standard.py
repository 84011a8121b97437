"""The built-in types that are standard classes, from the spec to the saved run."""

import json
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gen.runtime.classes.standard import standard
from tests.support import build, check, edit, only_finding, succeed, write
from tests.tools import assert_typed
from tests.values.classes import BERLIN, TWICE, Patch
from tests.values.support import opened, saved

SPEC = """\
kind: machine
allow: {unbounded-loop: test}
types:
  Order: tests.user_types:Shape
state:
  amount: {type: Decimal, default: 100.01}
  total: {type: Decimal, reducer: add}
  prices: {type: "list[Decimal]", default: [0.10, 2]}
  maybe: {type: Decimal | None, default: 0.1}
  at: {type: datetime, default: "2026-03-28T08:00:00[Europe/Berlin]"}
  day: {type: date, default: 2026-03-01}
  hour: {type: time, default: 08:30}
  wait: {type: timedelta, default: 1d}
  spent: {type: timedelta, reducer: add}
  key: {type: UUID, default: 00000000-0000-0000-0000-000000000007}
  raw: {type: bytes, default: aGk=}
  names: {type: "dict[int, str]", default: {2: b, -1: a}}
  count: {type: int, default: 3}
  ratio: {type: float, default: 0.1}
  order: {type: Order, default: {corners: [{x: 0.1}], price: "1.10"}}
start: open
nodes:
  open:
    on:
      set: {to: open, writes: [amount, total, at, day, spent, names, raw]}
      test: [{when: "count > 0", to: held}, {to: failed}]
  held: {terminal: success}
  failed: {terminal: failure}
"""
DECLARED = edit(
    SPEC,
    *("types:", "types:\n  Decimal: decimal:Decimal\n  Moment: datetime:datetime"),
    *("type: datetime", "type: Moment"),
)
BOTH = pytest.mark.parametrize("spec", [SPEC, DECLARED], ids=["built in", "declared"])


@BOTH
def test_defaults_are_read_as_they_are_written(spec):
    state = build(spec).start().state
    assert repr([state.amount, state.total, *state.prices]) == repr(
        [Decimal(text) for text in ("100.01", "0", "0.10", "2")]
    )
    assert repr(state.at) == repr(datetime(2026, 3, 28, 8, tzinfo=BERLIN))
    assert (state.day, state.hour) == (date(2026, 3, 1), time(8, 30))
    assert (state.wait, state.spent) == (timedelta(1), timedelta())
    assert (state.key, state.raw) == (UUID(int=7), b"hi")
    assert list(state.names.items()) == [(2, "b"), (-1, "a")]


@BOTH
def test_a_saved_run_keeps_zones_digits_and_keys(spec):
    m = build(spec)
    run = m.step(m.start(), "set", {"total": Decimal("0.10"), "spent": timedelta(1)})
    run = m.step(run, "set", {"total": 2, "spent": timedelta(seconds=1.5)})
    back = m.loads(m.dumps(run)).state
    assert repr(back) == repr(run.state)
    assert (back.at + back.wait).astimezone(BERLIN).hour == 8
    data = json.loads(m.dumps(run))["state"]
    assert (data["total"], data["spent"]) == ("2.10", "P1DT1.5S")
    assert data["at"] == "2026-03-28T08:00:00+01:00[Europe/Berlin]"


ZONES = st.sampled_from([None, UTC, BERLIN, timezone(timedelta(seconds=-61), "x")])


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    st.datetimes(timezones=ZONES)
    | st.times(timezones=ZONES)
    | st.dates()
    | st.timedeltas()
    | st.decimals(allow_nan=False)
    | st.uuids()
    | st.binary()
)
def test_any_value_comes_back_the_same(value):
    kind = standard(type(value))
    assert repr(opened(kind, saved(kind, value))) == repr(value)


def test_the_offset_alone_can_choose_the_repeated_hour():
    given = standard(datetime).parse("2026-10-25T02:30:00+01:00[Europe/Berlin]")
    assert repr(given) == repr(TWICE)


def test_another_librarys_fixed_offset_is_stored_as_a_timezone():
    parsed = Patch(when="2026-01-01T00:00:00+02:00").when
    assert repr(standard(datetime).check(parsed).tzinfo) == repr(
        timezone(timedelta(hours=2))
    )


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"amount": 0.1}, "expected Decimal, got float"),
        ({"amount": True}, "expected Decimal, got bool"),
        ({"amount": Decimal("sNaN")}, "expected Decimal"),
        ({"day": TWICE}, "expected date, got datetime"),
        ({"at": date.min}, "expected datetime, got date"),
        ({"raw": "hi"}, "expected bytes"),
        ({"names": {"1": "a"}}, "key '1': expected int"),
        ({"names": {True: "a"}}, "key True: expected int"),
        ({"spent": timedelta.max}, "reducer of `spent` raised OverflowError"),
        ({"total": Decimal("-inf")}, "reducer of `total` raised InvalidOperation"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_value_is_refused(values, words):
    m = build(SPEC)
    run = m.start(m.State(spent=timedelta(1), total=Decimal("inf")))
    assert words in m.step(run, "set", values).rejected.reason


@pytest.mark.parametrize(
    "damage",
    [{"amount": 0.1}, {"at": "2026-01-01T00:00[Mars/Base]"}, {"names": {"01": "a"}}],
)
def test_damaged_data_is_refused(damage):
    m = build(SPEC)
    document = json.loads(m.dumps(m.start()))
    with pytest.raises(m.IncompatibleRun, match=f"`{next(iter(damage))}`"):
        m.loads(json.dumps(document | {"state": document["state"] | damage}))


TRUE = [
    "amount >= 100.01 and 100.01 == amount and not amount > 100.01",
    "100.00 < amount <= 100.01 and -amount == -100.01",
    "amount * 0.5 == 50.005 and amount + 1 == 101.01 and amount ** 2 > 1e4",
    "amount < 100.010000000000000000001",
    "amount in (1.5, 100.01) and 0.1 in prices and prices == [0.1, 2.0]",
    "maybe == 0.1 and maybe is not None and maybe * 3 == count * 0.1",
    "prices[0] == count / 30 and prices[0] == 1 / 10 and prices[0] * 3 == 0.1 + 0.2",
    "(maybe or 0) * 0.5 == 0.05",
    "ratio == 0.1 and ratio < amount",
    "order.price == 1.1 and order.price * -0.5 == -0.55 and order.price in {1.1}",
    "order.corners[0].x == 0.1 and 0.2 / order.corners[0].x == 2",
    "at + wait > at and at - at == spent and day + wait * 2 - day > wait",
    "wait / wait == 1 and -wait < spent and wait.days == 1 and wait % wait == spent",
    "at.hour == 8 and day.month == 3 and hour.minute == 30 and hour <= hour",
    "key.int == 7 and len(raw) == 2 and raw[0] == 104 and raw[:1] in raw",
    "names[2] == 'b' and -1 in names",
]


def with_conditions(spec):
    rows = "".join(
        f'      test{n}: {{when: "{text}", to: held}}\n' for n, text in enumerate(TRUE)
    )
    return edit(spec, "      test:", f"{rows}      test:")


@BOTH
def test_conditions_are_exact(spec):
    assert not check(with_conditions(spec))[1]
    m = build(with_conditions(spec))
    for number, text in enumerate(TRUE):
        assert m.step(m.start(), f"test{number}").current == "held", text


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("amount * ratio > 1", "a Decimal and a float"),
        ("amount == '1'", "never equal"),
        ("at > day", "cannot be put in order"),
        ("at > '2026-01-01'", "cannot be put in order"),
        ("at + at > at", "cannot be done"),
        ("wait > 5", "cannot be put in order"),
        ("wait * amount > wait", "cannot be done"),
        ("at.huor > 1", "did you mean `hour`"),
        ("key == 'a'", "never equal"),
        ("'a' in raw", "cannot be looked for"),
        ("names['a'] == 'b'", "never equal"),
    ],
)
def test_a_mistake_in_a_condition_is_a_finding(condition, words):
    finding = only_finding(edit(SPEC, "count > 0", condition))
    assert (finding.rule, finding.is_error) == ("bad-condition", True)
    assert words in finding.message + finding.help


def test_with_the_declared_spelling_it_only_warns_as_that_has_always_built():
    spec = edit(DECLARED, "count > 0", "amount.real > 100.001")
    assert only_finding(spec).severity == "warning"
    assert build(spec).step(build(spec).start(), "test").current == "held"
    assert only_finding(edit(DECLARED, "count > 0", "amount > 1 > 'a'")).is_error


@BOTH
@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("100.01", bad) for bad in ("abc", "NaN", "null", "[1]", "true", '""')),
        ("[0.10, 2]", "[0.10, two]"),
        ("Europe/Berlin", "Europe/Nowhere"),
        ("2026-03-01", "2026-02-30"),
        ("08:30", "25:00"),
        *(("1d", bad) for bad in ("90", "P", "P1Y", "9999999999d")),
        ("000000000007", "7"),
        ("aGk=", "hi!"),
        ("{2: b", "{two: b"),
    ],
)
def test_a_bad_default_is_a_finding(spec, old, new):
    finding = only_finding(edit(spec, old, new))
    assert finding.rule == "bad-value" and "the default of" in finding.message


def test_a_type_of_the_users_own_wins():
    spec = edit(SPEC, "types:", "types:\n  date: [soon, late]", "2026-03-01", "late")
    assert build(spec).start().state.day == "late"


WORKFLOW = """\
name: shop
types:
  Line: {date: date, time: time | None, Decimal: {type: Decimal, default: 1}}
state:
  datetime: {type: "list[datetime]", default: []}
  bytes: {type: bytes, default: ""}
  lines: {type: "dict[int, Line]", default: {1: {date: 2026-01-01, time: null}}}
start: work
on_error: failed
nodes:
  work: {each: {in: datetime}, next: timedelta}
  timedelta: {writes: [bytes], next: [{when: "lines[1].Decimal > 0.5", to: done}, {to: failed}]}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def test_the_output_and_its_stub_are_typed_and_clean(tmp_path, gen, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = "  Order: tests.user_types:Shape\n", "  Order: shapes:Shape\n"
    files = {
        "specs/shop.yaml": WORKFLOW,
        "specs/built_in.yaml": edit(with_conditions(SPEC), *plain),
        "specs/declared.yaml": edit(with_conditions(DECLARED), *plain),
        "shapes.py": "import dataclasses, decimal, typing\n@dataclasses.dataclass\n"
        "class Shape:\n corners: typing.Any\n price: decimal.Decimal\n",
    }
    write(tmp_path, files)
    assert gen("build").code == 0
    write(tmp_path, {"bodies.py": gen("stub", "specs/shop.yaml").out})
    assert_typed(tmp_path, "generated", "bodies.py")
    succeed("ruff", "check", "generated", "bodies.py", cwd=tmp_path)
    succeed("black", "--check", "generated", cwd=tmp_path)
    code = "import bodies, generated.shop as m; print(m.loads(m.dumps(m.start())))"
    assert "date=datetime.date(2026, 1, 1)" in succeed(
        sys.executable, "-S", "-c", code, cwd=tmp_path
    )


def test_the_command_line_reads_and_prints_them(project, gen):
    spec = edit(SPEC, "count > 0", "wait.seconds == 5400 and prices[0] == 1.10")
    write(project, {"specs/till.yaml": spec})
    values = {
        "amount": "0.10",
        "prices": "[1.10, 12345678901234567890.10]",
        "at": "2026-10-25T02:30:00+01:00[fold][Europe/Berlin]",
        "day": "20260102",
        "wait": "90m",
        "raw": "1234",
        "names": '{"7": "x"}',
    }
    options = [word for k, v in values.items() for word in ("--set", f"{k}={v}")]
    assert "held" in gen("run", "specs/till.yaml", *options, "--choose", "test").out
    bad = gen("run", "specs/till.yaml", "--set", "hour=soon")
    assert bad.code == 2 and "`hour`: expected time, such as '08:30:00'" in bad.err
    assert gen("build").code == 0
    saving = ("--db", "x.db", "--id", "1")
    assert gen("run", "specs/till.yaml", *options, *saving, process=True).code < 2
    shown = gen("runs", "show", "1", "--db", "x.db").out
    for text in (
        "amount: 0.10\n",
        "567890.10",
        values["at"],
        "2026-01-02",
        "PT1H30M",
        "raw: 1234",
    ):
        assert text in shown


def test_their_code_comes_and_goes_with_their_use(project, gen):
    folder = project / "generated/_runtime/classes"
    assert gen("build").code == 0 and not folder.exists()
    write(project, {"specs/shop.yaml": WORKFLOW})
    assert gen("build").code == gen("build", "specs/capstone.yaml").code == 0
    code = "import sys, generated.capstone; print(*sys.modules)"
    loaded = succeed(sys.executable, "-S", "-c", code, cwd=project).split()
    assert folder.exists() and not {"decimal", "zoneinfo", "uuid"} & set(loaded)
    (project / "specs/shop.yaml").unlink()
    assert gen("build").code == 0 and not folder.exists()
