"""The order's rules are proved, and each fault that is planted in its spec breaks one."""

import json
import shlex

import pytest

from tests.sizes import IS_LONG
from tests.support import DATA, ROOT, check, edit, write

ORDER = (ROOT / "specs" / "order.yaml").read_text()
COMPENSATE = ORDER[ORDER.index("  compensate:\n") : ORDER.index("  after_sale:\n")]
WIND_UP = ORDER[ORDER.index("  wind_up:\n") : ORDER.index("  release: {")]
UNDO_CHARGE = "      - {when: charged and not compensated, to: compensate}\n"
PAID_BACK = "next: [{to: release, set: {refunded: refunded + owed, owed: 0}}]"
FLIP_ROUTING = ("event.amount > 500", "event.amount <= 500")
FLIP_APPROVAL = ("when: asked > 500", "when: asked <= 500")
SWAP_TARGETS = (
    *("to: finance\n", "to: SWAPPED\n"),
    *("to: refund\n", "to: finance\n"),
    *("to: SWAPPED\n", "to: refund\n"),
)
UNPAID = "paid_first charged_first"  # the second if the shipment then fails
BOTH_THRESHOLDS = "large_refunds_approved small_refunds_skip_finance"

# Each fault's edits, as pairs of old and new text, and all the rules that it breaks.
FAULTS = {
    # Shipping without a charge.
    "pay leads to ship": (("pay: charge", "pay: ship"), UNPAID),
    "a failed charge ships": (
        ("dunning, else: release", "dunning, else: ship"),
        UNPAID,
    ),
    "the last decline ships": (("3, else: release", "3, else: ship"), UNPAID),
    "the deadline ships": (("14d, to: release", "14d, to: ship"), UNPAID),
    # A refund after a chargeback.
    "a chargeback leads back": (
        ("chargeback: charged_back", "chargeback: delivered"),
        "chargeback_is_final",
    ),
    "a chargeback stays": (
        ("chargeback: charged_back", "chargeback: {set: {note: \"'disputed'\"}}"),
        "chargeback_is_final",
    ),
    "charged_back is not the end": (
        ("charged_back: {terminal: failure", "charged_back: {next: delivered"),
        "chargeback_is_final",
    ),
    "finance overrides the chargeback": (
        ("reject: delivered", "reject: delivered\n          chargeback: finance"),
        "chargeback_is_final",
    ),
    "a chargeback is compensated": (
        ("chargeback: charged_back", "chargeback: compensate"),
        "shipping_is_final not_overpaid money_returns",
    ),
    # A cancel that leaks the reservation.
    "a cancel fails": (
        ("on_cancel: wind_up", "on_cancel: failed", WIND_UP, ""),
        "stock_returns",
    ),
    "a cancel closes an unpaid order": (
        ("- {to: release}", "- {to: closed}"),
        "stock_returns",
    ),
    "abandon fails": (("abandon: release", "abandon: failed"), "stock_returns"),
    "expiry closes": (("14d, to: release", "14d, to: closed"), "stock_returns"),
    "a wait overrides abandon": (
        ("{pay: charge}", "{pay: charge, abandon: closed}"),
        "stock_returns",
    ),
    "the last decline fails": (
        ("3, else: release", "3, else: failed"),
        "stock_returns",
    ),
    "charge falls to the graph's on_error": (
        (
            *("    on_error: release\n    nodes:", "    nodes:"),
            *('on_error: {"examples.order:Declined": dunning, else: release}', ""),
        ),
        "stock_returns",
    ),
    # A flipped threshold.
    "the routing is flipped": (FLIP_ROUTING, BOTH_THRESHOLDS),
    "the routing and the approval are flipped": (
        FLIP_ROUTING + FLIP_APPROVAL,
        BOTH_THRESHOLDS,
    ),
    "the targets are swapped": (SWAP_TARGETS + FLIP_APPROVAL, BOTH_THRESHOLDS),
    "the threshold is 5000": (
        ("amount > 500", "amount > 5000", "when: asked > 500", "when: asked > 5000"),
        "large_refunds_approved",
    ),
    "500 itself needs finance": (
        ("amount > 500", "amount >= 500", "when: asked > 500", "when: asked >= 500"),
        "small_refunds_skip_finance",
    ),
    # Compensation, and then a second refund.
    "compensation leads to delivered": (
        (PAID_BACK, "next: delivered"),
        "no_second_refund not_overpaid stock_returns",
    ),
    "compensation leads to refund": (
        ("[{to: release, set", "[{to: refund, set"),
        "no_second_refund stock_returns",
    ),
    "a failed compensation leads to delivered": (
        ("on_error: release\n    next: [", "on_error: delivered\n    next: ["),
        "no_second_refund not_overpaid stock_returns",
    ),
    "a failed refund is compensated": (
        ("next: record", "next: record\n        on_error: compensate"),
        "shipping_is_final not_overpaid money_returns",
    ),
    # No compensation.
    "a failed shipment only releases": (
        ("on_error: compensate", "on_error: release"),
        "money_returns",
    ),
    "compensate is deleted": (
        (
            *("on_error: compensate", "on_error: release"),
            *(COMPENSATE, "", "  compensated: bool\n", "", UNDO_CHARGE, ""),
        ),
        "money_returns",
    ),
    "a cancel only releases": (
        ("on_cancel: wind_up", "on_cancel: release", WIND_UP, ""),
        "money_returns shipping_is_final",
    ),
    "a cancel keeps the charge": ((UNDO_CHARGE, ""), "money_returns"),
    "ship has no on_error": (("on_error: compensate, ", ""), "stock_returns"),
    "a failed shipment counts as delivered": (
        ("on_error: compensate", "on_error: delivered"),
        "no_second_refund stock_returns",
    ),
    # Other ways to pay back too much.
    "an unpaid order is compensated": (
        ("abandon: release", "abandon: compensate"),
        "charged_first",
    ),
    "a refund goes unrecorded": (
        ("next: record", "next: delivered"),
        "refunds_recorded",
    ),
}


def statuses(spec):
    """The status of each rule of a spec that has no finding."""
    [verdict], findings = check(spec)
    assert not findings
    return {result.rule.name: result.status for result in verdict.rules}


def test_the_order_is_proved():
    broken_somewhere = {x for _, names in FAULTS.values() for x in names.split()}
    assert statuses(ORDER) == dict.fromkeys(broken_somewhere, "proved")


def test_the_plain_order_is_proved():
    names = ("paid_first", "stock_returns", "not_overpaid")
    spec = (DATA / "plain_order.yaml").read_text()
    assert statuses(spec) == dict.fromkeys(names, "proved")


def planted():
    """`make test` takes one fault for each set of broken rules, and `make soak` all."""
    quick = {names: fault for fault, (_, names) in FAULTS.items()}.values()
    return [pytest.param(*FAULTS[x], id=x) for x in (FAULTS if IS_LONG else quick)]


@pytest.mark.parametrize(("edits", "names"), planted())
def test_a_planted_fault_breaks_its_rules_and_each_replays(edits, names, gen, tmp_path):
    write(tmp_path, {"order.yaml": edit(ORDER, *edits)})
    result = gen("check", "order.yaml", "--format", "json")
    findings = [x for x in json.loads(result.out)["findings"] if "user_rule" in x]
    found = {(x["rule"], x["user_rule"]) for x in findings}
    assert found == {("broken-rule", name) for name in names.split()}
    for finding in findings:
        replay = gen(*shlex.split(finding["command"])[1:]).out
        assert f"the rule `{finding['user_rule']}` is broken" in replay


def test_flipping_only_the_approval_is_a_bypass():
    """Every run takes the route that it took before, so no rule can tell."""
    _, findings = check(edit(ORDER, *FLIP_APPROVAL))
    assert [x.rule for x in findings] == ["gate-bypass"]


def test_a_chargeback_that_nothing_accepts_is_refused_at_the_rule():
    _, findings = check(edit(ORDER, "on: {chargeback: charged_back}", ""))
    lines = [ORDER.split("\n")[x.span.line - 1] for x in findings if x.is_error]
    assert any("chargeback_is_final" in line for line in lines)


def test_a_lookup_that_is_sent_to_be_paid_breaks_the_rule():
    spec = (ROOT / "specs" / "tool_call.yaml").read_text()
    assert statuses(spec) == {"only_refunds_pay": "proved"}
    _, findings = check(edit(spec, "when: tool ==", "when: tool !="))
    assert [(x.rule, x.user_rule) for x in findings] == [
        ("broken-rule", "only_refunds_pay")
    ]
