"""Specs with groups, timers and called graphs, for the tests of what a person sees."""

ORDER = """
name: order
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
nodes:
  reserve: {timeout: 30s, next: unpaid}
  unpaid:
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
        - {when: 0 < event.amount <= 500 and refunded + event.amount <= total, to: finance, set: {asked: event.amount}}
  finance:
    gate: {field: finance_ok, covers: [asked]}
    on: {approve: refund, reject: delivered}
  refund:
    irreversible: {guard: paid_back, approval: finance_ok, reset: delivered}
    next: record
  record: {body: false, on_enter: {refunded: refunded + asked}, next: delivered}
  release: {terminal: failure}
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
PLAYER = """
name: player
kind: machine
allow: {unbounded-loop: A listener may go on.}
events:
  turn: {by: int}
state:
  volume: {type: int, default: 5}
  plays: {type: int, default: 0}
  lit: {type: bool, default: false}
start: standby
nodes:
  standby:
    on: {power: powered, unplug: gone}
  powered:
    on_enter: {lit: "True"}
    on_exit: {lit: "False"}
    after: {delay: 8h, to: standby}
    on:
      power: standby
      home: stopped
      turn: {when: 0 <= volume + event.by <= 10, set: {volume: volume + event.by}}
    nodes:
      stopped:
        on: {play: active, update: updating, home: null}
        after: {delay: 10m, to: standby}
      updating:
        on: {finished: stopped, power: null, home: null}
      active:
        on: {stop: stopped}
        nodes:
          playing:
            on_enter: {plays: plays + 1}
            on: {pause: paused, skip: playing, back: playing}
          paused:
            on: {play: playing, power: stopped, ping: {set: {plays: plays}}}
            after: {delay: 90s, to: stopped}
  gone: {terminal: success}
"""
AGENT = """
name: agent
state:
  calls: {type: "list[str]", default: []}
start: think
on_error: {TimeoutError: slow, else: failed}
nodes:
  think: {writes: [calls], timeout: 2m, next: use}
  use: {each: {in: calls}, call: {graph: tool, input: {call: item}}, next: done}
  slow: {terminal: failure, body: false}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
TOOL = """
name: tool
events:
  approve: {by: str, note: {type: str, default: ""}}
state:
  call: str
  who: {type: str, default: ""}
  ok: bool
  sent: bool
start: confirm
on_error: failed
nodes:
  confirm:
    gate: {field: ok, covers: [call]}
    on: {approve: {to: send, set: {who: event.by}}, edit: {writes: [call]}, reject: skipped}
    after: {delay: 24h, to: skipped}
  send:
    irreversible: {guard: sent, approval: ok}
    timeout: 60s
    terminal: success
  skipped: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
