"""The spec under test, the changes that a deploy may make to it, and their code."""

from dataclasses import dataclass, field
from functools import cached_property

import yaml

from tests.stateful.building import edited

ORDER = """
types:
  Payout: {account: {type: str, default: house}}
  Basket: tests.stateful.order.bodies:Basket
state:
  items: {type: "list[str]", reducer: const}
  basket: Basket
  payout: Payout
  lap: {type: int, reducer: add}
  quotes: {type: "list[str]", reducer: add}
  receipts: {type: "list[str]", reducer: add}
  memo: {type: str, default: ""}
  notified: {type: bool, default: false}
  manager_ok: bool
  finance_ok: bool
  paid: bool
  shipped: {type: bool, default: false}
start: draft
on_error: failed
allow: {unbounded-wait: People may amend an order as often as they like.}
nodes:
  draft:
    limit: {max: 3, else: done}
    writes: [lap, quotes, notified]
    next: collect
  collect:
    each: {in: items, concurrency: 1}  # one at a time, so that a seed can be replayed
    call: {graph: quote, input: {item: item, lap: lap}, output: {quotes: found}}
    next: manager
  manager:
    gate: {field: manager_ok, covers: [basket, payout, quotes]}
    "on":
      approve: {to: annotate, writes: [payout]}
      amend: {to: manager, writes: [basket, payout]}
      reject: failed
  annotate: {writes: [memo], next: finance}
  finance:
    gate: {field: finance_ok, covers: [basket, payout, memo]}
    "on": {approve: pay, revise: manager, reject: failed}
  pay:
    irreversible: {guard: paid, approval: [manager_ok, finance_ok], reset: draft}
    retry: {attempts: 2}
    writes: [receipts]
    next: pack
  pack: {writes: [], next: ship}
  ship:
    irreversible: {guard: shipped, approval: manager_ok, idempotent: true, reset: draft}
    retry: {attempts: 2}
    writes: [receipts]
    next: delivered
  delivered:
    "on": {repeat: draft, close: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""

QUOTE = """
state:
  item: str
  lap: int
  found: {type: "list[str]", reducer: add}
start: ask
on_error: failed
nodes:
  ask: {limit: {max: 3, else: done}, writes: [found], next: ask}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@dataclass(frozen=True)
class Design:
    """The two specs with some edits, each of which replaces every `old` with `new`."""

    order_edits: dict = field(default_factory=dict)
    quote_edits: dict = field(default_factory=dict)
    # A node's name here, and in the first design.
    renamed: dict = field(default_factory=dict)
    # Whether the manual lets a swap to or from this design refuse a run; or fail one.
    may_refuse: bool = True
    may_fail: bool = False

    @cached_property
    def texts(self):
        return {
            "order": edited(ORDER, self.order_edits),
            "quote": edited(QUOTE, self.quote_edits),
        }

    @cached_property
    def spec(self):
        return yaml.safe_load(self.texts["order"])

    def step(self, node):
        """The node's `irreversible`, if it has one."""
        return self.spec["nodes"].get(node, {}).get("irreversible")

    def gates_of(self, node, state):
        """What each gate that a step needs in this state covers, by the gate's field."""
        items = self.step(node)["approval"]
        items = items if isinstance(items, list) else [items]
        items = [x if isinstance(x, dict) else {"field": x} for x in items]
        needed = [x["field"] for x in items if eval(x.get("when", "True"), {}, state)]
        gates = [x["gate"] for x in self.spec["nodes"].values() if "gate" in x]
        return {x["field"]: x["covers"] for x in gates if x["field"] in needed}


def _renaming(old, new, **options):
    edits = {f"  {old}:": f"  {new}:"}
    edits |= {
        f": {old}{end}": f": {new}{end}" for end in ",}" if f": {old}{end}" in ORDER
    }
    return Design(edits, renamed={new: old}, **options)


def _finance_only(when):
    """The design in which other runs go straight to `pay`."""
    rows = f"[{{when: {when}, to: finance}}, {{to: pay}}]"
    approval = f"{{field: finance_ok, when: {when}}}"
    edits = {"next: finance": f"next: {rows}", "finance_ok]": f"{approval}]"}
    return Design(edits)


DESIGNS = {
    "first": Design(may_refuse=False),
    "covers_widened": Design(
        {"payout, quotes]": "payout, quotes, memo]", "writes: [memo]": "writes: []"}
    ),
    "field_gained": Design({"house}}": "house}, bank: {type: str, default: any}}"}),
    "field_renamed": Design({"{account:": "{iban:"}),
    "flag_is_guard": Design(
        {"guard: shipped": "guard: notified", "quotes, notified]": "quotes]"}
    ),
    "idempotent_added": Design(
        {"guard: paid,": "guard: paid, idempotent: true,"}, may_refuse=False
    ),
    "idempotent_removed": Design({" idempotent: true,": ""}, may_refuse=False),
    "node_added": Design(
        {"next: ship}": "next: label}\n  label: {writes: [], next: ship}"}
    ),
    "node_renamed": _renaming("annotate", "remark"),
    "gate_renamed": _renaming("finance", "treasury", may_fail=True),
    "step_renamed": _renaming("pay", "charge"),
    "small_skips_finance": _finance_only("len(items) > 1"),
    "repeat_skips_finance": _finance_only("lap == 1"),
    "child_grown": Design(
        quote_edits={
            "start: ask": "start: greet",
            "nodes:": "nodes:\n  greet: {writes: [], next: ask}",
        },
        may_refuse=False,
    ),
}
_FIRST_NAMES = {k: x for design in DESIGNS.values() for k, x in design.renamed.items()}


def first_name(node):
    """What the first design calls a node."""
    return _FIRST_NAMES.get(node, node)
