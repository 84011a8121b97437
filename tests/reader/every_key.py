"""Specs that between them use events, assignments, groups, time, errors and rules."""

ORDER = """\
name: order
types:
  Stage: [new, paying, paid]
events:
  refund: {amount: Decimal, note: {type: str, default: ""}}
  approve: {by: str}
state:
  order_id: {type: int, reducer: const}
  total: {type: Decimal, reducer: const}
  asked: {type: Decimal, default: "0"}
  refunded: {type: Decimal, default: "0"}
  note: {type: str, default: ""}
  signers: {type: "list[str]", default: []}
  stage: {type: Stage, default: new}
  tries: {type: int, default: 0}
  grace: {type: timedelta, default: 2d}
  closes: {type: "datetime | None", default: null}
  charged: bool
  finance_ok: bool
start: reserve
on_error: {TimeoutError: release, else: failed}
on: {cancel: release}
nodes:
  reserve:
    timeout: 30s
    retry: {attempts: 3, backoff: 500ms, max_backoff: 1m, jitter: true}
    next: unpaid
  unpaid:
    doc: Until the money is in.
    start: awaiting_payment
    on: {abandon: release}
    after: {delay: 14d, to: release}
    on_error: release
    on_enter: {stage: "'paying'"}
    on_exit: {tries: 0}
    nodes:
      charge:
        irreversible: {guard: charged, idempotent: true, key: order_id, reset: dunning}
        allow: {missing-approval: Checking out is the consent.}
        on_error: {"shop.errors:Declined": dunning, else: release}
        next: {to: ship, set: {stage: "'paid'"}}
      waiting:
        on: {nudge: {set: {tries: tries + 1}}}
        nodes:
          awaiting_payment:
            on: {pay: charge}
          dunning:
            limit: {max: 3, else: release}
            on: {abandon: null}
            after: {delay: [1d, 3d, 7d], to: charge, set: {tries: tries + 1}}
  ship:
    parallel:
      label: {timeout: 5s, retry: {attempts: 2, only: [OSError], never: [PermissionError]}}
      mail: {}
    next: delivered
  delivered:
    allow: {unbounded-wait: A customer may ask again.}
    after: {until: closes, to: closed}
    on:
      refund:
        - when: refunded + event.amount <= total
          to: finance
          writes: [note]
          set: {asked: event.amount, signers: []}
  finance:
    gate: {field: finance_ok, covers: [asked]}
    after: {delay: grace, to: closed}
    on:
      approve:
        - {when: len(signers) > 0 and event.by not in signers, to: record}
        - set: {signers: "signers + [event.by]"}
      reject: delivered
  record:
    body: false
    on_enter: {refunded: refunded + asked}
    on_exit: {asked: 0.00}
    next: delivered
  release: {terminal: failure}
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""

RULED = """\
name: shop
types:
  Tool: [search, delete]
events:
  ask: {asked: int}
state:
  total: {type: int, reducer: const}
  asked: {type: int, default: 0}
  tool: {type: Tool, default: search}
  problem: str
  finance_ok: bool
  legal_ok: bool
  paid_back: bool
start: charge
on_error: failed
error_field: problem
rules:
  paid_first: {never: ship, until: charge}
  no_second_thoughts: {never: [{entered: refund}, {event: ask}], after: {done: refund}}
  settles: {eventually: [closed, {entered: failed}], after: review}
  within_total: {always: asked <= total}
  harmless: {always: tool != 'delete' or asked >= 0, at: [refund, review]}
allow: {harmless: Nobody asks for less than nothing.}
nodes:
  charge: {writes: [tool], next: ship}
  ship: {next: delivered}
  delivered:
    on:
      ask: {to: review, writes: [asked]}
      close: closed
  review:
    nodes:
      legal:
        gate: {field: legal_ok, covers: [asked]}
        on: {approve: finance, reject: closed}
      finance:
        gate: {field: finance_ok, covers: [asked]}
        on: {approve: refund, reject: closed}
  refund:
    irreversible:
      guard: paid_back
      approval: [legal_ok, {field: finance_ok, when: asked > 500}]
    next: closed
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
