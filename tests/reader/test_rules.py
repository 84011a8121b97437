"""Reading the user's rules, their waivers and conditional approvals."""

import json

import pytest

from gen.model.rules import Always, Eventually, Never
from gen.spec import limits
from gen.spec.reader import read_spec
from tests.reader.every_key import RULED
from tests.support import build, edit, only_finding, rules

RULE = "{never: ship, until: charge}"
ALWAYS = "always: asked <= total"
WAIVER = "allow: {harmless: Nobody asks for less than nothing.}"
ITEM = "{field: finance_ok, when: asked > 500}"
ALL_RULES = RULED[RULED.index("rules:") : RULED.index(WAIVER)]


def read(*pairs):
    return read_spec("shop.yaml", edit(RULED, *pairs).encode())


def moments(found):
    return [(moment.kind, *moment.names) for moment in found]


def test_the_spec_is_clean():
    assert rules(RULED) == []


def test_a_rule_may_have_a_name_that_only_the_audit_uses():
    graph, findings = read_spec(
        "shop.yaml", RULED.replace("harmless", "undeclared-key").encode()
    )
    assert (findings, [x.rule for x in graph.waivers]) == ([], ["undeclared-key"])


def test_each_kind_of_rule_is_read_in_order():
    graph, findings = read()
    assert (findings, graph.unread) == ([], frozenset())
    kinds = [type(rule) for rule in graph.rules.values()]
    assert kinds == [Never, Never, Eventually, Always, Always]
    assert [(x.rule, x.node) for x in graph.waivers] == [("harmless", None)]
    assert graph.rules["harmless"].reads == {"tool", "asked"}
    step = graph.nodes["refund"].irreversible
    assert [ref.name for ref in step.approval] == ["legal_ok", "finance_ok"]
    assert {k: x.text for k, x in step.needed_when.items()} == {
        "finance_ok": "asked > 500"
    }


@pytest.mark.parametrize(
    ("rule", "key", "expected"),
    [
        (RULE, "never", [("entered", "ship")]),
        (RULE, "until", [("done", "charge")]),
        (RULE, "after", []),
        ("{never: ship, after: charge}", "after", [("done", "charge")]),
        ("{eventually: ship}", "eventually", [("done", "ship")]),
        ("{always: total, at: ship}", "at", [("entered", "ship")]),
        ("{always: total, at: {entered: ship}}", "at", [("entered", "ship")]),
        ("{never: {done: ship}}", "never", [("done", "ship")]),
        ("{never: {event: approve}}", "never", [("event", "approve")]),
        ("{never: [ship, {entered: ship}]}", "never", [("entered", "ship")]),
        ("{never: {done: review}}", "never", [("entered", "legal", "finance")]),
        ("{eventually: review}", "eventually", [("entered", "legal", "finance")]),
    ],
)
def test_what_a_moment_stands_for(rule, key, expected):
    graph, findings = read(RULE, rule)
    assert moments(getattr(graph.rules["paid_first"], key)) == expected
    assert findings == []


RULES = [
    ("{never: shp}", "unknown-node", "`ship`", "shp"),
    ("{never: ship, until: [charge, revew]}", "unknown-node", "`review`", "revew"),
    ("{never: {done: END}}", "unknown-node", "`terminal", "END"),
    ("{never: close}", "unknown-node", "`{event: close}`", "close"),
    ("{never: {done: close}}", "unknown-node", "`{event: close}`", "close"),
    ("{always: total, at: close}", "unknown-node", "that it leads to", "close"),
    ("{never: {event: aprove}}", "bad-value", "`approve`", "aprove"),
    ("{never: {event: zzz}}", "bad-value", "no node accepts", "zzz"),
    ("{never: {event: ship}}", "bad-value", "`{entered: ship}`", "ship"),
    ("{never: ship, always: total}", "bad-value", "of its own", "always"),
    ("{eventually: ship, never: ship}", "bad-value", "of its own", "never"),
    ("{eventually: ship, until: charge}", "bad-value", "`{never: C", "until"),
    ("{eventually: ship, at: charge}", "bad-value", "takes no `at`", "at"),
    ("{never: ship, at: charge}", "bad-value", "takes no `at`", "at"),
    ("{always: total, after: charge}", "bad-value", "under `at`", "after"),
    ("{always: total, until: nowhere}", "bad-value", "under `at`", "until"),
    ("{always: total, at: {done: ship}}", "bad-value", "takes no `done`", "done"),
    ("{always: total, at: {event: ask}}", "bad-value", "takes no `event`", "event"),
    ("{never: []}", "bad-value", "is empty", "never"),
    ("{never: ship, after: []}", "bad-value", "remove it", "after"),
    ("{never: ship, until: }", "bad-value", "is empty", "until"),
    ("{always: total, at: null}", "bad-value", "is empty", "at"),
    ("{never: [[ship]]}", "bad-value", "a name", "["),
    ("{never: {entered: ship, done: ship}}", "bad-value", "a list of moments", "done"),
    ("{never: {entered: [ship, closed]}}", "bad-value", "`[{entered: A}", "["),
    ("{never: {}}", "bad-value", "`{done: NODE}`", "{"),
    ("{never: {enterd: ship}}", "unknown-key", "`entered`", "enterd"),
    ("{never: {node: ship}}", "unknown-key", "`done`", "node"),
    ("{never: {failed: ship}}", "unknown-key", "`on_error`", "failed"),
    ("{never: {done: ship, when: total}}", "unknown-key", "no condition", "when"),
    ("{never: {done: ship, until: charge}}", "unknown-key", "beside", "until"),
    ("{never: total > 0}", "unknown-node", "`{always: ", "total"),
    ("{eventually: paid_back}", "unknown-node", "is a field", "paid_back"),
    ("{nevr: ship}", "unknown-key", "`never`", "nevr"),
    ("{never: ship, untill: charge}", "unknown-key", "`until`", "untill"),
    ("{never: ship, before: charge}", "unknown-key", "`until`", "before"),
    ("{never: ship, when: total}", "unknown-key", "`always`", "when"),
    ("{never: ship, doc: Pay first.}", "unknown-key", "comment", "doc"),
    ("{never: ship, allow: It is fine.}", "unknown-key", "at the top", "allow"),
    ("{after: ship}", "bad-value", "`{never: NODE}`", "paid_first"),
    ("{}", "bad-value", "has no `never`", "paid_first"),
    ("", "bad-value", "has no `never`", "paid_first"),
    ("total > 0", "bad-value", "`{always: CONDITION}`", "total"),
    ("[{never: ship}]", "bad-value", "a mapping", "["),
]
CONDITIONS = [
    ("totl > 0", "unknown-field", "`total`", "totl"),
    ("state.total > 0", "unknown-field", "without `state.`", "state"),
    ("total > 'x'", "bad-condition", "int", "'x'"),
    ("total = 0", "bad-condition", "expression", "total"),
    ("tool != 'delte'", "bad-condition", "`delete`", "'delte'"),
    ("\"tool in ['search', 'delte']\"", "bad-condition", "`delete`", "'delte'"),
    ("problem == ''", "bad-condition", "the error field", "problem"),
    ("event.asked > 0", "unknown-field", "only a row of `on`", "event"),
    ("ship", "bad-condition", "is a node", "ship"),
    ("\"'total > 0'\"", "bad-condition", "not a condition", "\"'"),
    ("500", "bad-condition", "not a condition", "500"),
    ("null", "bad-condition", "not a condition", "null"),
    ("[total > 0, asked > 0]", "bad-value", "`and`", "["),
    ("{total: 0}", "bad-condition", "an expression is expected", "{"),
    ('""', "bad-condition", "an expression is expected", '""'),
]
APPROVALS = [
    ("{field: financ_ok, when: asked}", "unknown-field", "`finance_ok`", "financ_ok"),
    ("{field: asked, when: asked}", "bad-type", "a bool field", "asked"),
    ("{when: asked > 500}", "bad-value", "no `field`", "{"),
    ("{feld: finance_ok, when: asked}", "unknown-key", "`field`", "feld"),
    ("{field: finance_ok, if: asked}", "unknown-key", "`when`", "if"),
    ("{finance_ok: asked > 500}", "unknown-key", "`field`", "finance_ok"),
    ("{field: [finance_ok], when: asked}", "bad-value", "a name", "["),
    ("{field: legal_ok, when: asked}", "bad-value", "twice", "legal_ok, when"),
]
SLIPS = [(RULE, *slip) for slip in RULES] + [(ITEM, *slip) for slip in APPROVALS]
SLIPS += [(ALWAYS, f"always: {text}", *rest) for text, *rest in CONDITIONS]
SLIPS += [("when: asked > 500", f"when: {text}", *rest) for text, *rest in CONDITIONS]
SLIPS += [
    ("paid_first:", "gate-bypass:", "bad-name", "gen's own", "gate-bypass"),
    ("paid_first:", "syntax:", "bad-name", "gen's own", "syntax"),
    ("paid_first:", '" ":', "bad-name", "no name", '" "'),
    ("paid_first:", "settles:", "duplicate-key", "twice", "settles"),
    ("rules:", "rule:", "unknown-key", "`rules`", "rule"),
    ("rules:", "invariants:", "unknown-key", "`rules`", "invariants"),
    (ALL_RULES, f"rules: [{RULE}]\n", "bad-value", "`rules: {NAME: ", "["),
    (ALL_RULES, f"rules: {RULE}\n", "bad-value", "needs a name", "rules"),
    (ALL_RULES, "rules: {never: {done: ship}}\n", "bad-value", "needs a name", "rules"),
    ("ship: {next", "ship: {rules: {}, next", "unknown-key", "at the top", "rules"),
    ("{harmless: No", "{harmles: No", "bad-value", "`harmless`", "harmles"),
    ("{harmless: No", "{zzz: No", "bad-value", "`harmless`", "zzz"),
    ("{harmless: No", "{broken-rule: No", "bad-value", "RULE_NAME", "broken-rule"),
    ("{harmless: No", "{unproved-rule: No", "bad-value", "RULE_NAME", "unproved-rule"),
    ("{harmless: No", "{undefined-name: No", "bad-value", "`gen audit`", "undefined"),
    (WAIVER, "allow: {harmless: }", "bad-value", "no reason", "harmless"),
    ("ship: {", "ship: {allow: {settles: x}, ", "bad-value", "at the top", "settles"),
    ("[refund, review]", "refnd", "unknown-node", "`refund`", "refnd"),
    (
        "guard: paid_back",
        "guard: paid_back\n      when: asked",
        "unknown-key",
        "{field",
        "when",
    ),
    # A slip elsewhere is not reported again at each rule that names the same thing.
    ("ask: {to: review", "ask: {to: revew", "unknown-node", "`review`", "revew"),
    ("    on:\n      ask", "    om:\n      ask", "unknown-key", "`on`", "om"),
    ("\nnodes:", "\nstates:", "unknown-key", "`nodes`", "states"),
    ("\nstate:", "\nstat:", "unknown-key", "`state`", "stat"),
    ("{type: Tool", "{type: Tol", "bad-type", "`Tool`", "Tol"),
]


@pytest.mark.parametrize(("old", "new", "rule", "says", "at"), SLIPS)
def test_one_slip_gives_one_error_at_its_place(old, new, rule, says, at):
    finding = only_finding(edit(RULED, old, new))
    assert (finding.rule, finding.is_error) == (rule, True)
    assert says in f"{finding.message} {finding.help}"
    line, column, _ = finding.span
    assert finding.source.line(line)[column - 1 :].startswith(at)


@pytest.mark.parametrize("rule", [slip[0] for slip in RULES])
def test_a_refused_rule_is_left_out_whole_and_bears_on_nothing_else(rule):
    graph, _ = read(RULE, rule, "{harmless:", "{paid_first:")
    assert "paid_first" not in graph.rules and len(graph.rules) == 4
    assert (graph.unread, graph.waivers) == ({"rules", "rules everywhere"}, ())


def test_the_same_slip_in_two_rules_is_reported_at_both():
    spec = edit(RULED, "{never: ship,", "{never: shp,", "{entered: refund}", "shp")
    assert rules(spec) == ["unknown-node"] * 2


def test_an_event_that_every_node_opts_out_of_is_not_accepted():
    spec = """
        on: {stop: end}
        rules: {goes_on: {never: {event: stop}}}
        start: wait
        nodes:
          wait: {on: {go: end, stop: null}}
          end: {terminal: failure, body: false}
    """
    assert "no node accepts" in only_finding(spec, errors=True).message


@pytest.mark.parametrize("old", ["asked <= total", "asked > 500"])
@pytest.mark.parametrize(
    "condition",
    [
        "'delte' == tool",
        "tool not in ('search', 'delte')",
        "tool in {'delte'}",
        "maybe != 'delte'",
        "'delte' not in used",
        "'delte' in counts",
        "counts['delte'] > 0",
        "used[0] == 'delte'",
        "used == ['delte']",
        "call.tool == 'delte'",
    ],
)
def test_a_misspelt_member_is_caught_wherever_it_stands(old, condition):
    fields = """  Call: {tool: Tool}
events:
  ask: {asked: int}
state:
  maybe: Tool | None
  used: list[Tool]
  counts: dict[Tool, int]
  call: Call
"""
    spec = edit(RULED, "events:\n  ask: {asked: int}\nstate:\n", fields)
    finding = only_finding(edit(spec, old, json.dumps(condition)))
    assert finding.is_error and "did you mean `delete`" in finding.help


def test_arithmetic_alone_is_a_warning():
    graph, [finding] = read(ALWAYS, "always: total - asked")
    assert not finding.is_error and "within_total" in graph.rules


def test_an_item_with_no_when_is_always_needed():
    graph, findings = read(ITEM, "{field: finance_ok}")
    step = graph.nodes["refund"].irreversible
    assert (findings, len(step.approval), step.needed_when) == ([], 2, {})


def test_too_many_rules_are_refused():
    def spec(count):
        many = {f"r{n}": {"eventually": "a"} for n in range(count)}
        ends = {"a": {"terminal": "success", "body": False}}
        return json.dumps({"rules": many, "start": "a", "nodes": ends}).encode()

    assert read_spec("g.json", spec(limits.RULES))[1] == []
    assert only_finding(spec(limits.RULES + 1), file="g.json").rule == "too-large"


WORDS = """
    types: {Rule: [never, always]}
    state:
      rules: {type: Rule, default: never}
      event: {type: int, default: 0}
      when: bool
      field: bool
    start: rules
    on_error: "null"
    nodes:
      rules: {gate: {field: when}, on: {approve: never, event: "null", done: "null"}}
      never: {irreversible: {guard: field, approval: [when, when]}, next: entered}
      entered: {terminal: success, body: false}
      "null": {terminal: failure, body: false}
"""


def test_the_new_words_are_still_free_as_names():
    assert rules(WORDS) == [] and build(WORDS).start().current == "rules"


def test_and_rules_can_speak_of_those_names():
    own = """    rules:
      never: {never: never, until: {event: approve}}
      always: {always: "event == 0 or rules in ['never', 'always']"}
      done: {eventually: [entered, null]}
      at: {never: null, after: {entered: entered}}
    start:"""
    spec = edit(WORDS, "    start:", own)
    assert rules(spec) == [] and build(spec).start().current == "rules"
