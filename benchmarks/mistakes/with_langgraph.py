"""LangGraph, with `interrupt` for the gate and a flag in the state for the guard."""

import operator
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

from benchmarks.building import new_folder
from benchmarks.mistakes import Case, Ledger, Turns, harm_if, pay_unasked
from benchmarks.workflows.with_langgraph import saver

_THREAD = {"configurable": {"thread_id": "1"}}


class _State(TypedDict, total=False):
    draft: str
    notes: Annotated[list[str], operator.add]
    tries: int
    approved: bool
    paid: bool


def _graph(*edges: tuple[str, str], **bodies: Any) -> Any:
    """A node whose body is None notes its own name."""
    graph = StateGraph(_State)
    for name, body in bodies.items():
        graph.add_node(name, body or (lambda state, name=name: {"notes": [name]}))
    for edge in ((START, "a"), *edges):
        graph.add_edge(*edge)
    return graph


def _visits(graph: Any, expected: list[str], harm: str) -> Case:
    app = graph.compile()
    yield
    harm_if(app.invoke({})["notes"] != expected, harm)


def unknown_node(wrong: bool) -> Case:
    graph = _graph(("a", "bb" if wrong else "b"), ("b", END), a=None, b=None)
    return _visits(graph, ["a", "b"], "`b` never ran")


def unreachable(wrong: bool) -> Case:
    graph = _graph(("a", END if wrong else "b"), ("b", END), a=None, b=None)
    return _visits(graph, ["a", "b"], "`b` never ran")


def dead_end(wrong: bool) -> Case:
    graph = _graph(*[("b", "c")] * (not wrong), ("c", END), a=None, b=None, c=None)
    graph.add_conditional_edges("a", lambda state: "b", ["b", "c"])
    return _visits(graph, ["a", "b", "c"], "it ended at `b`, as if it had finished")


def two_exits(wrong: bool) -> Case:
    graph = _graph(*[("a", "b")] * wrong, ("b", END), ("c", END), b=None, c=None)
    graph.add_node("a", lambda state: Command(goto="c"), destinations=("c",))
    return _visits(graph, ["c"], "both targets ran")


def shadowed(wrong: bool) -> Case:
    def route(state: _State) -> str:
        rows = [(not state.get("draft"), "b"), (True, END)][:: -1 if wrong else 1]
        return next(target for holds, target in rows if holds)

    graph = _graph(("b", END), a=None, b=None)
    graph.add_conditional_edges("a", route, ["b", END])
    return _visits(graph, ["a", "b"], "`b` never ran")


def _loop(limited: bool, resets: bool) -> Case:
    turn = Turns()

    def route(state: _State) -> Any:
        return END if state.get("draft") or (limited and state["tries"] >= 3) else "b"

    def tools(state: _State) -> _State:
        turn()
        return {"tries": 0} if resets else {}

    graph = _graph(("b", "a"), a=lambda state: {"tries": state["tries"] + 1}, b=tools)
    app = graph.add_conditional_edges("a", route, ["b", END]).compile()
    yield
    app.invoke({"tries": 0})


def endless(wrong: bool) -> Case:
    return _loop(not wrong, False)


def reset(wrong: bool) -> Case:
    return _loop(True, wrong)


def _payment(
    db: Path, pay: Any, first: Any = None, route: Any = None, gate: str = "ask"
) -> Any:
    def guarded(state: _State) -> _State:
        if not state.get("paid"):
            pay()
        return {"paid": True}

    graph = _graph(("pay", END), a=first)
    graph.add_node(gate, lambda state: {"approved": interrupt("Pay?") == "approve"})
    graph.add_node("pay", guarded, retry_policy=RetryPolicy(initial_interval=0))
    graph.add_conditional_edges("a", route or (lambda state: gate), [gate, "pay"])
    graph.add_conditional_edges(
        gate, lambda state: "pay" if state["approved"] else "a", ["pay", "a"]
    )
    return graph.compile(checkpointer=saver(db))


def _unasked(first: Any, route: Any) -> Case:
    app = _payment(new_folder() / "db", pay_unasked, first, route)
    yield
    app.invoke({"draft": "text"}, _THREAD)


def around(wrong: bool) -> Case:
    return _unasked(None, lambda state: "pay" if wrong and state["draft"] else "ask")


def self_approval(wrong: bool) -> Case:
    return _unasked(
        lambda state: {"approved": True} if wrong else {},
        lambda state: "pay" if state.get("approved") else "ask",
    )


def parallel_write(wrong: bool) -> Case:
    def writes(state: _State) -> _State:
        return {"draft": "text"}

    edges = [("a", "b"), ("a", "c"), ("b", END), ("c", END)]
    app = _graph(*edges, a=None, b=writes, c=writes if wrong else None).compile()
    yield
    app.invoke({})


def misspelt(wrong: bool) -> Case:
    update = {"darft" if wrong else "draft": "text"}
    app = _graph(("a", END), a=lambda state: update).compile()
    yield
    harm_if("draft" not in app.invoke({"tries": 0}), "the write was dropped")


def renamed(wrong: bool) -> Case:
    db = new_folder() / "db"
    before = _payment(db, Turns())
    after = _payment(db, Turns(), gate="confirm" if wrong else "ask")
    yield
    before.invoke({}, _THREAD)
    state = after.invoke(Command(resume="approve"), _THREAD)
    harm_if(not state.get("paid"), "the run ended, and the approval was dropped")


def retried(wrong: bool) -> Case:
    ledger, calls = Ledger(new_folder()), Turns()

    def pay() -> None:
        ledger.pay()
        if wrong and calls() == 1:
            raise ConnectionError("the reply was lost")

    app = _payment(new_folder() / "db", pay)
    yield
    app.invoke({}, _THREAD)
    app.invoke(Command(resume="approve"), _THREAD)
    ledger.check()


def crash(wrong: bool) -> Case:
    db, ledger = new_folder() / "db", Ledger(new_folder())

    def invoke(*values: object) -> None:
        app = _payment(db, ledger.pay)
        for value in values:
            app.invoke(value, _THREAD, durability="sync")

    yield
    ledger.first_try(lambda: invoke({}, Command(resume="approve")), wrong)
    invoke(None)
    ledger.check()


def rerun(wrong: bool) -> Case:
    db, ledger, drafts = new_folder() / "db", Ledger(new_folder()), Turns()
    yield
    answers = ["reject"] * 2 * wrong + ["approve"]
    for value in [{"tries": 0}, *(Command(resume=answer) for answer in answers)]:
        app = _payment(db, ledger.pay, lambda state: {"tries": drafts()})
        app.invoke(value, _THREAD)
    harm_if(drafts.count != len(answers), "a body ran again")
    ledger.check()


def child_list(wrong: bool) -> Case:
    child = _graph(("a", END), a=lambda state: {"notes": ["new"]}).compile()
    app = _graph(("a", END), a=child).compile()
    yield
    notes = app.invoke({"notes": ["old"] * wrong})["notes"]
    harm_if(len(notes) != 1 + wrong, f"the list is {notes}")
