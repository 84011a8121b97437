name: retrieval
kind: machine
start: idle
nodes:
  idle:
    on: {ask: retrieving}
  retrieving:
    limit: {max: 3, else: failed}
    on: {found: answering, retry: retrieving, miss: failed}
  answering:
    on: {answer: done, fail: failed}
  done: {terminal: success}
  failed: {terminal: failure}
