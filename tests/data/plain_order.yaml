name: order
version: 2
events:
  request_refund: {amount: Decimal}
  approve: {by: str, note: {type: str, default: ""}}
state:
  order_id: {type: UUID, reducer: const}
  total: {type: Decimal, reducer: const}
  asked: {type: Decimal, default: "0"}
  refunded: {type: Decimal, default: "0"}
  charged: bool
  finance_ok: bool
  paid_back: bool
start: reserve
on_error: failed
on_cancel: release
rules:
  paid_first: {never: ship, until: charge}
  stock_returns: {eventually: [ship, {entered: release}], after: reserve}
  not_overpaid: {always: refunded <= total}
nodes:
  reserve: {timeout: 30s, next: unpaid}
  unpaid:                                   # a group
    on: {abandon: release}
    after: {delay: 14d, to: release}
    on_error: release
    nodes:
      awaiting_payment:
        on: {pay: charge}
      charge:
        irreversible: {guard: charged, idempotent: true, key: order_id, reset: dunning}
        allow: {missing-approval: Checking out is the consent.}
        on_error: {"shop.errors:Declined": dunning, else: release}
        next: ship
      dunning:
        limit: {max: 3, else: release}
        after: {delay: [1d, 3d, 7d], to: charge}
  ship: {on_error: release, next: delivered}
  delivered:
    allow: {unbounded-wait: A customer may ask again.}
    after: {delay: 30d, to: closed}
    on:
      request_refund:
        - {when: event.amount > 500 and refunded + event.amount <= total, to: finance, set: {asked: event.amount}}
        - {when: 0 < event.amount <= 500 and refunded + event.amount <= total, to: refund, set: {asked: event.amount}}
  finance:
    gate: {field: finance_ok, covers: [asked]}
    on: {approve: refund, reject: delivered}
  refund:
    irreversible: {guard: paid_back, approval: {field: finance_ok, when: asked > 500}, reset: delivered}
    next: record
  record: {body: false, on_enter: {refunded: refunded + asked}, next: delivered}
  release: {terminal: failure}
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
