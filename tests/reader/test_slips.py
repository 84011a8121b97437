"""One slip in a spec with groups, time, events and assignments gives one finding."""

import pytest

from tests.reader.every_key import ORDER
from tests.support import check, edit, only_finding, rules

IN_GROUP = "    doc: Until"
GRACE = "after: {delay: grace, to: closed}"


def on_the_group(line):
    return IN_GROUP, f"    {line}\n{IN_GROUP}"


def beside_waiting(line):
    return "      waiting:", f"      {line}\n      waiting:"


def test_the_spec_is_clean():
    assert rules(ORDER) == []


@pytest.mark.parametrize(
    ("old", "new", "ours"),
    [
        ("start: reserve", "initial: reserve", "start"),
        ("start: awaiting", "initial: awaiting", "start"),
        ("start: reserve", "StartAt: reserve", "start"),
        ("\nnodes:", "\nstates:", "nodes"),
        ("    nodes:\n      charge", "    states:\n      charge", "nodes"),
        ("        nodes:", "        node:", "nodes"),
        ("on_enter: {stage", "entry: {stage", "on_enter"),
        ("on_enter: {refunded", "onEntry: {refunded", "on_enter"),
        ("on_enter: {refunded", "set: {refunded", "on_enter"),
        ("on_exit: {tries", "exit: {tries", "on_exit"),
        ("on_exit: {asked", "exit: {asked", "on_exit"),
        ("- when: refunded", "- guard: refunded", "when"),
        ("- when: refunded", "- cond: refunded", "when"),
        ("timeout: 30s", "guard: charged", "when"),
        ("  to: finance", "  target: finance", "to"),
        ("14d, to:", "14d, target:", "to"),
        ("{to: ship", "{target: ship", "to"),
        ("next: unpaid", "target: unpaid", "next"),
        ("next: unpaid", "always: unpaid", "next"),
        ("  set: {asked", "  actions: {asked", "set"),
        ("on_error: {Time", "catch: {Time", "on_error"),
        ("on_error: release", "catch: release", "on_error"),
        ('on_error: {"shop', 'Catch: {"shop', "on_error"),
        ("closed: {terminal: success", "closed: {type: final", "terminal: success"),
        ("attempts: 3", "MaxAttempts: 3", "attempts"),
        ("events:", "evnts:", "events"),
        ("after: {delay: [", "aftr: {delay: [", "after"),
        ("limit: {max: 3", "limt: {max: 3", "limit"),
    ],
)
def test_a_key_from_elsewhere_gets_the_name_of_ours(old, new, ours):
    finding = only_finding(edit(ORDER, old, new))
    assert finding.rule == "unknown-key" and f"`{ours}`" in finding.help


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        (*beside_waiting("h: {type: history, history: deep, target: x}"), "history"),
        (*on_the_group("history: true"), "history states"),
        (*on_the_group("type: parallel"), "parallel regions"),
        (*on_the_group("parallel: true"), "parallel regions"),
        ("name: order", "type: parallel", "parallel regions"),
        ("        nodes:", "        regions:", "parallel regions"),
        ("mail: {}", "mail: {nodes: {a: {next: a}}}", "parallel regions"),
    ],
)
def test_history_and_regions_are_said_to_be_unsupported(old, new, what):
    finding = only_finding(edit(ORDER, old, new))
    assert finding.rule == "unsupported"
    assert finding.message.startswith(what) and "not supported" in finding.message


GROUPS = [
    ("start: awaiting_payment", "start: ship", "bad-value", "not inside"),
    ("start: awaiting_payment", "start: awaiting_paymnt", "unknown-node", "did you"),
    (*on_the_group("limit: {max: 3, else: failed}"), "unknown-key", "inside it"),
    (*on_the_group("gate: {field: finance_ok}"), "unknown-key", "inside it"),
    (*on_the_group("writes: [note]"), "unknown-key", "inside it"),
    (*on_the_group("next: ship"), "unknown-key", "inside it"),
    (*on_the_group("timeout: 3s"), "unknown-key", "`after: "),
    (*on_the_group("on_error: failed"), "duplicate-key", "twice"),
    (*beside_waiting("empty: {nodes: {}}"), "bad-value", "has no nodes"),
    (*beside_waiting("empty: {nodes: [a]}"), "bad-value", "a mapping"),
    (*beside_waiting("ship: {terminal: success}"), "bad-name", "unique"),
    (*beside_waiting("unpaid: {terminal: success}"), "bad-name", "unique"),
    ("reset: dunning", "reset: waiting", "bad-value", "`awaiting_payment`"),
    ("{abandon: null}", "{abandn: null}", "bad-value", "did you mean `abandon`"),
    ("{pay: charge}", "{pay: }", "bad-value", "not inherited"),
    ("on: {cancel: release}", "on: {cancel: null}", "bad-value", "not inherited"),
    ("next: unpaid", "next: unpaid\n    start: x", "unknown-key", "beside `nodes`"),
]
TIME = [
    ("delay: 14d", "until: a + b", "bad-value", "work it out in `on_enter`"),
    ("timeout: 30s", "after: {delay: 1s, to: failed}", "conflicting-exits", "timeout"),
    ("timeout: 30s", "timeout: 0s", "bad-value", "more than zero"),
    ("timeout: 30s", "timeout: 30 seconds", "bad-value", "`90s`"),
    (GRACE, "timeout: 30s", "bad-value", "`after: "),
    (GRACE, "after: 30s", "bad-value", "{delay: 30m, to: NODE}"),
    (GRACE, "after: {3000: closed}", "unknown-key", "`delay`"),
    ("delay: grace", "delay: closes", "bad-type", "`until: closes`"),
    ("delay: grace", "delay: grce", "unknown-field", "`grace`"),
    ("delay: grace", "delay: [1s]", "bad-value", "needs a `limit`"),
    ("delay: grace", "delay: 1s, until: closes", "bad-value", "not both"),
    ("delay: grace, ", "", "bad-value", "no `delay`"),
    ("delay: 14d", "delay: [14d]", "bad-value", "a group has no limit"),
    ("delay: 14d", "delay: 3661d", "bad-value", "at most `3660d`"),
    ("delay: 14d", "delay: 14", "bad-value", "add a unit"),
    ("delay: 14d", "delay: -1s", "bad-value", "a duration"),
    ("until: closes", "until: grace", "bad-type", "`delay: grace`"),
    ("default: null", "default: 2026-01-01T00:00", "bad-value", "time zone"),
]
EVENTS = [
    ("events:", "events:\n  abandn: {}", "bad-value", "did you mean `abandon`"),
    ("  refund: {amount", "  refnd: {amount", "bad-value", "did you mean `refund`"),
    ("approve: {by: str}", "approve: [by]", "bad-value", "a mapping"),
    ("      approve:", "      aprove:", "bad-value", "no `approve` event"),
    ("{by: str}", "{by: strr}", "bad-type", "`str`"),
    ("{by: str}", "{by: {type: str, reducer: add}}", "unknown-key", "`state`"),
    ("event.amount <=", "event.amont <=", "unknown-field", "`amount`"),
    ("event.amount <=", "event <=", "bad-condition", "`event.NAME`"),
    ("event.by not", "event.by + 1 not", "bad-condition", "str and int"),
    ("tries + 1}}}", "event.n}}}", "unknown-field", "`events: {nudge: {n: TYPE}}`"),
    ('note: {type: str, default: ""}}', "note: int}", "bad-type", "does not fit"),
    ("signers, to: record}", "signers}", "bad-value", "does not approve"),
    ("next: {to: ship, ", "next: {", "bad-value", "no `to`"),
]
ASSIGNMENTS = [
    ("closed: {", "closed: {on_exit: {tries: 0}, ", "bad-value", "never applies"),
    ("refunded + asked}", "event.amount}", "unknown-field", "only a row of `on`"),
    ("refunded + asked}", "refunded / asked}", "bad-condition", "may be zero"),
    ("{refunded: refunded", "{refunde: refunded", "unknown-field", "`refunded`"),
    ("asked: 0.00", "asked: note", "bad-condition", "takes Decimal here, not str"),
    ("asked: 0.00", "asked: ", "bad-condition", "an expression is expected"),
    ('"list[str]"', "listt", "bad-type", "not a type"),
    ("asked: {type: Decimal", "asked: {type: Decimol", "bad-type", "`Decimal`"),
    ("\"'paid'\"", "paid", "unknown-field", "`stage: \"'paid'\"`"),
    ("\"'paid'\"", "\"'payd'\"", "bad-condition", "did you mean `paid`"),
    ("\"'paid'\"", "note", "bad-condition", "irreversible step must not fail"),
    ("\"'paying'\"", "note", "bad-condition", "`on_enter` must not fail"),
    ("signers: []", "note: hello there", "bad-condition", "quotes inside"),
]
DECLINED = '"shop.errors:Declined"'
ERRORS = [
    ("TimeoutError:", "TimeoutErr:", "bad-value", "`TimeoutError`"),
    ("TimeoutError:", "KeyboardInterrupt:", "bad-value", "not an `Exception`"),
    ("TimeoutError:", "builtins:int:", "bad-value", "not a built-in exception"),
    ("TimeoutError: release", "TimeoutError: releas", "unknown-node", "`release`"),
    (", else: failed}", "}", "bad-value", "no `else`"),
    (", else: failed}", ", default: failed}", "bad-value", "`else` takes"),
    (DECLINED, "shop.errors.Declined", "bad-value", "`shop.errors:Declined`"),
    (DECLINED, "Declined", "bad-value", "`module:Class`"),
    ("only: [OSError]", "only: []", "bad-value", "nothing would be retried"),
    ("only: [OSError]", "only: [PermissionError]", "bad-value", "never retried"),
    ("never: [PermissionError]", "never: [IOError]", "bad-value", "has `IOError`"),
    ("backoff: 500ms", "backoff: 400d", "bad-value", "at most `366d`"),
    ("key: order_id", "key: closes", "bad-condition", "never None"),
    ("key: order_id", "key: [order_id, 1.5]", "bad-condition", "cannot be float"),
    ("key: order_id", "key: signers + signers", "bad-condition", "cannot be list"),
    ("key: order_id", "key: signers", "bad-condition", "cannot be list[str]"),
    ("key: order_id", "key: ordr_id", "unknown-field", "`order_id`"),
]


@pytest.mark.parametrize(
    ("old", "new", "rule", "says"), [*GROUPS, *TIME, *EVENTS, *ASSIGNMENTS, *ERRORS]
)
def test_one_slip_gives_one_error(old, new, rule, says):
    finding = only_finding(edit(ORDER, old, new))
    assert (finding.rule, finding.is_error) == (rule, True)
    assert says in f"{finding.message} {finding.help}"


@pytest.mark.parametrize(
    ("old", "new", "rule", "says"),
    [
        ("key: order_id", "key: \"'k'\"", "unsafe-key", "only once for many runs"),
        ("events:", "events:\n  spare: {}", "bad-value", "no `on` accepts"),
        (
            "TimeoutError:",
            "OSError: failed, TimeoutError:",
            "shadowed-edge",
            "`OSError`",
        ),
        (DECLINED, f"Exception: failed, {DECLINED}", "shadowed-edge", "`Exception`"),
    ],
)
def test_what_only_does_nothing_is_one_warning(old, new, rule, says):
    finding = only_finding(edit(ORDER, old, new))
    assert (finding.rule, finding.is_error) == (rule, False)
    assert says in f"{finding.message} {finding.help}"


def test_a_slip_in_a_group_hides_no_finding_outside_it():
    waiver = "    allow: {unbounded-wait: A customer may ask again.}\n"
    spec = edit(ORDER, *on_the_group("limit: {max: 3, else: failed}"), waiver, "")
    assert rules(spec) == ["unknown-key", "unbounded-wait"]


def test_a_slip_in_one_nested_node_hides_none_in_another():
    waiver = "        allow: {missing-approval: Checking out is the consent.}\n"
    twice = "on: {pay: charge}\n            on: {}"
    spec = edit(ORDER, "on: {pay: charge}", twice, waiver, "")
    assert rules(spec) == ["missing-approval", "duplicate-key"]


def test_error_classes_on_a_node_with_no_body_are_a_warning():
    on_error = "on_error: {OSError: release, else: failed}\n    on_enter: {refunded"
    finding = only_finding(edit(ORDER, "on_enter: {refunded", on_error))
    assert not finding.is_error and "only `else`" in finding.message


def test_more_delays_than_entries_are_a_warning():
    finding = only_finding(edit(ORDER, "max: 3", "max: 2"))
    assert not finding.is_error and "never used" in finding.message


CHILD = "{name: child, kind: machine, start: a, nodes: {a: {terminal: success}}}"
CALLS = "mail: {call: {graph: child}"


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (("mail: {", CALLS), []),
        (("mail: {", CALLS + ", timeout: 1s"), ["unsupported"]),
        (("mail: {", CALLS + ", writes: [note]"), ["bad-value"]),
        (("mail: {", CALLS, "  ship:", "  ship:\n    timeout: 1s"), ["unsupported"]),
        (("timeout: 30s", "timeout: 30s\n    call: {graph: child}"), ["unsupported"]),
    ],
)
def test_a_call_has_no_timeout_or_writes(pairs, expected):
    assert [f.rule for f in check(edit(ORDER, *pairs), CHILD)[1]] == expected
