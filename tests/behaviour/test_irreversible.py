from types import SimpleNamespace

import pytest

from tests.support import CAPSTONE, build, capstone_bodies, edit, fail

RETRIED = edit(
    CAPSTONE, "    terminal: success", "    retry: {attempts: 3}\n    terminal: success"
)
IDEMPOTENT = edit(
    RETRIED, "approval: approved}", "approval: approved, idempotent: true}"
)
ROUNDS = """
    allow: {unbounded-wait: test, repeated-effect: test}
    state: {ok: bool, paid: bool, receipt: {type: str, default: ""}}
    start: ask
    on_error: failed
    nodes:
      ask: {gate: {field: ok}, on: {approve: pay}}
      pay:
        irreversible: {guard: paid, approval: ok, reset: ask}
        writes: [receipt]
        next: after
      after: {on: {again: ask, back: pay, end: done}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def approved(drive, spec, *outcomes):
    """A run whose `publish` did each of these in turn, with its driver and bodies."""
    module, script = build(spec), list(outcomes)

    def publish(state, key):
        outcome = script.pop(0)
        if outcome == "did not":
            raise module.DidNotHappen("no line")
        return (
            {"ok": None, "bad update": {"draft": "x"}}[outcome]
            if outcome != "raise"
            else fail()
        )

    nodes = capstone_bodies(module, publish=publish)
    runs = drive(module, nodes)
    return runs.send(runs.start(question="q"), "approve"), runs, nodes


@pytest.mark.parametrize(
    ("spec", "outcomes", "status"),
    [
        (RETRIED, ["raise"], "in_doubt"),
        (RETRIED, ["bad update"], "in_doubt"),
        (RETRIED, ["did not", "raise"], "in_doubt"),
        (RETRIED, ["did not", "ok"], "done"),
        (RETRIED, ["did not"] * 3, "failed"),
        (IDEMPOTENT, ["raise", "bad update", "ok"], "done"),
        (IDEMPOTENT, ["raise", "did not", "did not"], "in_doubt"),
        (IDEMPOTENT, ["did not"] * 3, "failed"),
    ],
    ids=lambda value: {RETRIED: "plain", IDEMPOTENT: "idempotent"}.get(
        str(value), str(value)
    ),
)
def test_what_each_outcome_of_the_call_leads_to(drive, spec, outcomes, status):
    run, _, nodes = approved(drive, spec, *outcomes)
    assert (run.status, run.state.published) == (status, status == "done")
    assert (len(nodes.keys()), len(set(nodes.keys()))) == (len(outcomes), 1)
    assert ("`publish`" in run.error) == (status != "done")


def test_resolved_as_happened_the_body_is_not_called_again(drive):
    run, runs, nodes = approved(drive, RETRIED, "raise")
    assert "in_doubt" in runs.send(run, "approve").rejected.reason
    done = runs.resolve(run, happened=True)
    assert (done.status, done.state.published, done.error) == ("done", True, "")
    assert len(nodes.keys()) == 1 and done.version > run.version


def test_resolved_as_not_happened_takes_the_error_edge(drive):
    run, runs, nodes = approved(drive, RETRIED, "raise")
    run = runs.resolve(run, happened=False)
    assert (run.status, run.current, run.state.published) == (
        "failed",
        "handle_error",
        False,
    )
    assert len(nodes.keys()) == 1 and "not having happened" in run.error


def test_resolved_with_retry_calls_again_under_the_same_key(drive):
    run, runs, nodes = approved(drive, CAPSTONE, "raise", "did not")
    run = runs.resolve(run, happened=False, retry=True)
    first, second = nodes.keys()
    assert (run.status, first) == ("failed", second)


def test_misuse_of_resolve_raises_and_changes_nothing(drive):
    run, runs, _ = approved(drive, RETRIED, "raise")
    for options in (
        {"happened": True, "retry": True},
        {"happened": False, "update": {}},
        {"happened": True, "update": {"approved": False}},
        {"happened": "no"},
        {"happened": False, "retry": "yes"},
    ):
        with pytest.raises(ValueError):
            runs.resolve(run, **options)
    with pytest.raises(ValueError, match="not in_doubt"):
        runs.resolve(runs.resolve(run, happened=True), happened=True)


def test_a_guard_skips_the_body_and_a_reset_starts_a_new_key(drive):
    keys = []

    def pay(state, key):
        keys.append(key)
        return {"receipt": "first"} if len(keys) == 1 else fail()

    runs = drive(build(ROUNDS), SimpleNamespace(pay=pay))
    run = runs.send(runs.send(runs.start(), "approve"), "back")
    assert (run.visited[-2:], len(keys), run.state.ok) == (("pay", "after"), 1, True)
    run = runs.send(run, "again")
    assert (run.state.ok, run.state.paid) == (False, False)
    run = runs.resolve(
        runs.send(run, "approve"), happened=True, update={"receipt": "2nd"}
    )
    assert (run.current, run.state.receipt, run.state.paid) == ("after", "2nd", True)
    runs.send(runs.send(run, "again"), "approve")
    runs.send(runs.start(), "approve")
    assert len(set(keys)) == len(keys) == 4


def test_the_version_rises_through_doubt_retry_and_failure(drive):
    module = build(
        edit(
            CAPSTONE,
            "terminal: failure",
            "on: {close: publish}",
            "name:",
            "allow: {no-failure-path: x, gate-bypass: x, unbounded-wait: x}\nname:",
        )
    )
    runs = drive(module, capstone_bodies(module, publish=fail))
    steps = [runs.start(question="q")]
    steps.append(runs.send(steps[-1], "approve"))
    steps.append(runs.resolve(steps[-1], happened=False, retry=True))
    steps.append(runs.resolve(steps[-1], happened=False))
    assert [(run.status, run.version) for run in steps] == [
        ("waiting", 3),
        ("in_doubt", 5),
        ("in_doubt", 7),
        ("waiting", 8),
    ]
