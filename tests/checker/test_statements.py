"""What `gen check` and the design sheet say of the user's rules."""

import json

import pytest

from benchmarks.designs import gates_and_steps
from gen.checks.promises import promises
from gen.checks.statements import statements
from gen.emit import emit
from tests.support import CAPSTONE, check, edit, passed, write

SHOP = """
name: shop
state:
  owed: {type: Decimal, default: "0"}
  note: str
start: charge
on_error: failed
nodes:
  charge: {on_enter: {owed: owed + 1}, next: packing}
  packing:
    nodes:
      wait: {on: {go: ship}}
  ship: {terminal: success}
  failed: {terminal: failure, body: false}
"""
ENFORCED = "the generated code refuses a start, or a write by a body or an event, that breaks it"
DECIMALS = "the proof assumes that Decimals are finite and never rounded"


def stated(rule, more=""):
    [verdict], _ = check(f"{SHOP}{more}rules: {{mine: {rule}}}")
    [statement] = statements(verdict, "`{}`".format)
    return statement[2:]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (
            "{never: ship, until: charge}",
            "`ship` is never entered until `charge` is done",
        ),
        (
            "{never: [charge, packing, {event: go}], after: ship}",
            (
                "after `ship` is done, `charge` or a node in `packing` is never entered"
                " and `go` is never accepted"
            ),
        ),
        (
            "{eventually: [ship, {entered: failed}], after: {event: go}}",
            "after `go` is accepted, no run ends until `ship` is done or `failed` is entered",
        ),
        (
            "{always: owed == 1, at: ship}",
            "`owed == 1` holds whenever `ship` is entered",
        ),
        ("{always: owed >= 0}", "`owed >= 0` holds in every state"),
    ],
)
def test_each_kind_of_rule_in_words(rule, words):
    assert stated(rule)[:2] == ("proved", words)


@pytest.mark.parametrize(
    ("rule", "more", "status", "notes"),
    [
        ("{never: ship, until: charge}", "", "proved", ""),
        ("{always: owed >= 0}", "", "proved", f"{ENFORCED}; {DECIMALS}"),
        ("{never: ship}", "", "broken", "see `broken-rule`"),
        ("{always: owed < 1}", "allow: {mine: Soon.}\n", "waived", f"Soon. {ENFORCED}"),
        ("{never: ship}", "dco: x\n", "unproved", "mend the errors first"),
        (
            "{never: ship, until: charge}",
            "  old: {allow: {unreachable: kept}, next: ship}\n",
            "proved",
            "for a run from `charge`",
        ),
    ],
)
def test_the_result_and_its_notes(rule, more, status, notes):
    assert stated(rule, more)[::2] == (status, notes)


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        ("{never: ship, after: twice}", "after"),
        ("{eventually: charge, after: [twice, {event: again}]}", "after"),
        ("{always: owed < 0, at: twice}", "at"),
        ("{never: charge, after: [twice, ship]}", None),
        ("{always: owed > 0, at: [twice, ship]}", None),
    ],
)
def test_a_rule_that_never_applies_says_so(rule, key):
    spec = edit(SHOP, "{go: ship}", "{go: ship, again: {when: owed > 1, to: twice}}")
    [verdict], _ = check(f"{spec}  twice: {{next: ship}}\nrules: {{mine: {rule}}}")
    [statement] = statements(verdict, str)
    assert statement.status == "proved"
    assert ("never applies" in statement.notes) == bool(key)
    remark = f"it never applies, since no run reaches its `{key}`"
    assert (remark in emit([verdict])["shop.md"]) == bool(key)


def test_what_must_follow_is_not_promised_to_a_run_that_can_wait_for_ever():
    rule = "{eventually: [ship, failed]}"
    assert stated(rule)[2] == "a run that waits for ever does not end"
    timed = edit(SHOP, "{go: ship}", "{go: ship}, after: {delay: 1d, to: ship}")
    [verdict] = passed(f"{timed}rules: {{mine: {rule}}}")
    assert [x.notes for x in statements(verdict, str)] == [""]


def test_a_caller_reports_the_rules_of_the_graphs_that_it_calls(gen, tmp_path):
    child = SHOP + "rules: {paid_first: {never: ship, until: charge}}"
    parent = """
name: parent
allow: {no-failure-path: test}
rules: {once: {never: sell, after: sell}}
start: sell
nodes:
  sell: {call: {graph: shop, input: {note: "'x'"}}, next: done}
  done: {terminal: success, body: false}
"""
    words = "`ship` is never entered until `charge` is done"
    sheet = emit(passed(parent, child))["parent.md"]
    assert (
        "| `once` | proved | after `sell` is done, `sell` is never entered |" in sheet
    )
    assert (
        f"| `paid_first` in each call of [`shop`](shop.md) | proved | {words} |"
        in sheet
    )
    write(tmp_path, {"parent.yaml": parent, "shop.yaml": child})
    out = gen("check", "parent.yaml", "shop.yaml").out
    assert f"  proved   the rule `paid_first` in each call of `shop`: {words}\n" in out
    assert f"  proved   the rule `paid_first`: {words}\n" in out


def test_the_text_of_a_rule_stays_text_on_the_sheet():
    spec = SHOP + """rules: {mine: {always: 'note != "a`|<b>"'}}"""
    assert '| `` note != "a`\\|<b>" `` holds' in emit(passed(spec))["shop.md"]


def test_a_sheet_has_no_section_for_rules_that_are_not_there():
    assert "## Rules" not in emit(passed(CAPSTONE))["capstone.md"]


def test_the_sheet_says_when_an_approval_is_needed():
    conditional = "approval: {field: approved, when: len(draft) > 9}"
    sheet = emit(passed(edit(CAPSTONE, "approval: approved", conditional)))
    assert "needs `approved` when `len(draft) > 9`" in sheet["capstone.md"]


def test_a_loop_that_values_end_is_not_said_to_be_absent():
    spec = edit(
        SHOP,
        *("next: packing", "next: [{when: not again, to: more}, {to: packing}]"),
        *("  note: str", "  again: bool"),
    )
    [verdict] = passed(spec + "  more: {on_enter: {again: true}, next: charge}\n")
    ended = "no values can keep up the loop through `charge` and `more`"
    assert promises(verdict)[1].evidence.startswith(ended)


def test_after_ten_findings_of_a_route_the_rest_are_brief(gen, tmp_path):
    write(tmp_path, {"many.yaml": gates_and_steps(13)})
    out = gen("check", "many.yaml").out
    assert out.count("error[gate-bypass]") == out.count("--> many.yaml:") == 13
    assert out.count("= path:") == out.count("gen run") == 10
    findings = json.loads(gen("check", "many.yaml", "--format", "json").out)["findings"]
    assert all(x["path"] and len(x["other_nodes"]) == 12 for x in findings)
    assert ["example" in x for x in findings] == [True] * 10 + [False] * 3


@pytest.mark.parametrize("each", ["", "each: {in: notes},"])
def test_a_call_that_a_sibling_can_stop_is_said_not_to_end(each):
    child = SHOP + "rules: {tried: {eventually: {entered: charge}}}"
    parent = """
name: parent
allow: {no-failure-path: test}
state: {notes: "list[str]"}
start: sell
nodes:
  sell: {EACH call: {graph: shop, input: {note: "'x'"}}, next: done}
  done: {terminal: success, body: false}
"""
    (said,) = statements(passed(parent.replace("EACH", each), child)[0], str)
    assert ("another item or branch failed" in said.notes) == bool(each)
