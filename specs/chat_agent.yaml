name: chat_agent
doc: A support chat whose model may look things up, and refund only what a person approves.

types:
  Message: {role: "Literal['user', 'assistant', 'tool']", content: str}
  Refund: {order: str, cents: int}

state:
  messages: {type: "list[Message]", reducer: add}
  lookups: {type: "list[str]", default: [], doc: The orders that the model asked about.}
  refund: {type: Refund | None, default: null, doc: The refund that the model asked for.}
  approved: bool
  refunded: bool
  error: str

start: listen
on_error: failed
error_field: error

nodes:
  listen:
    allow: {unbounded-wait: A chat lasts until the user leaves.}
    on:
      say: {to: think, writes: [messages]}
      leave: goodbye
  think:
    doc: Ask the model, which answers or asks for tools.
    writes: [messages, lookups, refund]
    retry: {attempts: 2}
    limit: {max: 4, else: give_up, reset: listen}
    goto: [listen, look_up, confirm]
  look_up:
    each: {in: lookups}
    writes: [messages]
    next: think
  confirm:
    gate: {field: approved, covers: [refund]}
    on: {approve: send_refund, deny: denied}
  send_refund:
    irreversible: {guard: refunded, approval: approved, reset: confirm}
    writes: [messages]
    next: think
  denied: {writes: [messages], next: think}
  give_up: {writes: [messages], next: listen}
  goodbye: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
