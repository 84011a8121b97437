name: order
doc: An order, from reserving its stock until the time for refunds is over.

events:
  request_refund: {amount: Decimal}
  approve: {by: str, note: {type: str, default: ""}}

state:
  order_id: {type: UUID, reducer: const}
  total: {type: Decimal, reducer: const}
  asked: {type: Decimal, default: "0", doc: The latest refund that the customer asked for.}
  refunded: {type: Decimal, default: "0", doc: The sum of the refunds made.}
  owed: {type: Decimal, default: "0", doc: A charge that has yet to go back.}
  shipped: {type: bool, default: false}
  approved_by: {type: str, default: ""}
  note: {type: str, default: ""}
  charged: bool
  compensated: bool
  finance_ok: bool
  paid_back: bool

start: reserve
on_error: failed
on_cancel: wind_up

rules:
  # Nothing ships until it is paid for.
  paid_first: {never: ship, until: charge}
  # Reserved stock is shipped or put back.
  stock_returns: {eventually: [ship, {entered: release}], after: reserve}
  # If we give an order up, what we charged has gone back or is on the books as owed.
  money_returns: {always: not charged or refunded + owed == total, at: release}
  # We never give up an order that has shipped.
  shipping_is_final: {never: release, after: ship}
  # We pay back only what we charged, never more than the order cost, and we record it.
  charged_first: {always: charged or refunded + owed == 0}
  not_overpaid: {always: refunded + owed <= total}
  refunds_recorded: {eventually: record, after: refund}
  # Only an order that has shipped can be refunded. Any other gets its whole charge back.
  no_second_refund: {never: refund, until: ship}
  # Once the bank has taken the money back, we refund nothing.
  chargeback_is_final: {never: refund, after: {event: chargeback}}
  # Finance approves every refund above 500, and is not asked about the others.
  large_refunds_approved: {always: asked <= 500 or finance_ok, at: refund}
  small_refunds_skip_finance: {always: asked > 500, at: finance}

nodes:
  reserve: {timeout: 30s, next: unpaid}

  unpaid:
    doc: The stock is held for two weeks.
    on: {abandon: release}
    after: {delay: 14d, to: release}
    on_error: release
    nodes:
      awaiting_payment:
        on: {pay: charge}
      charge:
        doc: Its key comes from the order and the number of the try, not from the run.
        irreversible: {guard: charged, idempotent: true, key: order_id, reset: dunning}
        allow: {missing-approval: Checking out is the consent.}
        on_error: {"examples.order:Declined": dunning, else: release}
        next: ship
      dunning:
        doc: Wait, then try a declined card again.
        limit: {max: 3, else: release}
        after: {delay: [1d, 3d, 7d], to: charge}

  ship: {on_error: compensate, next: delivered}
  compensate:
    doc: Nothing was shipped, so the whole charge goes back.
    irreversible: {guard: compensated, idempotent: true, key: order_id}
    allow: {missing-approval: The money is owed.}
    on_enter: {owed: total}
    on_error: release
    next: [{to: release, set: {refunded: refunded + owed, owed: 0}}]

  after_sale:
    doc: A chargeback ends the order, even while a refund awaits approval.
    on_enter: {shipped: true}
    on: {chargeback: charged_back}
    nodes:
      delivered:
        allow: {unbounded-wait: A customer may ask again.}
        after: {delay: 30d, to: closed}
        on:
          request_refund:
            - when: event.amount > 500 and refunded + event.amount <= total
              set: {asked: event.amount}
              to: finance
            - when: event.amount > 0 and refunded + event.amount <= total
              set: {asked: event.amount}
              to: refund
      finance:
        gate: {field: finance_ok, covers: [asked]}
        on:
          approve: {to: refund, set: {approved_by: event.by, note: event.note}}
          reject: delivered
      refund:
        irreversible:
          guard: paid_back
          approval: {field: finance_ok, when: asked > 500}
          reset: delivered
        next: record
      record: {body: false, on_enter: {refunded: refunded + asked}, next: delivered}

  wind_up:
    doc: A cancel undoes as much as can still be undone.
    body: false
    next:
      - {when: shipped, to: closed}
      - {when: charged and not compensated, to: compensate}
      - {to: release}

  release: {terminal: failure, doc: Put the stock back.}
  charged_back: {terminal: failure, body: false}
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
