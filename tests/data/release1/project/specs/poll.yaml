doc: A loop that leaves a long history.
state:
  wanted: {type: int, reducer: const}
  polls: int
start: ask
on_error: failed
nodes:
  ask: {limit: {max: 220, counter: polls, else: failed}, goto: [ask, done]}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
