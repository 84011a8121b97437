import threading
from types import SimpleNamespace

from tests.support import build, fail

FAN = """
    state:
      items: {type: "list[int]", default: []}
      log: {type: "list[str]", reducer: add}
      text: {type: str, reducer: add}
      found: {type: "dict[str, Any]", reducer: merge}
      title: {type: str, default: ""}
      mode: {type: str, default: ""}
    start: both
    on_error: failed
    nodes:
      both:
        parallel:
          left: {writes: [log, found, title], retry: {attempts: 2}}
          right: {writes: [log, found]}
        next: every
      every:
        each: {in: items, concurrency: 3}
        writes: [log, text]
        retry: {attempts: 2}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def bodies(**changed):
    return SimpleNamespace(
        **{"left": lambda s: None, "right": lambda s: None, "every": fail} | changed
    )


def test_branches_overlap_see_the_entry_state_and_merge_in_declared_order(drive):
    right_is_done = threading.Event()

    def left(state):
        assert right_is_done.wait(30)
        return {
            "log": [f"left saw {state.log}"],
            "found": {"a": 1, "k": 0},
            "title": "t",
        }

    def right(state):
        right_is_done.set()
        return {"log": ["right"], "found": {"k": 0, "b": 2}}

    run = drive(build(FAN), bodies(left=left, right=right)).start(log=["old"])
    assert run.visited == ("both", "every", "done")  # an empty list goes straight on
    assert run.state.log == ["old", "left saw ['old']", "right"]
    assert (list(run.state.found), run.state.title) == (["a", "k", "b"], "t")


def test_items_run_as_many_at_once_as_allowed(drive):
    meeting, lock, busy, peaks = threading.Barrier(3), threading.Lock(), set(), []

    def every(state, item):
        with lock:
            busy.add(item)
            peaks.append(len(busy))
        meeting.wait(30)
        with lock:
            busy.remove(item)
        return {"text": str(item)}

    run = drive(build(FAN), bodies(every=every)).start(items=list(range(9)))
    assert (run.state.text, max(peaks)) == ("012345678", 3)


def test_retry_is_for_each_item_alone(drive):
    calls = []

    def every(state, item):
        calls.append(item)
        return fail() if item == 1 and calls.count(1) == 1 else {"log": [str(item)]}

    run = drive(build(FAN), bodies(every=every)).start(items=[0, 1, 2])
    assert (run.state.log, sorted(calls)) == (["0", "1", "2"], [0, 1, 1, 2])


def test_one_bad_branch_and_nothing_is_merged(drive):
    module = build(FAN)
    results = {
        "raise": (fail, "`both` failed in `right`: `right` raised RuntimeError: boom"),
        "replace": (lambda: {"log": module.Replace([])}, "may not `Replace` `log`"),
        "clash": (lambda: {"found": {"k": True}}, "set key 'k' of `found` differently"),
        "trespass": (lambda: {"title": "x"}, "`title` is not among the fields"),
    }
    nodes = bodies(
        left=lambda state: {"log": ["left"], "found": {"k": 1}},
        right=lambda state: results[state.mode][0](),
    )
    runs = drive(module, nodes)
    for mode, (_, words) in results.items():
        run = runs.start(mode=mode)
        assert (run.visited, run.state.log, run.state.found) == (
            ("both", "failed"),
            [],
            {},
        )
        assert words in run.error


def test_after_a_failure_no_item_starts_and_the_first_is_blamed(drive):
    calls, first_is_retried = [], threading.Event()

    def every(state, item):
        calls.append(item)
        if calls.count(0) == 2:
            first_is_retried.set()
        # Or another item could fail for good before the first had its thread.
        assert item == 0 or first_is_retried.wait(30)
        fail()

    run = drive(build(FAN), bodies(every=every)).start(items=list(range(50)))
    assert run.error.startswith("`every` failed in item 0:")
    assert calls.count(0) == 2 and max(calls) <= 2
