import time
from itertools import pairwise
from types import SimpleNamespace

from tests.support import CAPSTONE, build, capstone_bodies, edit, fail, nothing

MENDING = """
    state:
      n: {type: int, default: 1}
      why: str
    start: work
    on_error: mend
    error_field: why
    nodes:
      work: {writes: [n], limit: {max: 3, else: failed}, next: share}
      share:
        body: false
        next: [{when: 6 / n > 1, to: pause}, {to: failed}]
      mend: {writes: [n], next: work}
      pause: {on: {go: end}}
      end: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_a_broken_contract_applies_nothing_and_names_its_cause(drive):
    module = build(CAPSTONE)
    cases = {
        "typo": ({"draft": "x", "darft": "x"}, "`darft`", "did you mean `draft`?"),
        "owned": ({"draft": "x", "approved": True}, "`approved`"),
        "type": ({"draft": 7}, "expected str, got int 7"),
        "shape": (["draft"], "expected a dict"),
        "command": (module.Command(goto="publish"), "expected a dict"),
    }
    nodes = capstone_bodies(module, draft=lambda state: cases[state.question][0])
    runs = drive(module, nodes)
    for question, (_, *words) in cases.items():
        run = runs.start(question=question)
        assert run.visited == ("research", "draft", "handle_error")
        assert (run.status, run.state.draft, run.state.approved) == (
            "failed",
            "",
            False,
        )
        assert all(word in run.error for word in ("`draft`", *words)), run.error
        assert run.state.error == run.error


def test_a_body_takes_only_the_edges_it_was_given(drive):
    module = build(CAPSTONE)
    results = {"far": module.Command(goto="publish"), "none": None, "text": "approval"}
    nodes = capstone_bodies(module, review=lambda state: results[state.question])
    runs = drive(module, nodes)
    for question in results:
        run = runs.start(question=question)
        assert run.visited[-2:] == ("review", "handle_error")
        assert "`review` broke its contract" in run.error
    assert not nodes.keys()


def test_an_edit_in_place_fails_the_body(drive):
    module = build(CAPSTONE)
    nodes = capstone_bodies(module, draft=lambda state: state.findings.append("more"))
    run = drive(module, nodes).start(question="q")
    assert (run.state.findings, "read-only" in run.error) == (["fact"], True)


def test_a_failure_in_the_handler_ends_the_run(drive, caplog):
    module = build(CAPSTONE)
    run = drive(
        module, capstone_bodies(module, research=fail, handle_error=fail)
    ).start(question="q")
    assert (run.status, run.visited) == ("failed", ("research", "handle_error"))
    assert run.error == "`handle_error` raised RuntimeError: boom"
    logged = [record.exc_info[0] for record in caplog.records if record.name == "gen"]
    assert logged == [RuntimeError, RuntimeError]


def test_an_error_lasts_until_its_own_node_succeeds(drive):
    seen = []

    def work(state):
        seen.append(state.why)
        return fail() if len(seen) == 1 else {"n": 0 if len(seen) == 2 else 2}

    def mend(state):
        seen_by_mend.append(state.why)

    seen_by_mend = []
    run = drive(build(MENDING), SimpleNamespace(work=work, mend=mend)).start()
    assert run.visited == (
        "work",
        "mend",
        "work",
        "share",
        "mend",
        "work",
        "share",
        "pause",
    )
    assert seen == ["", *seen_by_mend]
    assert "`work` raised" in seen[1]
    assert "`share` failed: a condition raised ZeroDivisionError" in seen[2]
    assert run.error == run.state.why == ""


def test_a_run_that_ends_done_has_no_error(drive):
    spec = edit(MENDING, "[n], next: work}", "[n], next: pause}")
    runs = drive(build(spec), SimpleNamespace(work=fail, mend=nothing))
    run = runs.start()
    assert (run.status, run.error) == ("waiting", "`work` raised RuntimeError: boom")
    run = runs.send(run, "go")
    assert (run.status, run.error, run.state.why) == ("done", "", "")


def test_with_no_error_edge_a_run_fails_where_it_stands(drive):
    run = drive(build(MENDING), SimpleNamespace(work=fail, mend=fail)).start()
    assert (run.status, run.current) == ("failed", "mend")


def test_a_next_condition_that_raises_applies_nothing(drive):
    spec = edit(
        MENDING, "next: share}", "next: [{when: 1 / n > 0, to: share}, {to: failed}]}"
    )
    run = drive(
        build(spec), SimpleNamespace(work=lambda s: {"n": 0}, mend=fail)
    ).start()
    assert (run.visited, run.state.n) == (("work", "mend"), 1)


def test_retries_wait_twice_as_long_each_time_and_add_nothing_to_visited(drive):
    retry = "[findings]\n    retry: {attempts: 3, backoff: 0.05}"
    module, times = build(edit(CAPSTONE, "[findings]", retry)), []

    def research(state):
        times.append(time.monotonic())
        if state.question == "never" or len(times) == 1:
            fail()
        return {"findings": "text" if len(times) == 2 else ["fact"]}

    runs = drive(module, capstone_bodies(module, research=research))
    run = runs.start(question="at last")
    assert (run.visited, run.error) == (("research", "draft", "review", "approval"), "")
    first, second = (later - earlier for earlier, later in pairwise(times))
    assert first >= 0.045 and second >= 0.095
    assert runs.start(question="never").visited == ("research", "handle_error")
    assert len(times) == 6


def test_a_failure_terminal_says_how_the_run_came_to_it(drive):
    spec = edit(MENDING, "{type: int, default: 1}", "{type: int, default: 6}")
    nodes = SimpleNamespace(work=nothing, mend=nothing)
    assert drive(build(spec), nodes).start().error == "`share` led to `failed`"
    module = build("{start: end, nodes: {end: {terminal: failure, body: false}}}")
    assert drive(module, nodes).start().error == "the run started at `end`"
