"""What a listener is told of a run."""

from types import SimpleNamespace

from tests.support import build, fail

SPEC = """
    error_field: why
    state:
      log: {type: "list[str]", reducer: add}
      n: {type: int, default: 0}
      turn: int
      why: str
      ok: bool
      paid: bool
    start: work
    on_error: failed
    nodes:
      work:
        writes: [log, n]
        retry: {attempts: 2}
        limit: {max: 1, else: choose, counter: turn}
        next: work
      choose:
        body: false
        next: [{when: 1 // n > 0, to: failed}, {to: ask}]
        on_error: ask
      ask:
        gate: {field: ok, covers: [n]}
        on: {approve: {to: pay, writes: [log]}, reject: failed}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""


def test_records_say_which_edges_were_taken_and_what_was_written(tmp_path):
    module, records = build(SPEC), []
    script = iter([fail, lambda: {"log": ["b"], "n": 0}])
    nodes = SimpleNamespace(work=lambda state: next(script)(), pay=fail)
    runs = module.Runner(nodes, tmp_path / "db", observe=records.append)
    runs.start(module.State(log=["a"]), id="1")
    assert runs.send("1", "junk").rejected
    runs.send("1", "approve", {"log": module.Replace(["c"])})
    run = runs.resolve("1", happened=True)

    told = [(r.kind, r.node, list(r.moves), sorted(r.changes)) for r in records]
    onward = [("exit", "work"), ("limit", "choose"), ("error", "ask")]
    assert told == [
        ("start", "work", [("start", "work")], sorted(vars(module.State)["__slots__"])),
        ("retry", "work", [], []),
        ("node", "work", onward, ["log", "why"]),
        ("event", "ask", [("exit", "pay")], ["log", "ok"]),
        ("attempt", "pay", [], []),
        ("node", "pay", [], ["why"]),
        ("resolve", "pay", [], ["paid", "why"]),
    ]
    _, retry, work, event, _, pay, _ = records
    assert (work.changes["log"], work.appended, work.error) == (["b"], ("log",), None)
    assert (event.changes["log"], event.appended) == (["c"], ())
    assert "boom" in retry.error and "boom" in pay.error
    assert tuple(name for r in records for name in r.entered) == run.visited
