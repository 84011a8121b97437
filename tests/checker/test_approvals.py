import pytest

from gen.checks.promises import promises
from tests.support import CAPSTONE, check, edit, only_finding, passed, rules

TO_GATE = ("research", "draft", "review", "approval")
VIA_POLISH = (
    edit(CAPSTONE, "approve: publish", "approve: polish")
    + "  polish: {writes: [draft], next: publish}\n"
)
AGAIN = edit(CAPSTONE, "    terminal: success", "    next: after") + (
    "  after: {limit: {max: 2, else: end}, goto: [publish, end]}\n  end: {terminal: success}\n"
)


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("[draft, approval]", "[draft, approval, publish]", TO_GATE[:3]),
        ("reject: handle_error", "reject: publish", TO_GATE),
        ("else: handle_error", "else: publish", TO_GATE[:2]),
        ("    next: draft", "    next: draft\n    on_error: publish", TO_GATE[:1]),
        ("    gate: {field: approved, covers: [draft]}\n", "", TO_GATE),
    ],
    ids=["goto", "another event", "else", "error edge", "no gate"],
)
def test_every_way_around_the_gate_is_found(old, new, path):
    finding = only_finding(edit(CAPSTONE, old, new))
    assert (finding.rule, finding.node) == ("gate-bypass", "publish")
    assert finding.path == (*path, "publish")


def test_entering_the_gate_again_withdraws_the_approval():
    spec = """
        allow: {no-failure-path: test, unbounded-wait: test}
        state: {ok: bool, paid: bool}
        start: ask
        nodes:
          ask: {gate: {field: ok}, on: {approve: hold, skip: hold}}
          hold: {on: {back: ask, go: pay}}
          pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
    """
    assert rules(spec) == ["gate-bypass"]
    assert rules(edit(spec, "skip: hold", "skip: ask")) == []


def test_only_a_covered_write_after_the_approval_is_stale():
    finding = only_finding(VIA_POLISH)
    assert (finding.rule, finding.path) == (
        "stale-approval",
        (*TO_GATE, "polish", "publish"),
    )
    assert "polish" in finding.source.line(finding.span.line)
    uncovered = edit(
        VIA_POLISH, "polish: {writes: [draft]", "polish: {writes: [findings]"
    )
    assert rules(uncovered) == []
    assert rules(edit(uncovered, ", covers: [draft]", "")) == ["stale-approval"]
    assert (
        rules(
            edit(CAPSTONE, "approve: publish", "approve: {to: publish, writes: draft}")
        )
        == []
    )


@pytest.mark.parametrize(
    "polish",
    [
        "{limit: {max: 1, else: handle_error, counter: other}, next: publish}",
        "{irreversible: {guard: other, approval: approved}, next: publish}",
        "{gate: {field: other}, on: {approve: publish}}",
    ],
)
def test_an_owned_field_that_is_covered_can_go_stale(polish):
    kind = "int" if "counter" in polish else "bool"
    spec = edit(
        VIA_POLISH,
        "{writes: [draft], next: publish}",
        polish,
        "state:",
        f"state:\n  other: {kind}",
    )
    assert rules(spec) == []
    assert rules(edit(spec, "covers: [draft]", "covers: [other]")) == ["stale-approval"]


def test_coming_back_needs_a_reset_and_then_a_new_approval():
    finding = only_finding(AGAIN)
    assert (finding.rule, finding.path[-3:]) == (
        "repeated-effect",
        ("publish", "after", "publish"),
    )
    reset = edit(AGAIN, "approval: approved}", "approval: approved, reset: after}")
    assert "twice on one approval" in only_finding(reset).message
    assert rules(edit(reset, "goto: [publish, end]", "goto: [approval, end]")) == []


def test_a_step_that_did_not_happen_keeps_its_approval():
    retried = "    terminal: success\n    on_error: publish\n    limit: {max: 2, else: handle_error}"
    assert rules(edit(CAPSTONE, "    terminal: success", retried)) == []


def test_a_waiver_on_another_node_excuses_nothing():
    bypass = edit(CAPSTONE, "[draft, approval]", "[draft, approval, publish]")
    waiver = "\n    allow: {gate-bypass: why}"
    assert rules(edit(bypass, "  publish:", "  publish:" + waiver)) == []
    assert rules(edit(bypass, "  review:", "  review:" + waiver)) == [
        "unused-waiver",
        "gate-bypass",
    ]


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("name:", "name:", "proved proved proved proved"),
        ("guard: published, ", "", "broken unproved unproved unproved"),
        (
            "    limit: {max: 3, counter: attempts, else: handle_error}\n",
            "",
            "proved broken proved proved",
        ),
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
