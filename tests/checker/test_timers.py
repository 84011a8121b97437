"""Timers and deadlines: loops, the length of a run, and the waits that never end."""

import pytest

from gen.analysis.waits import endless_waits
from tests.support import edit, only_finding, passed, rules

POLL = """
kind: KIND
start: sleep
nodes:
  sleep:
    after: {delay: 1m, to: sleep}
    on: {stop: done, fail: failed}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
REMINDER = """
state: {sent: bool, pause: {type: timedelta | None, default: null}}
start: open
on_error: failed
nodes:
  open:
    after: {delay: 1d, to: remind}
    nodes:
      wait: {on: {answer: done}}
      remind:
        irreversible: {guard: sent}
        allow: {missing-approval: It is only an email.}
        next: wait
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize("kind", ["workflow", "machine"])
def test_a_loop_of_timers_is_unbounded_unless_limited_or_waived(kind):
    spec = edit(POLL, "KIND", kind)
    finding = only_finding(spec)
    assert (finding.rule, finding.path) == ("unbounded-loop", ("sleep", "sleep"))
    assert "a timer fires with nobody there" in finding.message
    waived = edit(
        spec, "  sleep:\n", "  sleep:\n    allow: {unbounded-loop: A heartbeat.}\n"
    )
    assert rules(waived) == [] and passed(waived)[0].max_steps is None
    limited = edit(spec, "  sleep:\n", "  sleep:\n    limit: {max: 3, else: failed}\n")
    assert passed(limited)[0].max_steps == 4


@pytest.mark.parametrize(
    "waived, left", [("loop", "unbounded-wait"), ("wait", "unbounded-loop")]
)
def test_a_waiver_of_one_loop_rule_does_not_hide_the_other(waived, left):
    allow = f"  sleep:\n    allow: {{unbounded-{waived}: Meant.}}\n"
    spec = edit(
        POLL, "KIND", "workflow", "  sleep:\n", allow, "stop:", "ping: log, stop:"
    )
    finding = only_finding(spec + "  log: {body: false, next: sleep}\n")
    assert (finding.rule, "log" in finding.path) == (left, left == "unbounded-wait")


def test_a_stay_is_no_loop_no_step_and_no_way_out():
    spec = edit(
        POLL,
        "KIND",
        "machine",
        "after: {delay: 1m, to: sleep}",
        "",
        "stop:",
        "ping: {}, stop:",
    )
    assert passed(spec)[0].max_steps == 2
    assert "no-way-out" in rules(edit(spec, ", stop: done, fail: failed", ""))


def test_a_reminder_is_no_loop_and_is_sent_once():
    assert rules(REMINDER) == []
    bounds = passed(REMINDER)[0].bounds
    assert (bounds.max_steps, bounds.exact, bounds.entries["remind"]) == (4, True, 1)


def test_a_reminder_that_leaves_its_group_starts_the_deadline_again():
    spec = edit(REMINDER, "next: wait", "next: log") + "  log: {next: open}\n"
    assert sorted(rules(spec)) == ["repeated-effect", "unbounded-loop"]


def test_a_reminder_that_an_event_can_also_send_is_repeated():
    spec = edit(
        REMINDER,
        "{on: {answer",
        "{limit: {max: 3, else: done}, on: {nudge: remind, answer",
    )
    assert rules(spec) == ["repeated-effect"]


def test_a_wait_that_only_a_spent_deadline_could_end_has_no_way_out():
    spec = edit(REMINDER, "{answer: done}", "{note: {}}", "next: wait", "next: pick")
    spec = edit(
        spec, "      remind:", "      pick: {goto: [wait, done]}\n      remind:"
    )
    finding = only_finding(spec)
    assert (finding.rule, finding.node) == ("no-way-out", "wait")


@pytest.mark.parametrize(
    "changes, why",
    [
        ((), "the deadline of `open` may have fired already"),
        (("next: wait", "next: done"), None),
        (("next: wait", "next: done", "1d", "pause"), "`pause` may be None"),
        (("{on: {answer", "{after: {delay: 3d, to: done}, on: {answer"), None),
    ],
)
def test_which_waits_can_last_forever(changes, why):
    found = endless_waits(passed(edit(REMINDER, *changes))[0].facts)
    assert [(wait.at, wait.why) for wait in found] == ([("wait", why)] if why else [])
