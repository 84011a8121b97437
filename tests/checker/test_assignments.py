"""Assignments count as writes, in the order in which a move makes them."""

import pytest

from tests.support import check, edit, only_finding, rules

SPEC = """
name: pay
state:
  amount: {type: int, default: 0}
  order: {type: int, reducer: const}
  tries: {type: int, default: 0}
  why: str
  ok: bool
  paid: bool
error_field: why
start: confirm
on_error: failed
nodes:
  asking:
    #asking
    nodes:
      confirm:
        #confirm
        gate: {field: ok, covers: [amount]}
        on:
          approve: {to: pause}
          #stay
      pause:
        #pause
        after: {delay: 1m, to: send}
  paying:
    #paying
    nodes:
      send:
        #send
        irreversible: {guard: paid, approval: ok}
        next: [{to: done}]
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
WRITE = "{amount: 777}"


@pytest.mark.parametrize(
    "change",
    [
        ("#confirm", f"on_exit: {WRITE}"),
        ("#pause", f"on_enter: {WRITE}"),
        ("#pause", f"on_exit: {WRITE}"),
        ("#pause", f"on: {{edit: {{set: {WRITE}}}}}"),
        ("#asking", f"on: {{edit: {{set: {WRITE}}}}}"),
        ("to: send}", f"to: send, set: {WRITE}}}"),
        ("#asking", f"on_exit: {WRITE}"),
        ("#asking", f"after: {{delay: 1d, to: pause, set: {WRITE}}}"),
        ("#paying", f"on_enter: {WRITE}"),
        ("#send", f"on_enter: {WRITE}"),
    ],
)
def test_a_write_after_the_approval_is_pointed_at(change):
    spec = edit(SPEC, *change)
    [finding] = [f for f in check(spec)[1] if f.rule == "stale-approval"]
    assert WRITE in spec.splitlines()[finding.span.line - 1]
    assert (finding.path[0], finding.path[-1]) == ("confirm", "send")


@pytest.mark.parametrize(
    "change",
    [
        ("#asking", f"on_enter: {WRITE}"),
        ("#confirm", f"on_enter: {WRITE}"),
        ("#stay", f"edit: {{set: {WRITE}}}"),
        ("{to: pause}", f"{{to: pause, set: {WRITE}}}"),
        ("{to: pause}", f"[{{when: amount < 1, set: {WRITE}}}, {{to: pause}}]"),
        ("{to: done}", f"{{to: done, set: {WRITE}}}"),
        ("#send", f"on_exit: {WRITE}"),
        ("#paying", f"on_exit: {WRITE}"),
    ],
)
def test_a_write_before_the_approval_or_after_the_step_is_safe(change):
    assert rules(edit(SPEC, *change)) == []


def test_a_group_is_not_entered_by_a_move_that_a_limit_turns_away():
    detour = f"""  aside:
    on_enter: {WRITE}
    nodes:
      check: {{limit: {{max: 1, else: send}}, next: done}}
  paying:
"""
    spec = edit(SPEC, "to: send}", "to: check}", "  paying:\n", detour)
    spec = edit(spec, "start: confirm", "start: check", "next: done}", "next: confirm}")
    assert rules(spec) == []
    assert rules(edit(spec, "#asking", f"on_exit: {WRITE}")) == ["stale-approval"]


def test_a_node_that_fails_is_still_left():
    work = f"on_exit: {WRITE}\n        on_error: send"
    spec = edit(SPEC, "after: {delay: 1m, to: send}", "next: done", "#pause", work)
    assert rules(spec) == ["stale-approval"]
    assert rules(edit(spec, f"on_exit: {WRITE}", "writes: [amount]")) == []


def test_a_timer_never_approves():
    finding = only_finding(edit(SPEC, "#confirm", "after: {delay: 1d, to: send}"))
    assert finding.rule == "gate-bypass" and "a timer never approves" in finding.help


@pytest.mark.parametrize(
    "value", ["order: 1", "ok: true", "paid: false", "tries: 0", "why: why"]
)
@pytest.mark.parametrize(
    "place, text",
    [
        ("#asking", "on_enter: {%s}"),
        ("#send", "on_exit: {%s}"),
        ("#stay", "edit: {set: {%s}}"),
        ("to: send}", "to: send, set: {%s}}"),
        ("#asking", "after: {delay: 1d, to: done, set: {%s}}"),
    ],
)
def test_no_assignment_touches_a_const_or_owned_field(place, text, value):
    limit = "limit: {max: 1, else: failed, counter: tries}"
    spec = edit(SPEC, "#pause", limit, place, text % value)
    assert rules(spec) == ["protected-field"]


def test_a_call_cannot_preset_a_field_that_only_assignments_write():
    top = """
start: work
on_error: failed
nodes:
  work: {call: {graph: pay, input: {order: 1, amount: 5}}, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
    child = edit(SPEC, "#stay", f"edit: {{set: {WRITE}}}")
    assert only_finding(top, child).rule == "protected-field"
    assert check(child)[0][0].facts.assigned == ("amount",)
    assert rules(top, edit(child, "edit: {", "edit: {writes: [amount], ")) == []
    assert (
        rules(top, edit(child, "amount: {type: int, default: 0}", "amount: int")) == []
    )


@pytest.mark.parametrize("value, found", [(-3, []), (-4, ["bad-condition"])])
def test_a_negative_number_fits_a_literal_that_lists_it(value, found):
    spec = f"""
    state: {{level: {{type: "Literal[-3, 0]", default: 0}}}}
    start: done
    nodes:
      done: {{terminal: success, body: false, on_enter: {{level: {value}}}}}
      failed: {{terminal: failure, body: false, allow: {{unreachable: It is a test.}}}}
    """
    assert rules(spec) == found
