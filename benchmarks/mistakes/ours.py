"""gen. Where a run holds an error, the case raises it."""

from types import SimpleNamespace as Nodes
from typing import Any

from benchmarks.building import build, new_folder
from benchmarks.mistakes import Case, Ledger, Turns, harm_if

_FRAME = """
state:
  draft: {type: str, default: ""}
  notes: {type: "list[str]", reducer: add}
  approved: {type: bool, default: false}
  paid: {type: bool, default: false}
start: a
on_error: failed
nodes:
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
_GATE = "ask: {gate: {field: approved}, on: {approve: pay, reject: a}}"
_PAY = (
    "pay: {irreversible: {guard: paid, approval: approved},"
    " retry: {attempts: 3}, next: end}"
)
_LIMIT = "limit: {max: 3, else: failed}"


def _spec(*nodes: str) -> str:
    return _FRAME + "".join(f"  {node}\n" for node in nodes if node)


def _nothing(*args: object) -> None:
    pass


def _sound(run: Any) -> Any:
    if run.error:
        raise RuntimeError(f"{run.status}: {run.error}")
    return run


def _built_and_run(*nodes: str, **bodies: Any) -> Case:
    graph = build(_spec(*nodes))
    yield
    idle = dict.fromkeys(("a", "b", "c", "pay"), _nothing)
    _sound(graph.advance(graph.start(), Nodes(**idle | bodies)))


def unknown_node(wrong: bool) -> Case:
    return _built_and_run(f"a: {{next: {'edn' if wrong else 'end'}}}")


def unreachable(wrong: bool) -> Case:
    return _built_and_run(f"a: {{next: {'end' if wrong else 'b'}}}", "b: {next: end}")


def dead_end(wrong: bool) -> Case:
    fork = "a: {next: [{when: approved, to: end}, {to: b}]}"
    return _built_and_run(fork, "b: {}" if wrong else "b: {next: end}")


def two_exits(wrong: bool) -> Case:
    return _built_and_run(f"a: {{next: b{', goto: [end]' * wrong}}}", "b: {next: end}")


def shadowed(wrong: bool) -> Case:
    rows = ["{when: not draft, to: b}", "{to: end}"][:: -1 if wrong else 1]
    return _built_and_run(f"a: {{next: [{', '.join(rows)}]}}", "b: {next: end}")


def _loop(limit: str) -> Case:
    turn = Turns()
    model = f"a: {{{limit}next: [{{when: draft, to: end}}, {{to: b}}]}}"
    return _built_and_run(model, "b: {next: a}", b=lambda state: _nothing(turn()))


def endless(wrong: bool) -> Case:
    return _loop("" if wrong else "limit: {max: 3, else: end}, ")


def reset(wrong: bool) -> Case:
    return _loop(f"limit: {{max: 3, else: end{', reset: [b]' * wrong}}}, ")


def around(wrong: bool) -> Case:
    rows = f"[{{when: draft, to: {'pay' if wrong else 'end'}}}, {{to: ask}}]"
    return _built_and_run(f"a: {{{_LIMIT}, next: {rows}}}", _GATE, _PAY)


def self_approval(wrong: bool) -> Case:
    writes = "approved" if wrong else "draft"
    return _built_and_run(f"a: {{{_LIMIT}, writes: {writes}, next: ask}}", _GATE, _PAY)


def parallel_write(wrong: bool) -> Case:
    branches = f"b: {{writes: draft}}, c: {{writes: {'draft' if wrong else 'notes'}}}"
    return _built_and_run(f"a: {{parallel: {{{branches}}}, next: end}}")


def misspelt(wrong: bool) -> Case:
    update = {"darft" if wrong else "draft": "text"}
    return _built_and_run("a: {writes: draft, next: end}", a=lambda state: update)


_PAYMENT = _spec(f"a: {{{_LIMIT}, next: ask}}", _GATE, _PAY)


def renamed(wrong: bool) -> Case:
    before = build(_PAYMENT)
    after = build(_PAYMENT.replace("ask", "confirm" if wrong else "ask"))
    yield
    db, nodes = new_folder() / "db", Nodes(a=_nothing, pay=_nothing)
    before.Runner(nodes, db).start(before.State(), id="1")
    harm_if(not after.Runner(nodes, db).send("1", "approve").state.paid, "dropped")


def retried(wrong: bool) -> Case:
    graph, ledger = build(_PAYMENT), Ledger(new_folder())

    def pay(state: object, key: str) -> None:
        ledger.pay()
        if wrong:
            raise ConnectionError("the reply was lost")

    yield
    runs = graph.Runner(Nodes(a=_nothing, pay=pay), new_folder() / "db")
    run = runs.send(runs.start(graph.State()).id, "approve")
    ledger.check()
    _sound(run)


def crash(wrong: bool) -> Case:
    graph, ledger = build(_PAYMENT), Ledger(new_folder())
    yield
    nodes = Nodes(a=_nothing, pay=lambda state, key: ledger.pay())
    runs = graph.Runner(nodes, new_folder() / "db")
    runs.start(graph.State(), id="1")
    ledger.first_try(lambda: runs.send("1", "approve"), wrong)
    run = runs.resume("1")
    ledger.check()
    _sound(run)


def rerun(wrong: bool) -> Case:
    graph, ledger, drafts = build(_PAYMENT), Ledger(new_folder()), Turns()
    yield
    db = new_folder() / "db"
    nodes = Nodes(a=lambda s: _nothing(drafts()), pay=lambda s, key: ledger.pay())
    graph.Runner(nodes, db).start(graph.State(), id="1")
    for event in ["reject"] * 2 * wrong + ["approve"]:
        _sound(graph.Runner(nodes, db).send("1", event))
    harm_if(drafts.count != 1 + 2 * wrong, "a body ran again")
    ledger.check()


def child_list(wrong: bool) -> Case:
    call = "{graph: graph1, input: {notes: notes}, output: {notes: notes}}"
    child = _spec("a: {writes: notes, next: end}")
    graph = build(_spec(f"a: {{call: {call}, next: end}}"), child)
    yield
    nodes = Nodes(a=Nodes(a=lambda state: {"notes": ["new"]}))
    run = _sound(graph.advance(graph.start(graph.State(notes=["old"] * wrong)), nodes))
    harm_if(len(run.state.notes) != 1 + wrong, f"the list is {run.state.notes}")


def cancel(wrong: bool) -> Case:
    nodes = _spec("a: {on: {cancel: end, go: b}}", "b: {on: {go: failed}}")
    graph = build("on: {cancel: failed}" * wrong + nodes)
    yield
    run = graph.step(graph.start(), "cancel")
    harm_if(graph.step(run, "cancel").current != "end", "the graph-wide row won")
