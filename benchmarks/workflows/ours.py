"""gen, with every check on."""

from pathlib import Path

from benchmarks.timing import Work
from benchmarks.workflows import WEIGHTS
from generated import capstone as c
from generated import dice_router as d


class _Capstone:
    def research(self, state: c.State) -> c.ResearchUpdate:
        return {"findings": ["fact"]}

    def draft(self, state: c.State) -> c.DraftUpdate:
        return {"draft": "text"}

    def review(self, state: c.State) -> c.ReviewCommand:
        return c.Command("approval" if state.attempts > 1 else "draft")

    def publish(self, state: c.State, key: str) -> None:
        pass

    def handle_error(self, state: c.State) -> None:
        pass


def _result(state: c.State) -> object:
    return state.findings, state.draft, state.attempts, state.published


def capstone() -> Work:
    nodes = _Capstone()

    def work() -> object:
        run = c.advance(c.start(c.State(question="q")), nodes)
        return _result(c.advance(c.step(run, "approve"), nodes).state)

    return work


def saved(db: Path) -> Work:
    runs = c.Runner(_Capstone(), db)
    return lambda: _result(
        runs.send(runs.start(c.State(question="q")).id, "approve").state
    )


class _Dice:
    def sense(self, state: d.State) -> d.SenseUpdate:
        return {"quota": "warning", "temperature": "cold"}

    def modulate(self, state: d.State) -> d.ModulateUpdate:
        return {"weights": dict(WEIGHTS)}

    def roll(self, state: d.State) -> d.RollCommand:
        return d.Command("wild", {"face": "wild"})

    def wild(self, state: d.State) -> None:
        pass

    continue_ = personal = wild


def dice() -> Work:
    nodes = _Dice()

    def work() -> object:
        state = d.advance(d.start(), nodes).state
        return state.quota, state.weights, state.face

    return work
