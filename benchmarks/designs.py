"""Specs for timing the checker: a purchase order with rules, and rows of gates."""

from string import Template

# One lot of the order: 25 nodes. `$n` is its number, and `$onward` where it leads.
_LOT = Template("""
  quote$n:
    writes: [price$n, units$n]
    retry: {attempts: 3, backoff: 2}
    timeout: 30s
    on_error: abandoned$n
    next: screen$n
  screen$n:
    body: false
    on_error: abandoned$n
    next:
      - {when: price$n <= 0 or units$n < 1, to: amend$n}
      - {when: spent + price$n > budget, to: amend$n}
      - {to: reserve$n}
  amend$n:
    limit: {max: 3, else: abandoned$n}
    after: {delay: 3d, to: abandoned$n}
    on:
      amend: {to: screen$n, set: {price$n: event.price, units$n: event.units}}
      cancel: abandoned$n
  reserve$n:
    on_enter: {reserved: reserved + units$n}
    on_error: release$n
    next: route$n
  route$n:
    body: false
    on_error: release$n
    next: [{when: price$n > 5000, to: manager$n}, {to: unpaid$n}]
  manager$n:
    gate: {field: manager_ok$n, covers: [price$n, units$n]}
    after: {delay: 2d, to: release$n}
    on: {approve: unpaid$n, reject: release$n}
  unpaid$n:
    on: {cancel: release$n}
    after: {delay: 14d, to: release$n}
    nodes:
      invoiced$n:
        on: {pay: charge$n}
      charge$n:
        irreversible:
          guard: charged$n
          approval: {field: manager_ok$n, when: price$n > 5000}
          idempotent: true
          key: order_id
        on_error: dunning$n
        next: book$n
      dunning$n:
        limit: {max: 3, else: release$n}
        after: {delay: [1d, 3d, 7d], to: charge$n}
  book$n:
    body: false
    on_enter: {spent: spent + price$n, paid$n: price$n}
    next: warehouse$n
  warehouse$n:
    on_error: undo$n
    nodes:
      pick$n:
        writes: [picked$n]
        next: [{when: picked$n >= units$n, to: pack$n}, {to: restock$n}]
      restock$n:
        limit: {max: 2, else: undo$n}
        after: {delay: 5d, to: undo$n}
        on: {restocked: pick$n}
      pack$n:
        limit: {max: 2, else: undo$n}
        on_enter: {boxes$n: (units$n + 11) // 12}
        next: inspect$n
      inspect$n: {goto: [pack$n, label$n]}
      label$n: {timeout: 10s, next: ship$n}
  ship$n: {on_error: undo$n, next: in_transit$n}
  in_transit$n:
    after: {delay: 21d, to: undo$n}
    on: {arrived: delivered$n, lost: undo$n}
  delivered$n:
    limit: {max: 4, else: close$n}
    after: {delay: 30d, to: close$n}
    on:
      request_refund:
        - when: event.amount > 500 and refunded$n + event.amount <= paid$n
          set: {asked$n: event.amount}
          to: finance$n
        - when: 0 < event.amount <= 500 and refunded$n + event.amount <= paid$n
          set: {asked$n: event.amount}
          to: refund$n
  finance$n:
    gate: {field: finance_ok$n, covers: [asked$n]}
    after: {delay: 7d, to: delivered$n}
    on: {approve: refund$n, reject: delivered$n}
  refund$n:
    irreversible:
      guard: paid_back$n
      approval: {field: finance_ok$n, when: asked$n > 500}
      reset: delivered$n
    on_error: delivered$n
    next: record$n
  record$n:
    body: false
    on_enter: {refunded$n: refunded$n + asked$n}
    next: delivered$n
  undo$n:
    on_enter: {spent: spent - paid$n, refunded$n: paid$n}
    on_error: release$n
    next: release$n
  release$n:
    on_enter: {reserved: reserved - units$n}
    on_error: abandoned$n
    next: abandoned$n
  abandoned$n: {terminal: failure, body: false}
  close$n: {body: false, on_enter: {reserved: reserved - units$n}, $onward}""")

_LOT_FIELDS = Template("""
  price$n: {type: Decimal, default: "0"}
  paid$n: {type: Decimal, default: "0"}
  asked$n: {type: Decimal, default: "0"}
  refunded$n: {type: Decimal, default: "0"}
  units$n: {type: int, default: 0}
  picked$n: {type: int, default: 0}
  boxes$n: {type: int, default: 0}
  manager_ok$n: bool
  finance_ok$n: bool
  charged$n: bool
  paid_back$n: bool""")

# The lots take these in turn, five rules each.
_LOT_RULES = (
    Template("""
  paid_first$n: {never: ship$n, until: charge$n}
  stock_returns$n: {eventually: [close$n, {entered: release$n}], after: {entered: reserve$n}}
  not_overpaid$n: {always: refunded$n <= paid$n}
  within_budget$n: {always: spent <= budget, at: book$n}
  enough_boxes$n: {always: boxes$n * 12 >= units$n, at: ship$n}"""),
    Template("""
  one_way_back$n: {never: refund$n, after: {entered: undo$n}}
  goods_or_money$n: {eventually: [{entered: delivered$n}, {entered: undo$n}], after: charge$n}
  not_overpaid$n: {always: 0 <= refunded$n <= paid$n}
  nothing_held$n: {always: reserved == 0, at: [close$n, abandoned$n]}
  fully_picked$n: {always: picked$n >= units$n > 0, at: ship$n}"""),
)

_ORDER = """\
events:
  amend: {price: Decimal, units: int}
  request_refund: {amount: Decimal}
start: quote0
state:
  order_id: {type: UUID, reducer: const}
  budget: {type: Decimal, reducer: const}
  spent: {type: Decimal, default: "0"}
  reserved: {type: int, default: 0}"""


def purchase_order(nodes: int) -> str:
    """A sound design with a rule for every five nodes. `nodes` is a multiple of 25."""
    lots = range(nodes // 25)
    onward = [*(f"next: quote{n}" for n in lots[1:]), "terminal: success"]
    return "".join(
        [
            _ORDER,
            *(_LOT_FIELDS.substitute(n=n) for n in lots),
            "\nrules:",
            *(_LOT_RULES[n % 2].substitute(n=n) for n in lots),
            "\nnodes:",
            *(_LOT.substitute(n=n, onward=onward[n]) for n in lots),
            "\n",
        ]
    )


# The keys of a waiting node that leads to `$ahead`, and by a fault to `$past`.
FAULTS = {
    "event": Template("on: {approve: $ahead, skip: $past}"),
    "when": Template("on: {approve: $ahead, skip: {when: amount < $n, to: $past}}"),
    "timer": Template("on: {approve: $ahead}, after: {delay: 1d, to: $past}"),
    "error": Template(
        "on: {approve: $ahead}, on_error: $past,"
        " after: {delay: 1d, to: failed, set: {share: 100 // amount}}"
    ),
    "write": Template("on: {approve: $ahead}, on_exit: {amount: amount + 1}"),
}


def gates_and_steps(
    size: int,
    fault: str = "event",
    at_each_gate: bool = True,
    all_needed: bool = True,
    in_a_loop: bool = False,
) -> str:
    """A row of gates and then a row of steps, which a fault lets run unapproved.

    The fault is at each gate, or else at one, where it bears on them all. A step needs
    all the gates, or else only the one with its number.
    """
    numbers = range(size)
    gates, steps = [f"gate{n}" for n in numbers], [f"step{n}" for n in numbers]
    ahead = [*gates[1:], *steps, "again" if in_a_loop else "done"]
    lines = ["start: begin", "on_error: failed", "state:"]
    lines += [f"  {x}: {{type: int, default: 1}}" for x in ("amount", "share")]
    lines += [f"  {x}{n}: bool" for n in numbers for x in ("ok", "did")]
    lines += ["nodes:", "  begin: {writes: [amount], next: gate0}"]
    for n in numbers:
        keys = f"on: {{approve: {ahead[n]}}}"
        if at_each_gate or n == (size - 1 if fault == "write" else 0):
            past = ahead[n] if at_each_gate else steps[0]
            keys = FAULTS[fault].substitute(n=n + 1, ahead=ahead[n], past=past)
        lines.append(f"  gate{n}: {{gate: {{field: ok{n}, covers: [amount]}}, {keys}}}")
    for n in numbers:
        needs = ", ".join(f"ok{x}" for x in (numbers if all_needed else [n]))
        keys = f"guard: did{n}, approval: [{needs}]" + ", reset: again" * in_a_loop
        lines.append(
            f"  step{n}: {{irreversible: {{{keys}}}, next: {ahead[size + n]}}}"
        )
    if in_a_loop:
        lines.append("  again: {limit: {max: 3, else: done}, goto: [begin, done]}")
    lines.append("  done: {terminal: success, body: false}")
    return "\n".join([*lines, "  failed: {terminal: failure, body: false}", ""])
