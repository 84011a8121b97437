"""Reading `version`, `migrate` and `was`."""

import pytest

from gen.spec.reader import read_spec
from tests.support import edit, only_finding, rules

SPEC = """\
name: invoice
version: 3
migrate: {2: "shop.moves:second", 1: "shop.moves:first"}
state:
  amount: {type: int, was: [pence, cents]}
start: open
nodes:
  open:
    was: pending
    nodes:
      finance: {was: review, on: {approve: sent, reject: dropped}}
  sent: {terminal: success, body: false}
  dropped: {terminal: failure, body: false}
"""


def test_the_keys_are_read_oldest_first():
    graph, findings = read_spec("invoice.yaml", SPEC.encode())
    assert findings == [] == rules(SPEC)
    assert (graph.version, [*graph.migrations]) == (3, [1, 2])
    assert graph.was_nodes == {"review": "finance", "pending": "open"}
    assert [*graph.was_fields.items()] == [("pence", "amount"), ("cents", "amount")]


@pytest.mark.parametrize("was", ["null", "[]", "[finance, review]", "no", "010"])
def test_other_ways_to_write_was(was):
    assert rules(edit(SPEC, "was: review", f"was: {was}")) == []


@pytest.mark.parametrize(
    ("old", "new", "rule", "words"),
    [
        ("version: 3", "version: 0", "bad-value", "version"),
        ("version: 3", "version: 2.5", "bad-value", "version"),
        ("version: 3", "version: three", "bad-value", "version"),
        ("version: 3", "version: 2", "bad-value", "leads to version 3"),
        ("{2:", "{0:", "bad-value", "from 1 up"),
        ("{2:", "{v2:", "bad-value", "from 1 up"),
        ('"shop.moves:second"', "second", "bad-value", "second"),
        ("was: review", "was: sent", "bad-name", "is still in use"),
        ("was: review", "was: finance", "bad-name", "is still in use"),
        ("was: review", "was: pending", "bad-name", "is already `finance`"),
        ("was: review", "was: {a: b}", "bad-value", "was"),
        ("[pence, cents]", "[cents, cents]", "bad-name", "is already `amount`"),
    ],
)
def test_a_slip_gives_one_finding(old, new, rule, words):
    finding = only_finding(edit(SPEC, old, new))
    assert finding.rule == rule and words in finding.message
