name: desk
doc: The keys, names and short forms that the other specs leave out.
kind: workflow
x-shared: &again {attempts: 2, backoff: 0}
allow: {unreachable: Kept for runs that began there.}
types:
  Note: {text: str, score: {type: float, default: 0}}
state:
  most: {type: int, reducer: const, default: 2, doc: How often to try.}
  mood: {type: "Literal['calm', 'busy']", default: calm, reducer: last}
  votes: {type: "dict[Literal['yes', 'no'], int]", reducer: merge}
  notes: {type: "list[Note]", reducer: add}
  text: {type: str, reducer: add}
  sum: {type: int, reducer: add}
  pin: {type: int | None, default: null}
  tries: int
  sent: bool
start: no
on_error: failed
on: {quit: failed, "010": no}
nodes:
  no:
    doc: Waits for work.
    allow: {unbounded-wait: The desk never closes.}
    on:
      on: {to: continue, writes: mood}
      vote: {when: "len(votes) > 1", to: 2fa, writes: [votes, pin]}
      quit: done
  continue:
    writes: [notes, text, sum]
    limit: {max: most, else: no, counter: tries, reset: no}
    next:
      - {when: mood == 'busy', to: continue}
      - {when: sum > 100, to: failed}
      - {to: SYN-SENT}
  SYN-SENT:
    parallel:
      first: {doc: A branch., writes: notes, retry: *again}
      second: {writes: [notes, votes]}
    next: no
  2fa:
    allow: {missing-approval: The vote is the consent.}
    irreversible: {guard: sent}
    writes: text
    terminal: success
  retired: {body: false, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
