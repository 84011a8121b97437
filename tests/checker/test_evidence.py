"""What `gen check` and the design sheet say was proved."""

import pytest

from gen.checks.promises import length_in_words, promises
from gen.emit import emit
from tests.support import CAPSTONE, RETRIEVAL, check, edit, passed, write

FROM_A_FIELD = (
    "max: 3",
    "max: n",
    "state:",
    "state:\n  n: {type: int, reducer: const}",
)
LIMIT = "    limit: {max: 3, counter: attempts, else: handle_error}\n"


def evidence(spec):
    return [promise.evidence for promise in promises(passed(spec)[0])]


def test_the_evidence_for_a_workflow():
    assert evidence(CAPSTONE) == [
        "`publish` is guarded by `published`",
        "`draft` is entered at most 3 times, then `handle_error`",
        "a run can end failed at `handle_error`; a failing node leads to `handle_error`",
        "every path to `publish` needs `approved`, which only `approve` at `approval` sets",
    ]


def test_the_evidence_where_there_is_nothing_to_prove():
    assert evidence("{kind: machine, start: a, nodes: {a: {terminal: success}}}") == [
        "there is no irreversible step",
        "there is no loop",
        "no node has a body that could fail",
        "no step needs an approval",
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("max: 3", "max: 1"), "at most once, then"),
        (
            ("max: 3", "max: 2, reset: research"),
            "2 times for each entry of `research`,",
        ),
        (FROM_A_FIELD, "at most `n` times"),
        (
            (
                LIMIT,
                "    allow: {unbounded-loop: a}\n",
                "name:",
                "allow: {unbounded-wait: b}\nname:",
            ),
            "`unbounded-wait`: b; `unbounded-loop` at `draft`: a",
        ),
    ],
)
def test_the_evidence_for_each_kind_of_limit(change, words):
    assert words in evidence(edit(CAPSTONE, *change))[1]


def test_long_evidence_says_how_much_is_left_out():
    chain = [
        f"n{i}: {{limit: {{max: 1, else: n11}}, on: {{go: n{i + 1}}}}}"
        for i in range(11)
    ]
    nodes = ", ".join([*chain, "n11: {terminal: success}"])
    text = evidence(f"{{kind: machine, start: n0, nodes: {{{nodes}}}}}")[1]
    assert text.endswith("`n7` is entered at most once, then `n11`; and 3 more")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (RETRIEVAL, "at most 6 steps"),
        (
            edit(RETRIEVAL, "max: 3", "max: 9000000"),
            "at most 9000003 steps (an upper bound)",
        ),
        (
            edit(CAPSTONE, *FROM_A_FIELD),
            "every run ends, but its limits give no fixed number of steps",
        ),
        (edit(CAPSTONE, LIMIT, ""), "no bound on the length of a run"),
        (
            edit(
                RETRIEVAL, "limit: {max: 3, else: failed}", "allow: {unbounded-loop: x}"
            ),
            "no bound on the length of a run",
        ),
    ],
    ids=["exact", "bound", "field", "refused", "waived"],
)
def test_the_length_of_a_run(spec, words):
    assert length_in_words(check(spec)[0][0]) == words


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("name:", "name:", "proved proved proved proved"),
        ("guard: published, ", "", "broken unproved unproved unproved"),
        (LIMIT, "", "proved broken proved proved"),
        ("on_error: handle_error\n", "", "proved proved broken proved"),
        (", approval: approved}", "}", "proved proved proved broken"),
        (
            ", approval: approved}",
            "}\n    allow: {missing-approval: why}",
            "proved proved proved waived",
        ),
        (
            "writes: [draft]",
            "writes: [draft, approved]",
            "unproved unproved unproved unproved",
        ),
    ],
)
def test_the_four_promises(old, new, statuses):
    [verdict], _ = check(edit(CAPSTONE, old, new))
    assert " ".join(promise.status for promise in promises(verdict)) == statuses


def test_the_promises_do_not_depend_on_what_fields_are_called():
    spec = (
        CAPSTONE.replace("approved", "x")
        .replace("published", "y")
        .replace("attempts", "z")
    )
    [verdict] = passed(spec)
    assert "needs `x`" in promises(verdict)[3].evidence


def test_the_evidence_points_out_a_gate_that_no_step_needs():
    spec = edit(CAPSTONE, "state:", "state:\n  seen: bool", "e: publish", "e: legal")
    spec += "  legal: {gate: {field: seen}, on: {approve: publish, reject: publish}}\n"
    assert "sets `seen`, but no step needs it" in promises(passed(spec)[0])[3].evidence
    assert "no step needs" not in promises(passed(CAPSTONE)[0])[3].evidence


TWO_STEPS = """
state: {cents: int, ok: bool, paid: bool, told: bool}
start: ask
on_error: failed
nodes:
  ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
  pay: {irreversible: {guard: paid, approval: ok}, next: tell}
  tell: {irreversible: {guard: told, approval: ok}, terminal: success}
  failed: {terminal: failure, body: false}
"""
NEEDS = "every path to `{}` needs `ok`, which only `approve` at `ask` sets".format
LIFTED = {
    "gate-bypass": "waiving `gate-bypass` lifts the test before `{}` that the approval stands".format,
    "stale-approval": "waiving `stale-approval` lifts the test before `{}` that the values are those approved".format,
}


@pytest.mark.parametrize("rule", LIFTED)
def test_a_waiver_that_excuses_nothing_still_lifts_a_test(rule, gen, tmp_path):
    spec = edit(TWO_STEPS, "pay: {", f"pay: {{allow: {{{rule}: why}}, ")
    [verdict], [finding] = check(spec)
    assert (finding.rule, finding.severity) == ("unused-waiver", "warning")
    assert "lifts a run-time test at `pay`" in finding.help
    expected = f"{NEEDS('pay')}; {LIFTED[rule]('pay')}; {NEEDS('tell')}"
    assert promises(verdict)[3].evidence == expected
    write(tmp_path, {"shop.yaml": spec})
    assert expected in gen("check", "shop.yaml").out
    assert expected in emit([verdict])["graph.md"]


@pytest.mark.parametrize("where", ["graph", "node"])
@pytest.mark.parametrize(
    ("rule", "change", "of_tell"),
    [
        (
            "missing-approval",
            ("told, approval: ok", "told"),
            "`tell` needs no approval",
        ),
        (
            "gate-bypass",
            ("reject: failed", "reject: tell"),
            "`tell` can run without a new approval in `ok`",
        ),
        (
            "stale-approval",
            ("next: tell", "writes: cents, next: tell"),
            f"{NEEDS('tell')}, but what was approved can change",
        ),
    ],
)
def test_a_waiver_leaves_evidence_for_each_step(
    rule, change, of_tell, where, gen, tmp_path
):
    allow, at = f"allow: {{{rule}: why}}", ""
    spec = edit(TWO_STEPS, *change) + allow
    if where == "node":
        spec, at = (
            edit(TWO_STEPS, *change, "tell: {", f"tell: {{{allow}, "),
            " at `tell`",
        )
    expected = f"`{rule}`{at}: why; {NEEDS('pay')}; {of_tell}"
    if rule in LIFTED:
        if where == "graph":
            expected = edit(expected, "sets; ", f"sets; {LIFTED[rule]('pay')}; ")
        expected += f"; {LIFTED[rule]('tell')}"
    assert promises(passed(spec)[0])[3][1:] == ("waived", expected)
    write(tmp_path, {"shop.yaml": spec})
    assert expected in gen("check", "shop.yaml").out
    assert expected in emit(passed(spec))["graph.md"]


def test_no_step_is_left_out_of_long_evidence():
    steps = [f"s{i}" for i in range(12)]
    spec = edit(TWO_STEPS, "cents: int", ", ".join(f"{s}: bool" for s in steps))
    spec = edit(spec, "next: tell", "next: s0")
    for step, after in zip(steps, [*steps[1:], "tell"]):
        spec += f"  {step}: {{irreversible: {{guard: {step}, approval: ok}}, next: {after}}}\n"
    guards, _, _, approvals = evidence(spec)
    assert all(f"`{s}` is guarded" in guards and NEEDS(s) in approvals for s in steps)


def test_the_other_waived_promises_keep_what_is_still_true():
    spec = edit(
        CAPSTONE,
        *(
            "on_error: handle_error\n",
            "allow: {no-failure-path: a, unbounded-loop: b}\n",
        ),
        *("next: draft", "next: draft\n    on_error: research"),
    )
    assert evidence(spec)[1:3] == [
        "`unbounded-loop`: b; `draft` is entered at most 3 times, then `handle_error`",
        "`no-failure-path`: a; a run can end failed at `handle_error`; some failures lead to `research`",
    ]
