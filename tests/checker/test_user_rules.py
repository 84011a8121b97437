"""What the user's own rules mean, and the run that shows one broken."""

import json
import sys

import pytest

from gen.analysis.values import prover
from tests.support import check, edit, only_finding, rules, succeed, write

SHOP = """
state:
  cents: int
  paid: bool
  tries: int
start: ask
on_error: failed
rules:
  mine: RULE
nodes:
  ask:
    on:
      note: {writes: [cents]}
      buy: paying
      leave: failed
  paying:
    nodes:
      pay:
        limit: {max: 2, else: failed, counter: tries}
        irreversible: {guard: paid}
        allow: {missing-approval: It is a test.}
        on_error: pay
        next: paid_up
      paid_up: {body: false, next: ship}
  ship: {terminal: success}
  failed: {terminal: failure, body: false}
"""


def outcome(spec):
    """`proved`, or the path that breaks the rule."""
    (verdict,), findings = check(spec)
    assert {f.rule for f in findings} <= {"broken-rule"}, findings
    assert [x.status for x in verdict.rules] == ["broken" if findings else "proved"]
    return " ".join(findings[0].path) if findings else "proved"


@pytest.mark.parametrize(
    "rule, expected",
    [
        ("{never: ship, until: pay}", "proved"),
        ("{never: ship}", "ask pay paid_up ship"),
        ("{never: ask}", "ask"),
        ("{never: pay, after: pay}", "proved"),
        ("{never: pay, after: {entered: pay}}", "ask pay pay"),
        ("{never: {done: pay}}", "ask pay"),
        ("{never: {done: pay}, until: {entered: pay}}", "proved"),
        ("{never: {done: ship}, after: pay}", "ask pay paid_up ship"),
        ("{never: pay, until: {event: buy}}", "proved"),
        ("{never: {event: buy}, after: {event: note}}", "ask pay"),
        ("{never: {event: note}, after: {event: buy}}", "proved"),
        (
            "{never: failed, after: {entered: pay}, until: pay}",
            "ask pay pay pay failed",
        ),
        ("{never: paying, after: paid_up}", "proved"),
        ("{never: [ship, failed], until: pay}", "ask failed"),
        # A node with no work is entered and done at one moment, and `never` is tested first.
        ("{never: {done: paid_up}, until: {entered: paid_up}}", "ask pay paid_up"),
        ("{never: {done: paid_up}, after: {entered: paid_up}}", "proved"),
        ("{never: ship, after: pay, until: pay}", "ask pay paid_up ship"),
        ("{eventually: {entered: ship}, after: pay}", "proved"),
        ("{eventually: ship, after: pay}", "ask pay paid_up ship failed"),
        ("{eventually: [ship, failed]}", "proved"),
        ("{eventually: ship}", "ask failed"),
        ("{eventually: pay, after: pay}", "ask pay paid_up ship"),
        ("{always: paid, at: ship}", "proved"),
        ("{always: not paid, at: paying}", "ask pay paid_up"),
        ("{always: 1 <= tries <= 2, at: pay}", "proved"),
        ("{always: tries == 1, at: ship}", "ask pay pay paid_up ship"),
        ("{always: tries <= 2}", "proved"),
        ("{always: tries < 2}", "ask pay pay"),
        ("{always: cents >= 0}", "proved"),
        ("{always: cents >= 0, at: ship}", "ask pay paid_up ship"),
        ("{always: cents > 0 or not paid}", "ask pay paid_up"),
        ("{never: failed, after: pay, until: {entered: ship}}", "proved"),
    ],
)
def test_a_rule_is_proved_or_broken_by_its_shortest_run(rule, expected):
    assert outcome(edit(SHOP, "RULE", rule)) == expected


@pytest.mark.parametrize(
    "rule, words",
    [
        ("{never: {event: buy}}", "`buy` can be accepted"),
        (
            "{never: failed, after: {event: buy}, until: pay}",
            "`failed` can be entered after `buy` is accepted, before `pay` is done",
        ),
        ("{eventually: [pay, ship]}", "at `failed`, before `pay` or `ship` is done"),
        ("{eventually: {event: buy}}", "at `failed`, before `buy` is accepted"),
        (
            "{eventually: [pay, {event: buy}]}",
            "before `pay` is done or `buy` is accepted",
        ),
    ],
)
def test_the_message_says_which_moments_break_the_rule(rule, words):
    assert only_finding(edit(SHOP, "RULE", rule)).message.endswith(words)


def test_a_rule_may_rest_on_one_that_the_generated_code_tests():
    both = "{always: cents >= 0, at: ship}\n  tested: {always: cents > 5}"
    assert rules(edit(SHOP, "RULE", both)) == []


def test_a_step_that_is_skipped_cannot_fail():
    spec = """
    allow: {missing-approval: It is a test., repeated-effect: It is a test.}
    state: {paid: bool}
    start: pay
    rules: {mine: {never: failed, after: pay}}
    nodes:
      pay:
        limit: {max: 2, else: done}
        irreversible: {guard: paid}
        on_error: failed
        next: pay
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    assert outcome(spec) == "proved"


def test_a_terminal_that_fails_with_nowhere_to_go_ends_the_run():
    spec = """
    start: reserve
    on_error: release
    rules: {mine: {eventually: release, after: reserve}}
    nodes:
      reserve: {next: release}
      release: {terminal: failure}
    """
    assert outcome(spec) == "reserve release"
    assert outcome(spec.replace("ly: release", "ly: {entered: release}")) == "proved"


LEDGER = """
events: {spend: {cents: int}}
state:
  budget: {type: int, reducer: const}
  spent: {type: int, default: 0}
  asked: {type: int, default: 0}
start: open
on_error: failed
rules:
  mine: {always: spent <= budget}
nodes:
  open:
    allow: {unbounded-wait: It is a test.}
    on:
      spend: {when: spent + event.cents <= budget, set: {asked: event.cents}, to: book}
      close: failed
  book: {on_exit: {spent: spent + asked}, on_error: open, next: open}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "change, expected",
    [
        (("", ""), "proved"),
        (("when: spent + event", "when: event"), "open book open book open"),
        (("book: {", "book: {writes: [asked], "), "open book open"),
        (("{asked: event.cents}", "{asked: 0, spent: budget + 1}"), "open book"),
    ],
)
def test_no_write_of_the_graphs_own_may_break_a_rule_for_every_state(change, expected):
    assert outcome(LEDGER.replace(*change)) == expected


def test_a_rule_for_every_state_holds_between_two_assignments_too():
    spec = edit(
        LEDGER,
        *("{asked: event.cents}", "{asked: 0, spent: budget + 1}"),
        *("on_exit: {spent: spent + asked}", "on_enter: {spent: budget}"),
    )
    assert outcome(spec) == "open book"


def test_the_message_names_the_assignment_that_breaks_a_rule():
    spec = edit(LEDGER, "{asked: event.cents}", "{spent: budget + 1}")
    assert "`set` can give `spent` a value" in only_finding(spec).message


def test_a_counterexample_has_values_that_break_the_rule():
    finding = only_finding(LEDGER.replace("when: spent + event", "when: event"))
    start, *steps = finding.example
    spent = sum(step.values["cents"] for step in steps if step.kind == "event")
    assert [step.kind for step in steps][::2] == ["event", "event"]
    assert spent > start.values["budget"] >= 0 and finding.user_rule == "mine"


COUNTING = """
state: {n: {type: int, default: 0}}
start: count
rules: {mine: {always: RULE}}
nodes:
  count:
    allow: {unbounded-wait: It is a test.}
    on: {up: {to: count, set: {n: n + 2}}, stop: failed}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize("most", [20, 200, 2000])
def test_a_fault_that_takes_many_turns_is_found(most):
    path = outcome(edit(COUNTING, "RULE", f"n < {most}")).split()
    assert path == ["count"] * (most // 2 + 1)


@pytest.mark.parametrize("rule", ["n >= 0", "n % 2 == 0"])
def test_a_rule_is_proved_for_any_number_of_turns(rule):
    assert outcome(edit(COUNTING, "RULE", rule)) == "proved"


def test_a_rule_is_waived_by_its_name_and_a_needless_waiver_warns():
    waived = SHOP + "allow: {mine: It is known.}"
    (verdict,), findings = check(edit(waived, "RULE", "{never: ship}"))
    assert not findings
    assert [(x.rule.name, x.status) for x in verdict.rules] == [("mine", "waived")]
    assert rules(edit(waived, "RULE", "{never: ship, until: pay}")) == ["unused-waiver"]


def test_no_rule_is_proved_of_a_spec_that_may_write_an_owned_field():
    spec = edit(SHOP, "RULE", "{always: paid, at: ship}", "[cents]", "[paid]")
    (verdict,), findings = check(spec)
    assert [f.rule for f in findings] == ["protected-field"]
    assert verdict.rules[0].status == "unproved"


def test_only_a_proof_by_values_assumes_exact_decimals():
    def assumes(spec):
        return check(spec)[0][0].rules[0].assumes_exact_decimals

    exact = LEDGER.replace("int", "Decimal")
    assert assumes(exact) and not assumes(LEDGER)
    assert not assumes(
        exact.replace("always: spent <= budget", "never: book, until: open")
    )


@pytest.mark.parametrize("units", [0, 3000, 30_000])
def test_running_out_of_work_is_never_a_pass(monkeypatch, units):
    monkeypatch.setattr(prover, "_UNITS", units)
    monkeypatch.setattr(prover, "_UNITS_PER_NODE", 0)
    (verdict,), (finding,) = check(LEDGER)
    assert (finding.rule, finding.user_rule) == ("unproved-rule", "mine")
    assert verdict.rules[0].status == "unproved"
    assert rules(LEDGER + "allow: {mine: It is too hard.}") == []


def test_every_process_gives_the_same_findings(tmp_path):
    broken = LEDGER.replace("when: spent + event", "when: event")
    write(tmp_path, {"specs/ledger.yaml": broken.replace("int", "Decimal")})
    program = "from gen.cli import main; main(['check', '--format', 'json'])"
    program = f"import contextlib\nwith contextlib.suppress(SystemExit):\n {program}"
    outputs = {
        succeed(sys.executable, "-c", program, cwd=tmp_path, env={"PYTHONHASHSEED": x})
        for x in "123"
    }
    assert len(outputs) == 1
    assert json.loads(outputs.pop())["findings"][0]["rule"] == "broken-rule"


PRODUCTS = """
events: {order: {count: int}}
state:
  price: {type: int, reducer: const}
  rate: {type: Decimal, reducer: const}
  count: {type: int, default: 1}
start: open
on_error: failed
rules: {mine: {always: "CLAIM", at: book}}
nodes:
  open:
    allow: {unbounded-wait: It is a test.}
    on:
      order: {when: "KNOWN", set: {count: event.count}, to: prepare}
      close: failed
  prepare: {next: book}
  book: {next: open}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "known, claim",
    [
        ("price * event.count <= 500", "price * count <= 500"),
        ("price // event.count > 5", "price // count > 4"),
        ("price > 0 and event.count > 0", "price * count >= count"),
        ("event.count > 0 and price > 0", "price // count >= 0"),
        ("1 <= event.count <= 100", "100 // count != 0"),
        ("price % event.count > 5", "price % count > 4"),
        ("rate * event.count == 0.5", "rate * count == 0.5"),
    ],
)
def test_a_product_of_two_fields_is_followed_round_a_loop(known, claim):
    assert outcome(edit(PRODUCTS, "KNOWN", known, "CLAIM", claim)) == "proved"
    spec = edit(
        PRODUCTS,
        "KNOWN",
        known,
        "CLAIM",
        claim,
        "prepare: {",
        "prepare: {writes: [count], ",
    )
    assert outcome(spec) == "open prepare book"


@pytest.mark.parametrize(
    "known, claim",
    [
        ("event.count > 0", "price % count >= 0"),
        ("event.count < 0", "price % count > count"),
        ("event.count == -2", "price % count in (0, -1)"),
    ],
)
def test_a_remainder_of_two_fields_has_pythons_sign_round_a_loop(known, claim):
    assert outcome(edit(PRODUCTS, "KNOWN", known, "CLAIM", claim)) == "proved"


SUMS = """
state:
  a: TYPE
  b: TYPE
  side: int
  total: {type: TYPE, default: 0}
allow: {unbounded-loop: It is a test.}
start: add
on_error: failed
rules: {mine: {never: found}}
nodes:
  add:
    writes: [a, b, side]
    next: [{when: "side > 0 and WHEN", set: {total: total + TERM}, to: look}, {to: failed}]
  look:
    writes: [side]
    next: [{when: side < 0 and total == SUM, to: found}, {to: add}]
  found: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "type_, when, term, total, turns",
    [
        ("int", "a in (2, 5)", "a", "7", 2),
        ("int", "a in (2, 5)", "a", "17", 4),
        ("int", "0 <= a <= 5", "a", "22", 5),
        ("int", "a in (2, 5) and b == 3", "a * b", "21", 2),
        ("int", "a in (7, 9) and b == 5", "a % b", "6", 2),
        ("int", "a in (11, 27) and b == 5", "a // b", "7", 2),
        ("int", "a in (0, 5) and (a == 0 or 13 // a > 1)", "a + 2", "9", 2),
        ("int", "a in (2, 5) and 13 // a > 1", "a", "7", 2),
        ("Decimal", "a in (0.2, 0.5) and 0 < a * a < 1", "a", "0.7", 2),
    ],
)
def test_a_body_may_write_other_values_on_each_turn(type_, when, term, total, turns):
    spec = edit(SUMS, "WHEN", when, "TERM", term, "SUM", total).replace("TYPE", type_)
    assert outcome(spec) == "add look " * turns + "found"


@pytest.mark.parametrize(
    "field, claim",
    [
        ("{type: Decimal, default: 1.5}", "it == 1.5"),
        ("{type: 'list[int]', default: [1, 2]}", "len(it) == 2"),
        ("{type: Line, default: {cents: 3}}", "it and it.cents + it.count == 4"),
    ],
)
def test_an_assigned_field_starts_as_its_default(field, claim):
    spec = """
    types: {Line: {cents: int, count: {type: int, default: 1}}}
    state: {it: FIELD}
    start: first
    rules: {mine: {always: CLAIM, at: first}}
    nodes:
      first: {on: {go: {to: failed, set: {it: it}}}}
      failed: {terminal: failure, body: false}
    """
    assert outcome(edit(spec, "FIELD", field, "CLAIM", claim)) == "proved"
    assert outcome(edit(spec, "FIELD", field, "CLAIM", f"not ({claim})")) == "first"


@pytest.mark.parametrize("count", [1, 9])
def test_flags_that_a_body_writes_are_followed_however_many_are_tested(count):
    flags = [f"flag{n}" for n in range(count)]
    spec = """
    state: FIELDS
    start: work
    on_error: failed
    rules: {mine: {always: ANY, at: done}}
    nodes:
      work: {writes: NAMES, next: test}
      test: {body: false, next: [{when: ANY, to: done}, {to: failed}]}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    fields = json.dumps(dict.fromkeys(flags, "bool"))
    spec = edit(spec, "FIELDS", fields, "NAMES", json.dumps(flags))
    assert outcome(spec.replace("ANY", " or ".join(flags))) == "proved"


def test_a_rule_is_proved_where_there_are_too_many_states_to_list():
    flags = [f"flag{n}" for n in range(7)]
    spec = """
    state: FIELDS
    start: work
    on_error: failed
    rules: {mine: {always: n <= 40 and (ANY), at: done}}
    nodes:
      work: {limit: {max: 40, else: failed, counter: n}, writes: NAMES, next: test}
      test:
        body: false
        next: [{when: not (ANY), to: failed}, {when: n == 40, to: done}, {to: work}]
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    fields = json.dumps(dict.fromkeys(flags, "bool") | {"n": "int"})
    spec = edit(spec, "FIELDS", fields, "NAMES", json.dumps(flags))
    assert outcome(spec.replace("ANY", " or ".join(flags))) == "proved"
