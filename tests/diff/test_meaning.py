"""What `gen diff` says of each kind of change."""

import ast
import itertools
import json
import sys

import pytest

from gen.diff import Specs, compare
from gen.diff.conditions import implies, term
from gen.diff.report import as_markdown, as_text
from gen.model.node import Expression
from tests.diff.support import PAY, changed, compared, said
from tests.support import ROOT, check, edit

ORDER = (ROOT / "specs/order.yaml").read_text()
AGENT = [(ROOT / f"specs/{x}.yaml").read_text() for x in ("chat_agent", "tool_call")]
WAITS = """
kind: machine
start: a
state: {n: {type: int, default: 0}}
nodes:
  a: {on: {go: [{when: n > 1, to: b}, {to: end}], stop: end}}
  b: {on: {go: end, stop: end}, after: {delay: 1h, to: end}}
  end: {terminal: success, body: false}
"""
GROUPED = """
kind: machine
start: both
state: {n: {type: int, default: 0}}
nodes:
  both:
    on: {stop: end}
    nodes:
      a: {on: {go: [{when: n > 1, to: b}, {to: end}]}}
      b: {on: {go: end}, after: {delay: 1h, to: end}}
  end: {terminal: success, body: false}
"""


@pytest.mark.parametrize(
    "pairs",
    [
        ("start: a", "# Why.\ndoc: Words.\nstart: a"),
        ("{go: end, stop: end}", "{stop: end, go: end}"),
        ("n > 1", "(1<n)"),
        ("1h", "60m"),
    ],
)
def test_comments_order_and_spelling_are_no_change(pairs):
    [diff] = diffs = compared(WAITS, edit(WAITS, *pairs))
    assert (diff.status, diff.notes) == ("unchanged", ())
    assert "but for wording or order" in as_text(diffs, "HEAD")


def test_a_regrouping_that_routes_alike_needs_no_version():
    for old, new in ((WAITS, GROUPED), (GROUPED, WAITS)):
        [diff] = compared(old, new)
        assert (diff.passed, diff.saved_runs) == (True, "safe")
        assert not diff.routing_changed and "`both`" in said(diff, "change")


def test_a_node_that_leaves_a_deadline_is_routed_anew():
    timed = edit(GROUPED, "    nodes:", "    after: {delay: 1d, to: end}\n    nodes:")
    [diff] = compared(timed, edit(timed, "      b: {on: {", "  b: {on: {stop: end, "))
    assert "the group `both` loses `b`" in said(diff, "change") and not diff.passed


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (("max: 2", "max: 5"), "`draft`: limit was 2, and is now 5"),
        (("1h", "2h"), "timer was to `send` after 1h, and is now to `send` after 2h"),
        (("redo: draft", "redo: failed"), "on `redo` was to `draft`, and is now to"),
        (("redo: draft", "redo: draft, drop: failed"), "new event `drop`"),
        (("start: draft", "start: ask"), "start was `draft`, and is now `ask`"),
        (("start:", "on_cancel: failed\nstart:"), "gains on cancel: to `failed`"),
        (("next: done", "next: tell\n  tell: {next: done}"), "new node `tell`"),
    ],
)
def test_a_change_of_routing_needs_a_version(pairs, words):
    diff = changed(*pairs, version=1)
    assert words in said(diff, "change")
    assert "write `version: 2`" in said(diff, "unversioned") and not diff.passed
    assert changed(*pairs).passed


def test_retries_are_a_cost_and_no_routing():
    diff = changed("next: ask", "next: ask\n    retry: {attempts: 3}", version=1)
    assert diff.passed
    assert "the most calls of `draft` in a run: 2 before, 6 now" in said(diff, "change")


def test_the_ceiling_is_the_sheets():
    diff = changed("max: 2", "max: 5")
    steps = diff.old.max_steps, diff.new.max_steps
    assert steps == (7, 13)
    assert "before, at most 7 steps; now, at most 13 steps" in said(diff, "change")


def test_only_the_row_that_changed_is_told():
    diff = changed("event.amount > 0", "event.amount > 1", spec=ORDER)
    assert "event.amount > 1" in said(diff, "change")
    assert "event.amount > 500" not in said(diff, "change")


@pytest.mark.parametrize(
    ("old", "new", "line", "with_was"),
    [
        ("hold", "pause", "  pause:\n", "  pause:\n    was: hold\n"),
        ("ask", "check", "  check:\n", "  check:\n    was: ask\n"),
        ("cents", "amount", "amount: {", "amount: {was: cents, "),
        ("paid", "sent", "sent: bool", "sent: {type: bool, was: paid}"),
    ],
)
def test_a_rename_is_offered_its_was_and_is_safe_with_it(old, new, line, with_was):
    renamed = PAY.replace(old, new)
    [diff] = compared(PAY, renamed)
    assert f"if `{new}` is its new name, give that `was: {old}`" in said(
        diff, "stranded"
    )
    assert not said(diff, "weaker")
    [diff] = compared(PAY, mended := edit(renamed, line, with_was))
    assert (diff.passed, diff.saved_runs) == (True, "safe")
    [diff] = compared(mended, renamed)
    assert f"`was` no longer lists `{old}`" in said(diff, "stranded")


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (('  payee: {type: str, default: ""}\n', ""), "`payee`, which is gone"),
        (("  ok: bool", "  ok: bool\n  iban: str"), "give it a `default`"),
        (('str, default: ""', "int, default: 0"), "`str` became `int`"),
        (("[cents]}", "[cents, payee]}"), "did not see `payee` as `send`"),
        (("after: {delay: 1h, to: send}", "next: send"), "it no longer waits"),
        (("guard: paid", "guard: new", "  ok:", "  new: bool\n  ok:"), None),
    ],
)
def test_what_strands_a_run(pairs, words):
    stranded = said(changed(*pairs), "stranded")
    assert words in stranded if words else not stranded  # `send` is never ahead again


def test_a_lower_version_strands_every_run():
    [diff] = compared(PAY + "version: 3", PAY + "version: 2")
    assert "write `version: 4`" in said(diff, "stranded")


@pytest.mark.parametrize(
    ("old", "new", "outlook"),
    [
        ("int", "int | None", "safe"),
        ("list[int]", "list[float]", "caution"),  # no float is exactly 2**53 + 1
        ("list[Literal['a']]", "list[Literal['b', 'a']]", "safe"),
        ("dict[str, Part]", "dict[str, Part | None]", "safe"),
        ("Literal['a', 'b']", "Literal['a']", "stranded"),
        ("Literal['a', 1]", "str", "stranded"),
        ("int | None", "int", "stranded"),
    ],
)
def test_a_type_may_only_widen(old, new, outlook):
    spec = edit(PAY, "state:", f'types: {{Part: {{n: int}}}}\nstate:\n  x: "{old}"')
    assert changed(f'x: "{old}"', f'x: "{new}"', spec=spec).saved_runs == outlook


def test_a_class_of_the_programs_cannot_be_seen_and_is_never_imported():
    spec = edit(PAY, "state:", "types: {Doc: 'app.old:Doc'}\nstate:\n  x: list[Doc]")
    diff = changed("app.old", "app.new", spec=spec)
    assert "`x`" in said(diff, "caution") and "app" not in sys.modules


def test_a_migrate_is_taken_on_trust_and_says_so():
    migrate = "migrate: {1: 'app:split'}\nstart:"
    diff = changed('str, default: ""', "int, default: 0", "start:", migrate)
    assert (diff.passed, diff.saved_runs) == (True, "caution")
    for words in ("rests on `app:split`", "must mend `payee`", "`gen runs check`"):
        assert words in said(diff, "caution")
    assert "safe" not in as_text([diff], "HEAD")


def test_a_gate_added_behind_a_run_is_not_safe():
    diff = changed(
        *("  ok: bool", "  ok: bool\n  fine: bool"),
        *("approval: ok", "approval: [ok, fine]"),
        *("approve: hold", "approve: audit"),
        "  hold:",
        "  audit: {gate: {field: fine}, on: {approve: hold, no: failed}}\n  hold:",
    )
    assert "`send` now needs the approval in `fine`" in said(diff, "stronger")
    assert "a run at `hold` or `send` may have come past `audit`" in said(
        diff, "stranded"
    )


def test_a_lower_threshold_is_stronger_and_may_refuse_a_run_under_way():
    old = edit(ORDER, "  small_refunds_skip_finance:", "  #")
    [diff] = compared(old, old.replace("500", "200") + "version: 2")
    assert not said(diff, "weaker") and "in more cases" in said(diff, "stronger")
    assert "`refund` would then be refused" in said(diff, "stranded")
    [diff] = compared(old, old.replace("500", "900") + "version: 2")
    assert "`refund` may run without" in said(diff, "weaker")
    assert not said(diff, "stranded")


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (("covers: [cents]", "covers: [payee]"), "no longer covers `cents`"),
        (("    irreversible: {guard: paid, approval: ok}\n", ""), "may be done twice"),
        (
            (", approval: ok}", "}\n    allow: {missing-approval: Why not.}"),
            "`missing-approval` is now waived at `send`: `Why not.`",
        ),
        (
            (
                "limit: {max: 2, else: failed}",
                "allow: {unbounded-wait: A person asks.}",
            ),
            '"every loop has a limit" was proved, and is now waived',
        ),
    ],
)
def test_a_weaker_promise_fails_whatever_the_version(pairs, words):
    diff = changed(*pairs)
    assert words in said(diff, "weaker") and not diff.passed


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        ("always: cents < 9", "always: cents < 5", "stronger"),
        ("always: cents < 9", "always: 0 <= cents < 9", "stronger"),
        ("always: cents < 9", "always: cents <= 9", "weaker"),
        ("always: cents < 9", "always: payee != 'x'", "weaker"),
        ("always: ok, at: send", "always: ok, at: [hold, send]", "stronger"),
        ("never: send, until: ask", "never: [send, done], until: ask", "stronger"),
        ("never: send, until: ask", "never: send, until: [ask, draft]", "weaker"),
        ("eventually: [done, failed]", "eventually: [done, failed, send]", "weaker"),
    ],
)
def test_a_rule_is_weaker_unless_it_plainly_implies_the_old(old, new, effect):
    diff = changed(old, new, spec=PAY + f"rules: {{sound: {{{old}}}}}\n")
    assert [x.effect for x in diff.notes if x.topic == "promises"] == [effect]


def test_a_new_rule_is_not_proved_of_runs_under_way_and_a_lost_one_is_weaker():
    ruled = (
        PAY + "rules: {first: {never: send, until: ask}, small: {always: cents < 9}}"
    )
    [diff] = compared(PAY, ruled)
    assert (diff.passed, diff.saved_runs) == (True, "caution")
    assert "and so break `first`" in said(diff, "caution")
    assert "A write at `draft` that leaves it broken" in said(diff, "caution")
    assert "the rule `first` is gone" in said(compared(ruled, PAY)[0], "weaker")
    [diff] = compared(ruled, edit(ruled, "first", "asked_first"))
    assert (diff.passed, diff.saved_runs) == (True, "safe")


def test_no_condition_is_said_to_imply_one_that_it_does_not():
    tests = [
        f"{a} {op} {b}" for op in ("<", "<=", "==", ">") for a, b in ("x1", "x2", "xy")
    ]
    texts = tests + [
        f"{a} {op} {b}" for op in ("and", "or") for a in tests[:5] for b in tests[5:]
    ]
    points = [{"x": x / 2, "y": y} for x in range(7) for y in range(4)]
    holds = {x: {i for i, p in enumerate(points) if eval(x, {}, p)} for x in texts}
    trees = {x: ast.parse(x, mode="eval").body for x in texts}
    terms = {x: term(Expression(x, None, trees[x], None, False), str) for x in texts}
    found = [
        (a, b)
        for a, b in itertools.permutations(texts, 2)
        if implies(terms[a], terms[b])
    ]
    assert len(found) > 500
    assert [(a, b) for a, b in found if not holds[a] <= holds[b]] == []


def test_a_called_graphs_change_strands_its_callers():
    parent, child = AGENT
    caller, _ = compared(AGENT, [parent, child.replace("confirm", "check")])
    assert "a run at `tools` may be in a call of `tool_call`" in said(
        caller, "stranded"
    )
    mended = edit(
        child.replace("confirm", "check"), "  check:", "  check:\n    was: confirm"
    )
    assert [x.saved_runs for x in compared(AGENT, [parent, mended])] == ["safe", "safe"]


def test_a_field_that_a_call_hands_back_may_be_renamed():
    parent = edit(AGENT[0], "{messages: messages}", "{messages: said}")
    child = edit(
        AGENT[1].replace("messages", "said"), "said: {", "said: {was: messages, "
    )
    assert [x.saved_runs for x in compared(AGENT, [parent, child])] == ["safe", "safe"]


def test_a_design_that_is_refused_is_still_compared():
    [diff] = compared(PAY, edit(PAY, "next: ask", "goto: [ask, send]"))
    assert "`gate-bypass` at line" in said(diff, "error")
    assert "is now broken" in said(diff, "weaker")
    [diff] = compared(edit(PAY, "next: ask", "goto: [ask, send]"), PAY + "version: 2")
    assert "was broken, and is now proved" in said(diff, "stronger")


@pytest.mark.parametrize(
    "text", ["a: [", "[1]", "", edit(PAY, "next: ask", "nxt: ask")]
)
def test_a_spec_that_cannot_be_read_is_never_safe(text):
    for old, new, words in (
        (text, PAY, "old spec cannot be read"),
        (PAY, text, "line"),
    ):
        [diff] = compared(old, new)
        assert (diff.passed, diff.saved_runs) == (False, "unknown")
        assert words in said(diff, "error")


def chain(size, prefix):
    """Gates and steps in turn. With another prefix, each step and its gate is renamed."""
    nodes, state = {}, {"n": {"type": "int", "default": 0}}
    for i in range(size // 2):
        state |= {f"ok{i}": "bool", f"did{i}": "bool"}
        gate = {"field": f"ok{i}", "covers": ["n"] * (prefix == "b")}
        nodes[f"{prefix}{i}"] = {"gate": gate, "on": {"approve": f"s{i}", "no": "lost"}}
        step = {"guard": f"did{i}", "approval": f"ok{i}"}
        nodes[f"s{i}"] = {"irreversible": step, "next": f"{prefix}{i + 1}"}
    nodes[f"{prefix}{size // 2}"] = {"terminal": "success"}
    nodes["lost"] = {"terminal": "failure"}
    spec = {"state": state, "start": f"{prefix}0", "on_error": "lost", "nodes": nodes}
    return Specs(*check(json.dumps(spec)))


def test_work_grows_as_the_graph_does_and_the_report_does_not():
    def cost(size):
        sides, calls = (chain(size, "a"), chain(size, "b")), itertools.count()
        sys.setprofile(lambda *_: next(calls))
        try:
            text = as_markdown(compare(*sides), "HEAD")
        finally:
            sys.setprofile(None)
        return next(calls), len(text)

    (small, _), (large, length) = cost(150), cost(600)
    assert large < 4.5 * small and length < 12_000
