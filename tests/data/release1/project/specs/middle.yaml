doc: A child that calls another, twice from one node.
state:
  log: {type: "list[str]", reducer: add}
  visits: int
start: before
on_error: failed
nodes:
  before:
    writes: [log]
    limit: {max: 2, counter: visits, else: done}
    next: inner
  inner:
    call: {graph: laps, input: {word: "log[-1]"}, output: {log: log}}
    next: before
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
