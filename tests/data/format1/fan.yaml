name: fan
allow: {no-failure-path: A fixture.}
state:
  items: {type: "list[int]", default: [1, 2, 3, 4]}
  out: {type: "list[int]", reducer: add}
start: square
nodes:
  square: {each: {in: items, concurrency: 2}, writes: [out], retry: {attempts: 2, backoff: 0.1}, next: done}
  done: {terminal: success, body: false}
