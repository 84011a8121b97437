from tests.support import CAPSTONE, RETRIEVAL, build, capstone_bodies

TILL = """
    kind: machine
    state:
      total: {type: int, reducer: add}
      notes: {type: "list[str]", reducer: add}
      parts: {type: int, default: 1}
    start: open
    on: {cancel: cancelled}
    nodes:
      open:
        on:
          pay:
            - {when: total // parts >= 10, to: paid, writes: [total, parts]}
            - {when: total > 0, to: short, writes: [total, notes]}
      short:
        on:
          cancel: {when: total == 0, to: cancelled}
          clear: {to: last_call, writes: [notes]}
      last_call: {on: {}}
      paid: {terminal: success}
      cancelled: {terminal: failure}
"""


def refused(before, after, event, words):
    assert (after.rejected.event, after.rejected.node) == (event, before.current)
    assert words in after.rejected.reason
    same = ("id", "state", "status", "version", "visited", "error")
    assert [getattr(after, key) for key in same] == [
        getattr(before, key) for key in same
    ]


def test_an_event_out_of_order_changes_nothing_and_the_next_clears_it(drive):
    runs = drive(build(RETRIEVAL))
    idle = runs.start()
    refused(idle, wrong := runs.send(idle, "answer"), "answer", "accepts only `ask`")
    refused(idle, runs.send(idle, ["odd"]), "['odd']", "accepts only")
    run = runs.send(wrong, "ask")
    assert (run.rejected, run.current) == (None, "retrieving")
    assert run.version > idle.version


def test_no_event_leaves_a_terminal(drive):
    runs = drive(build(TILL))
    paid = runs.send(runs.start(), "pay", {"total": 10})
    assert (paid.status, paid.visited) == ("done", ("open", "paid"))
    refused(paid, runs.send(paid, "cancel"), "cancel", "the run is done")


def test_values_that_do_not_fit_are_refused_whole(drive):
    runs = drive(build(TILL))
    run = runs.start()
    for values, words in [
        ({"total": 5, "totl": 1}, "did you mean `total`?"),
        ({"total": True}, "expected int"),
        ({"total": 5, "notes": "abc"}, "expected list[str]"),
        (["total"], "expected a dict"),
        (None, "none of its conditions holds"),
        ({"total": 5, "parts": 0}, "ZeroDivisionError"),
        ({"total": 50, "notes": ["x"]}, "does not write `notes`"),
    ]:
        refused(run, runs.send(run, "pay", values), "pay", words)


def test_a_nodes_own_rows_replace_the_graphs_even_when_none_holds(drive):
    module = build(TILL)
    runs = drive(module)
    run = runs.send(runs.start(notes=["a"]), "pay", {"total": 3, "notes": ("b",)})
    assert (run.current, run.state.total, run.state.notes) == ("short", 3, ["a", "b"])
    refused(run, runs.send(run, "cancel"), "cancel", "none of its conditions")
    run = runs.send(run, "clear", {"notes": module.Replace([])})
    assert (run.state.notes, module.events(run)) == ([], ("cancel",))
    run = runs.send(run, "cancel")
    assert run.status == "failed"
    assert run.error == "the event `cancel` at `last_call` led to `cancelled`"


def test_a_late_approval_cannot_approve_a_draft_that_nobody_saw(drive):
    module = build(CAPSTONE)
    nodes = capstone_bodies(module)
    runs = drive(module, nodes)
    first = runs.start(question="q")
    second = runs.send(first, "revise", version=first.version)
    refused(
        second,
        runs.send(second, "approve", version=first.version),
        "approve",
        "version",
    )
    assert not nodes.keys()
    assert runs.send(second, "approve", version=second.version).state.published


def test_two_revisions_and_an_approval_run_each_body_once_a_round(drive):
    module = build(CAPSTONE)
    nodes = capstone_bodies(module)
    runs = drive(module, nodes)
    run = runs.start(question="q")
    for event in ("revise", "revise", "approve"):
        assert (run.status, run.state.approved) == ("waiting", False)
        run = runs.send(run, event)
    assert run.visited == ("research", *("draft", "review", "approval") * 3, "publish")
    assert [call[0] for call in nodes.calls] == [
        x for x in run.visited if x != "approval"
    ]
    assert (run.status, run.state.draft, run.state.approved) == (
        "done",
        "draft 3",
        True,
    )
