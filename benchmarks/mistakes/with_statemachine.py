"""python-statemachine, with a model object for the data, and a file for the saved state."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from statemachine import State, StateMachine

from benchmarks.building import new_folder
from benchmarks.mistakes import Case, Ledger, Turns, harm_if, pay_unasked


def _states(*names: str) -> dict[str, Any]:
    made = {"a": State(initial=True), "end": State(final=True)}
    return made | {name: State() for name in names}


def _machine(states: dict[str, Any], **members: Any) -> Any:
    return type(StateMachine)("Machine", (StateMachine,), states | members)


def _walk(machine: Any) -> list[str]:
    """Send `go` until it ends, and give the states that it was in."""
    visited, turn = [], Turns()
    while not machine.is_terminated:
        turn()
        machine.send("go")
        visited.append(machine.current_state_value)
    return visited


def _visits(rows: Any) -> Case:
    s = _states("b")
    machine = _machine(s, go=rows(SimpleNamespace(**s)))()
    yield
    harm_if(_walk(machine) != ["b", "end"], "`b` was never entered")


def unknown_node(wrong: bool) -> Case:
    return _visits(lambda s: s.a.to(s.b) | s.b.to(s.edn if wrong else s.end))


def unreachable(wrong: bool) -> Case:
    return _visits(lambda s: s.a.to(s.end if wrong else s.b) | s.b.to(s.end))


def dead_end(wrong: bool) -> Case:
    def rows(s: Any) -> Any:
        fork = s.a.to(s.end, cond=lambda: False) | s.a.to(s.b)
        return fork if wrong else fork | s.b.to(s.end)

    return _visits(rows)


def two_exits(wrong: bool) -> Case:
    def rows(s: Any) -> Any:
        first = s.a.to(s.end if wrong else s.b)
        return (first | s.a.to(s.b) if wrong else first) | s.b.to(s.end)

    return _visits(rows)


def shadowed(wrong: bool) -> Case:
    def rows(s: Any) -> Any:
        if wrong:
            return s.a.to(s.end) | s.a.to(s.b, cond=lambda: True) | s.b.to(s.end)
        return s.a.to(s.b, cond=lambda: True) | s.a.to(s.end) | s.b.to(s.end)

    return _visits(rows)


def _loop(limited: bool, resets: bool) -> Case:
    s, data = _states("b"), SimpleNamespace(draft="", tries=0)

    def tools(self: object) -> None:
        data.tries = 0 if resets else data.tries + 1

    leave = s["a"].to(s["end"], cond=lambda: data.draft or limited and data.tries >= 3)
    rows = leave | s["a"].to(s["b"]) | s["b"].to(s["a"])
    machine = _machine(s, go=rows, on_enter_b=tools)()
    yield
    _walk(machine)


def endless(wrong: bool) -> Case:
    return _loop(not wrong, False)


def reset(wrong: bool) -> Case:
    return _loop(True, wrong)


class _Saved:
    """A model that writes its state, and its guard flag, as soon as they change."""

    def __init__(self, folder: Path) -> None:
        self.file, self.flag = folder / "state", folder / "paid"

    @property
    def state(self) -> str | None:
        return self.file.read_text() if self.file.exists() else None

    @state.setter
    def state(self, value: str | None) -> None:
        self.file.write_text(value or "")


def _payment(
    pay: Any, first: Any = None, shortcut: Any = None, gate: str = "ask"
) -> Any:
    def guarded(model: _Saved) -> None:
        if not model.flag.exists():
            pay()
        model.flag.touch()

    s = _states(gate)
    around = s["a"].to(s["end"], cond=shortcut or (lambda: False), on=guarded)
    return _machine(
        s,
        go=around | s["a"].to(s[gate]),
        approve=s[gate].to(s["end"], on=guarded),
        reject=s[gate].to(s["a"]),
        on_enter_a=lambda self: first and first(),
    )


def _unasked(first: Any, shortcut: Any) -> Case:
    machine = _payment(pay_unasked, first, shortcut)(_Saved(new_folder()))
    yield
    machine.send("go")


def around(wrong: bool) -> Case:
    return _unasked(None, lambda: wrong)


def self_approval(wrong: bool) -> Case:
    data = {"approved": False}
    return _unasked(lambda: data.update(approved=wrong), lambda: data["approved"])


def misspelt(wrong: bool) -> Case:
    def write(model: Any) -> None:
        setattr(model, "darft" if wrong else "draft", "text")

    s, model = _states(), SimpleNamespace(state=None, draft="")
    machine = _machine(s, go=s["a"].to(s["end"], on=write))(model)
    yield
    _walk(machine)
    harm_if(not model.draft, "the write went astray")


def renamed(wrong: bool) -> Case:
    before = _payment(Turns())
    after = _payment(Turns(), gate="confirm" if wrong else "ask")
    yield
    before(model := _Saved(new_folder())).send("go")
    after(model).send("approve")
    harm_if(not model.flag.exists(), "the approval was dropped")


def crash(wrong: bool) -> Case:
    ledger, model = Ledger(new_folder()), _Saved(new_folder())
    machine = _payment(ledger.pay)
    yield
    machine(model).send("go")
    ledger.first_try(lambda: machine(model).send("approve"), wrong)
    if model.state == "ask":  # the approval was not recorded, so it is sent again
        machine(model).send("approve")
    ledger.check()


def rerun(wrong: bool) -> Case:
    ledger, model, drafts = Ledger(new_folder()), _Saved(new_folder()), Turns()
    machine = _payment(ledger.pay, drafts)
    yield
    for event in ["go", "reject"] * 2 * wrong + ["go", "approve"]:
        machine(model).send(event)
    harm_if(drafts.count != 1 + 2 * wrong, "a body ran again")
    ledger.check()


def parallel_write(wrong: bool) -> Case:
    data: dict[str, str] = {}

    class Machine(StateMachine):
        class both(State.Parallel):
            class left(State.Compound):
                a, b = State(initial=True), State(final=True)
                go = a.to(b, on=lambda: data.update(draft="left"))

            class right(State.Compound):
                c, d = State(initial=True), State(final=True)
                go = c.to(d, on=lambda: data.update({"draft" if wrong else "x": ""}))

    machine = Machine()
    yield
    machine.send("go")
    harm_if(len(data) != 2, "one write was lost")


def cancel(wrong: bool) -> Case:
    s = _states("b") | {"failed": State(final=True)}
    anywhere = s["failed"].from_.any() if wrong else s["b"].to(s["failed"])
    rows = anywhere | s["a"].to(s["end"])
    machine = _machine(s, cancel=rows, go=s["a"].to(s["b"]) | s["b"].to(s["end"]))()
    yield
    machine.send("cancel")
    harm_if(machine.current_state_value != "end", "the graph-wide row won")
