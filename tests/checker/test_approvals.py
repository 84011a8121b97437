import pytest

from tests.support import CAPSTONE, edit, only_finding, rules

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
        (
            "else: handle_error",
            "else: publish",
            ("research", *TO_GATE[1:3] * 3, "draft"),
        ),
        ("    next: draft", "    next: draft\n    on_error: publish", TO_GATE[:1]),
        ("    gate: {field: approved, covers: [draft]}\n", "", TO_GATE),
    ],
    ids=["goto", "another event", "else", "error edge", "no gate"],
)
def test_every_way_around_the_gate_is_found(old, new, path):
    finding = only_finding(edit(CAPSTONE, old, new))
    assert (finding.rule, finding.node) == ("gate-bypass", "publish")
    assert finding.path == (*path, "publish")


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (("reject: handle_error", "reject: publish"), "reject: publish"),
        (("else: handle_error", "else: publish"), "else: publish"),
        (("[draft, approval]", "[draft, approval, publish]"), "approval, publish]"),
    ],
)
def test_a_bypass_points_at_the_edge_that_arrives_unapproved(change, line):
    finding = only_finding(edit(CAPSTONE, *change))
    written = finding.source.line(finding.span.line)
    assert line in written and written[finding.span.column - 1 :].startswith("publish")
    assert "without approval at `approval`" in finding.message


def test_the_path_of_a_bypass_is_the_one_with_the_fewest_nodes():
    spec = """
        allow: {no-failure-path: test}
        state: {ok: bool, paid: bool}
        start: a
        nodes:
          a: {goto: [ask, b, x]}
          b: {next: c}
          c: {next: pay}
          x: {limit: {max: 1, else: ask}, next: pay}
          ask: {gate: {field: ok}, on: {approve: pay}}
          pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
    """
    assert only_finding(spec).path == ("a", "x", "pay")


def test_what_is_safe_for_one_step_is_not_taken_as_safe_for_a_step_in_a_loop():
    spec = """
        allow: {no-failure-path: test}
        state: {ok: bool, mailed: bool, paid: bool}
        start: ask
        nodes:
          ask: {gate: {field: ok}, on: {approve: hub}}
          mail: {irreversible: {guard: mailed, approval: ok}, terminal: success}
          hub: {limit: {max: 2, else: mail}, goto: [mail, pay]}
          pay: {irreversible: {guard: paid, approval: ok, reset: hub}, next: hub}
    """
    finding = only_finding(spec)
    assert finding.node == "pay" and "twice on one approval" in finding.message


def test_a_step_that_is_skipped_cannot_fail_into_a_second_call():
    spec = """
        allow: {no-failure-path: test, repeated-effect: test, unbounded-loop: test}
        state: {ok: bool, paid: bool}
        start: ask
        nodes:
          ask: {gate: {field: ok}, on: {approve: pay}}
          pay:
            irreversible: {guard: paid, approval: ok, reset: undo}
            on_error: undo
            next: after
          undo: {next: pay}
          after: {goto: [pay, end]}
          end: {terminal: success}
    """
    assert rules(spec) == []
    assert rules(edit(spec, "[pay, end]", "[pay, undo, end]")) == ["gate-bypass"]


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
    ("owner", "kind"),
    [
        ("limit: {max: 1, else: handle_error, counter: other, reset: polish}", "int"),
        (
            "irreversible: {guard: other, reset: polish}, allow: {missing-approval: x}",
            "bool",
        ),
    ],
)
def test_a_reset_of_a_covered_field_makes_it_stale(owner, kind):
    spec = edit(
        VIA_POLISH,
        *("polish: {writes: [draft], ", "polish: {"),
        *("start: research", "start: first"),
        *("state:", f"state:\n  other: {kind}"),
    )
    spec += f"  first: {{{owner}, next: research}}\n"
    assert rules(spec) == []
    assert rules(edit(spec, "covers: [draft]", "covers: [other]")) == ["stale-approval"]
