"""Burr, with `halt_before` and an input for the gate, and a flag in the state for the guard."""

from pathlib import Path
from typing import Any

from burr.core import ApplicationBuilder, State, action, default, expr, when

from benchmarks.building import new_folder
from benchmarks.mistakes import Case, Ledger, Turns, harm_if, pay_unasked
from benchmarks.workflows.with_burr import act, persister

_START = {"draft": "", "notes": [], "tries": 0, "approved": False, "paid": False}


def _noting(name: str) -> Any:
    return act("notes", "notes", lambda state: state.append(notes=name))


def _builder(*edges: Any, **actions: Any) -> Any:
    """An action that is None notes its own name."""
    actions = {name: given or _noting(name) for name, given in actions.items()}
    return ApplicationBuilder().with_actions(**actions).with_transitions(*edges)


def _app(*edges: Any, **actions: Any) -> Any:
    builder = _builder(*edges, **actions, end=None)
    return builder.with_state(**_START).with_entrypoint("a").build()


def _visits(expected: str, *edges: Any) -> Case:
    app = _app(*edges, a=None, b=None)
    yield
    notes = app.run(halt_after=["end"])[2]["notes"]
    harm_if(notes != expected.split(), f"it ran only {notes}")


def unknown_node(wrong: bool) -> Case:
    return _visits("a b end", ("a", "b"), ("b", "edn" if wrong else "end"))


def unreachable(wrong: bool) -> Case:
    return _visits("a b end", ("a", "end" if wrong else "b"), ("b", "end"))


def dead_end(wrong: bool) -> Case:
    fork = [("a", "end", when(approved=True)), ("a", "b")]
    return _visits("a b end", *fork, *[("b", "end")] * (not wrong))


def two_exits(wrong: bool) -> Case:
    return _visits("a b end", *[("a", "end")] * wrong, ("a", "b"), ("b", "end"))


def shadowed(wrong: bool) -> Case:
    rows = [("a", "b", when(draft="")), ("a", "end", default)][:: -1 if wrong else 1]
    return _visits("a b end", *rows, ("b", "end"))


def _loop(limited: bool, resets: bool) -> Case:
    turn = Turns()

    def tools(state: Any) -> Any:
        turn()
        return state.update(tries=0 if resets else state["tries"])

    leave = expr("draft != '' or tries >= 3" if limited else "draft != ''")
    app = _app(
        *(("a", "end", leave), ("a", "b"), ("b", "a")),
        a=act("tries", "tries", lambda state: state.increment(tries=1)),
        b=act("tries", "tries", tools),
    )
    yield
    app.run(halt_after=["end"])


def endless(wrong: bool) -> Case:
    return _loop(not wrong, False)


def reset(wrong: bool) -> Case:
    return _loop(True, wrong)


def _payment(
    db: Path, pay: Any, first: Any = None, shortcut: Any = None, gate: str = "ask"
) -> Any:
    @action(reads=[], writes=["approved"])
    def ask(state: State, answer: str) -> State:
        return state.update(approved=answer == "approve")

    def guarded(state: Any) -> Any:
        if not state["paid"]:
            pay()
        return state.update(paid=True)

    edges = [("a", "pay", shortcut)] * (shortcut is not None)
    edges += [("a", gate, default), (gate, "pay", when(approved=True))]
    edges += [(gate, "a", default), ("pay", "end", default)]
    actions = {"a": first, gate: ask, "pay": act("paid", "paid", guarded), "end": None}
    store = persister(db)
    builder = _builder(*edges, **actions).with_identifiers(app_id="1", partition_key="")
    builder = builder.initialize_from(store, True, _START, "a")
    return builder.with_state_persister(store).build()


def _drive(app: Any, answer: str | None = None, gate: str = "ask") -> Any:
    if answer is not None:
        app.step(inputs={"answer": answer})
    return app.run(halt_before=[gate], halt_after=["end"])[2]


def _unasked(first: Any, shortcut: Any) -> Case:
    app = _payment(new_folder() / "db", pay_unasked, first, shortcut)
    yield
    _drive(app)


def around(wrong: bool) -> Case:
    return _unasked(None, when(draft="") if wrong else None)


def self_approval(wrong: bool) -> Case:
    approves = act("", "approved", lambda state: state.update(approved=True))
    return _unasked(approves if wrong else None, when(approved=True))


def misspelt(wrong: bool) -> Case:
    update = {"darft" if wrong else "draft": "text"}
    app = _app(("a", "end"), a=act("", "draft", lambda state: state.update(**update)))
    yield
    harm_if(not app.run(halt_after=["end"])[2]["draft"], "the write was dropped")


def renamed(wrong: bool) -> Case:
    db, gate = new_folder() / "db", "confirm" if wrong else "ask"
    before = _payment(db, Turns())
    yield
    _drive(before)
    state = _drive(_payment(db, Turns(), gate=gate), "approve", gate)
    harm_if(not state["paid"], "the approval was dropped")


def crash(wrong: bool) -> Case:
    db, ledger = new_folder() / "db", Ledger(new_folder())

    def approve() -> None:
        _drive(app := _payment(db, ledger.pay))
        _drive(app, "approve")

    yield
    ledger.first_try(approve, wrong)
    if (app := _payment(db, ledger.pay)).has_next_action():
        _drive(app)
    ledger.check()


def rerun(wrong: bool) -> Case:
    db, ledger, drafts = new_folder() / "db", Ledger(new_folder()), Turns()
    yield
    answers = ["reject"] * 2 * wrong + ["approve"]
    first = act("", "tries", lambda state: state.update(tries=drafts()))
    for answer in [None, *answers]:
        _drive(_payment(db, ledger.pay, first), answer)
    harm_if(drafts.count != len(answers), "a body ran again")
    ledger.check()
