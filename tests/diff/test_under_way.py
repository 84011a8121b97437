"""Changes that every saved run survives, and that still need a word."""

import json

import pytest

from gen.diff.report import as_text
from tests.diff.support import PAY, compared, said
from tests.support import edit

CALL = {"call": {"graph": "pay"}}
WORKS = {
    "call": CALL,
    "each": CALL | {"each": {"in": "items"}},
    "parallel": {"parallel": {"far": CALL, "near": {}}},
    "nested": {"call": {"graph": "outer"}},
}
STEP = {"irreversible": {"guard": "sent"}}
CANCELS = "on_cancel: failed\n"
NEW_FIELD = ("  ok: bool", "  ok: bool\n  note: {type: str, default: ''}")


def line(order, work=CALL, name="shop", version=1, **nodes):
    """Nodes in a row. Those named `wait...` wait, and the others have the work."""
    names, made = order.split(), {}
    for here, to in zip(names, [*names[1:], "done"], strict=True):
        own = {"on": {"go": to}} if here.startswith("wait") else work | {"next": to}
        made[here] = own | nodes.pop(here, {})
    ends = {"done": {"terminal": "success"}, "failed": {"terminal": "failure"}}
    waived = ("missing-approval", "unbounded-wait", "unreachable")
    spec = {
        "name": name,
        "version": version,
        "state": {"items": {"type": "list[int]", "default": []}}
        | ({"sent": "bool"} if work is STEP else {}),
        "start": names[0],
        "on_error": "failed",
        "allow": dict.fromkeys(waived, "not under test"),
        "nodes": made | nodes | ends,
    }
    return json.dumps(spec)


def shop(old, new, old_pay=PAY, new_pay=PAY):
    outer = line("inner", name="outer")
    diffs = compared([old, outer, old_pay], [new, outer, new_pay])
    sides = [side for x in diffs for side in (x.old, x.new)]
    assert [x.message for side in sides for x in side.findings if x.is_error] == []
    return diffs[0]


def cautions(old, new, work=CALL, **nodes):
    diff = shop(line(old, work), line(new, work, version=2, **nodes))
    return said(diff, "caution")


@pytest.mark.parametrize("work", WORKS.values(), ids=WORKS)
def test_a_call_that_changes_sides_is_repeated_or_skipped(work):
    diff = shop(line("refund wait", work), line("wait refund", work, version=2))
    assert (diff.passed, diff.saved_runs) == (True, "caution")
    [text] = said(diff, "caution").splitlines()
    assert "at `wait` may have been through the call of `pay` at `refund`" in text
    [text] = cautions("wait refund", "refund wait", work).splitlines()
    assert "at `wait` had the call of `pay` at `refund` ahead" in text


def test_a_step_is_skipped_but_its_guard_stops_a_repeat():
    text = cautions("wait refund", "refund wait", STEP)
    assert "at `wait` had the step `refund` ahead, and is now past" in text
    assert not cautions("refund wait", "wait refund", STEP)


def test_a_call_is_followed_to_its_new_name_or_a_new_node():
    assert "come to `back`" in cautions(
        "refund wait", "wait back", back={"was": "refund"}
    )
    assert "come to `refund` or `more`" in cautions("refund wait", "refund wait more")
    kept = CALL | {"next": "done"}
    assert "may skip" in cautions("wait refund", "early wait", refund=kept)


def test_another_call_of_the_same_graph_does_not_hide_it():
    assert "`pay` at `one`, and can" in cautions("one wait two", "wait one two")
    assert "`pay` at `two` ahead" in cautions("one wait two", "one two wait")


def test_nor_does_a_way_back_to_the_call():
    looped = line("refund wait", wait={"on": {"go": "done", "again": "refund"}})
    last = line("wait refund")
    assert "the effect again" in said(shop(looped, last), "caution")
    assert "may skip" in said(shop(last, looped), "caution")
    assert not said(shop(looped, line("refund wait")), "caution")


def test_what_stays_on_its_side_or_has_no_effect_needs_no_word():
    assert not cautions("wait refund wait2", "wait wait3 refund wait4 wait2")
    assert not cautions("wait refund", "early wait refund")
    assert not cautions("wait refund", "wait")
    # The fix that the caution gives.
    kept = {"refund": CALL | {"next": "wait"}, "wait": {"on": {"go": "done"}}}
    assert not cautions("refund wait", "wait2 refund2", **kept)
    harmless = line("wait", name="pay")
    diff = shop(line("refund wait"), line("wait refund"), harmless, harmless)
    assert diff.saved_runs == "safe"


def on_version(diff):
    return [x for x in diff.notes if "may not open a run that the new" in x.text]


@pytest.mark.parametrize(
    "pairs",
    [
        NEW_FIELD,
        ("payee: {", "to: {was: payee, "),
        ("approve: hold", "approve: pause", "  hold:", "  pause:\n    was: hold"),
        ("type: str,", "type: str | None,"),
    ],
)
@pytest.mark.parametrize(("extra", "effect"), [("", "change"), (CANCELS, "caution")])
def test_runs_that_old_code_cannot_open_are_told_unless_the_version_rose(
    pairs, extra, effect
):
    old, new = PAY + extra, edit(PAY, *pairs) + extra
    [diff] = diffs = compared(old, new)
    [note] = on_version(diff)
    assert (note.topic, note.effect) == ("version", effect)
    assert "`version: 2`" in note.fix and ("`failed`" in note.text) == bool(extra)
    assert (diff.passed, diff.saved_runs) == (True, "safe")
    assert ("safe to deploy" in as_text(diffs, "HEAD")) != bool(extra)
    assert not on_version(compared(old, new + "version: 2")[0])


def test_a_change_that_old_code_can_read_is_not():
    old = PAY + CANCELS
    [diff] = compared(old, edit(old, "default: 1", "default: 2"))
    assert diff.notes and not on_version(diff)


def test_a_called_graphs_new_field_is_judged_by_the_callers_on_cancel():
    root = json.dumps(
        json.loads(line("refund", WORKS["nested"])) | {"on_cancel": "failed"}
    )
    wider = edit(PAY, *NEW_FIELD)
    [note] = on_version(shop(root, root, PAY, wider))
    assert note.effect == "caution"
    assert not on_version(shop(root, root, PAY, wider + "version: 2"))
