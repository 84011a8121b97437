doc: A child whose bodies choose its way, and that recovers from a failure.
state:
  log: {type: "list[str]", reducer: add}
  turns: int
start: pick
on_error: failed
nodes:
  pick:
    writes: [log]
    limit: {max: 5, counter: turns, else: failed}
    goto: [left, right, done]
  left: {writes: [log], on_error: right, next: pick}
  right: {writes: [log], next: pick}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
