"""`gen check` as a new process: on designs with rules, and on one with many faults."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.building import command, new_folder
from benchmarks.designs import gates_and_steps, purchase_order
from benchmarks.timing import race

_ROUNDS = 3
_SMALL = "A purchase order of 50 nodes and 10 rules"
_GATES = "100 gates and 100 steps"


class Case(NamedTuple):
    spec: str
    errors: int  # how many findings it must give
    most: float  # seconds
    times: str | None = None  # or so many times as long as this case


class Result(NamedTuple):
    title: str
    seconds: float
    most: float
    printed: int  # bytes
    errors: int


CASES = {
    _SMALL: Case(purchase_order(50), 0, 2),
    "The same with 500 nodes and 100 rules": Case(purchase_order(500), 0, 15, _SMALL),
    f"{_GATES}, with one edge past all the gates": Case(
        gates_and_steps(100, at_each_gate=False), 1, 3
    ),
    f"{_GATES}, with an edge past each gate": Case(gates_and_steps(100), 100, 3),
    f"{_GATES} in a loop, with a `when` past each gate": Case(
        gates_and_steps(100, "when", in_a_loop=True), 100, 3
    ),
    f"{_GATES}, with a write that makes every approval stale": Case(
        gates_and_steps(100, "write", at_each_gate=False), 1, 3
    ),
}


def measure(cases: Mapping[str, Case] = CASES) -> list[Result]:
    printed: dict[str, int] = {}

    def check(title: str, folder: Path) -> None:
        result = command("gen", "check", "design.yaml", cwd=folder)
        if result.stderr or result.stdout.count("error[") != cases[title].errors:
            raise AssertionError(result.stdout + result.stderr)
        printed[title] = len(result.stdout.encode())

    folders = {title: new_folder() for title in cases}
    for title, case in cases.items():
        (folders[title] / "design.yaml").write_text(case.spec)
    times = race({k: partial(check, k, x) for k, x in folders.items()}, rounds=_ROUNDS)
    return [
        Result(
            k,
            times[k],
            x.most * times[x.times] if x.times else x.most,
            printed[k],
            x.errors,
        )
        for k, x in cases.items()
    ]
