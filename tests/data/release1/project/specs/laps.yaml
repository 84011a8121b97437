doc: A child that goes round until its limit.
state:
  word: str
  log: {type: "list[str]", reducer: add}
  laps: int
start: lap
on_error: failed
nodes:
  lap:
    writes: [log]
    retry: {attempts: 3}
    limit: {max: 3, counter: laps, else: done}
    next: rest
  rest: {body: false, next: lap}
  done: {terminal: success, writes: [log]}
  failed: {terminal: failure, body: false}
