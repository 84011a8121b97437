name: tool_call
doc: One tool call of the chat agent. A lookup runs at once, and a refund waits for a person.

types:
  Message: {role: "Literal['user', 'assistant', 'tool']", content: str}

events:
  edit: {cents: int}

state:
  tool: {type: "Literal['look_up', 'refund']", reducer: const}
  order: {type: str, reducer: const}
  cents: int
  messages: {type: "list[Message]", reducer: add, doc: What the model is told.}
  why_not: {type: "Literal['failed', 'was rejected', 'expired']", default: failed}
  approved: bool
  refunded: bool

start: choose
on_error: report

rules:
  # A lookup never moves money.
  only_refunds_pay: {always: tool == 'refund', at: send_refund}

nodes:
  choose:
    body: false
    next: [{when: tool == 'refund', to: confirm}, {to: look_up}]
  look_up: {writes: [messages], terminal: success}
  confirm:
    doc: An edit stays here. It neither approves nor gives more time.
    gate: {field: approved, covers: [order, cents]}
    on:
      approve: send_refund
      edit: {when: event.cents > 0, writes: [cents]}
      reject: {to: report, set: {why_not: "'was rejected'"}}
    after: {delay: 1h, to: report, set: {why_not: "'expired'"}}
  send_refund:
    irreversible: {guard: refunded, approval: approved}
    writes: [messages]
    terminal: success
  report:
    doc: Tell the model why not. A call that ends in failure would stop the others.
    on_error: failed
    writes: [messages]
    terminal: success
  failed: {terminal: failure, body: false}
