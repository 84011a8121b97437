doc: Each kind of work that has parts, in turn.
state:
  words: {type: "list[str]", reducer: const}
  out: {type: "list[str]", reducer: add}
  sizes: {type: "dict[str, int]", reducer: merge}
start: spell
on_error: failed
nodes:
  spell:
    each: {in: words, concurrency: 1}
    writes: [out]
    retry: {attempts: 3}
    next: measure
  measure:
    each: {in: words}
    writes: [sizes]
    next: search
  search:
    parallel:
      web: {writes: [out], retry: {attempts: 3}}
      wiki: {writes: [out]}
      news: {writes: [out]}
    next: one
  one:
    call: {graph: laps, input: {word: "'one'", log: out}, output: {out: log}}
    retry: {attempts: 2}
    next: chosen
  chosen:
    call: {graph: chooser, output: {out: log}}
    next: many
  many:
    each: {in: words, concurrency: 1}
    call: {graph: laps, input: {word: item}, output: {out: log}}
    next: deep
  deep:
    call: {graph: middle, output: {out: log}}
    next: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
