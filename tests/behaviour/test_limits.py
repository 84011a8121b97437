from types import SimpleNamespace

import pytest

from tests.support import CAPSTONE, RETRIEVAL, build, capstone_bodies, nothing

NESTED = """
    allow: {no-failure-path: test}
    state:
      rounds: {type: int, reducer: const, default: 2}
      tries: int
      seen: {type: "list[int]", reducer: add}
    start: outer
    nodes:
      outer: {limit: {max: rounds, else: spare}, next: inner}
      inner:
        writes: [seen]
        limit: {max: 2, counter: tries, else: outer, reset: outer}
        next: inner
      spare: {body: false, limit: {max: 1, else: end}, next: outer}
      end: {terminal: success, body: false}
"""


def test_a_retry_storm_ends_at_the_limit(drive):
    runs = drive(build(RETRIEVAL))
    run = runs.send(runs.start(), "ask")
    for _ in range(5):
        run = runs.send(run, "retry")
    assert run.visited == ("idle", "retrieving", "retrieving", "retrieving", "failed")
    assert (run.status, run.error) == ("failed", "`retrieving` reached its limit of 3")


def test_a_body_cannot_outlast_the_limit(drive):
    module = build(CAPSTONE)
    errors = []
    nodes = capstone_bodies(
        module,
        review=lambda state: module.Command(goto="draft"),
        handle_error=lambda state: errors.append(state.error),
    )
    run = drive(module, nodes).start(question="q")
    assert run.visited == ("research", *("draft", "review") * 3, "handle_error")
    assert (run.status, run.state.attempts) == ("failed", 3)
    assert errors == [run.error] == ["`draft` reached its limit of 3"]


def test_resets_counters_and_a_chain_of_elses(drive):
    nodes = SimpleNamespace(outer=nothing, inner=lambda state: {"seen": [state.tries]})
    runs = drive(build(NESTED), nodes)
    run = runs.start()
    assert run.visited == (*("outer", "inner", "inner") * 2, "spare", "end")
    assert (run.state.seen, run.state.tries, run.error) == ([1, 2, 1, 2], 2, "")
    assert runs.start(rounds=1).state.seen == [1, 2]
    for values, words in [({"rounds": 0}, "at least 1"), ({"tries": 1}, "preset")]:
        with pytest.raises(ValueError, match=words):
            runs.start(**values)


def test_a_reset_zeroes_the_counter_field(drive):
    module = build("""
        kind: machine
        allow: {unbounded-loop: test}
        state: {tries: int}
        start: ask
        nodes:
          ask: {limit: {max: 3, else: end, counter: tries, reset: rest}, on: {pause: rest}}
          rest: {on: {back: ask}}
          end: {terminal: success}
    """)
    runs = drive(module)
    run = runs.start()
    assert (run.state.tries, runs.send(run, "pause").state.tries) == (1, 0)
