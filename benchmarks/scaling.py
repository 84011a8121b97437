"""Ten times the input: how many times the time and the memory.

All of it runs in this process, so that no start-up cost flatters the ratio.
"""

import asyncio
import tracemalloc
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from benchmarks import each, machines
from benchmarks.building import build, new_folder
from benchmarks.compiler import machine
from benchmarks.rendering import render
from benchmarks.targets import SCALING
from benchmarks.timing import Work, race
from gen.cli import rare_collections
from gen.emit import emit
from gen.project.specs import find_specs, load

_CALLER = """
allow: {no-failure-path: A benchmark.}
state: {items: "list[int]"}
start: first
nodes:
  first: {call: {graph: NEXT, input: {items: items}}, next: second}
  second: {call: {graph: NEXT, input: {items: items}}, next: end}
  end: {terminal: success, body: false}
"""


def _compiling(specs: int, nodes: int) -> Work:
    folder = new_folder()
    for number in range(specs):
        (folder / f"g{number}.yaml").write_text(machine(nodes))

    @rare_collections()  # as every command of gen's has it
    def work() -> object:
        return bool(emit(load(find_specs([folder])).verdicts))

    return work


def _stepping(steps: int) -> Work:
    turnstile = build(machines.SPEC)

    def work() -> object:
        run = turnstile.start()
        for _ in range(steps // 2):
            run = turnstile.step(turnstile.step(run, "coin"), "push")
        return len(turnstile.loads(turnstile.dumps(run)).visited) == steps + 1

    return work


def _nesting(depth: int) -> Work:
    """Each graph calls the next twice, so the paths to the last double at each level."""
    specs = [_CALLER.replace("NEXT", f"graph{x + 1}") for x in range(depth - 1)]
    top, db = build(*specs, each.SPEC), new_folder() / "db"

    def work() -> object:
        nodes = SimpleNamespace(work=lambda state, item: None)
        for _ in specs:
            nodes = SimpleNamespace(first=nodes, second=nodes)
        return top.Runner(nodes, db).list()

    return work


def _items(items: int, on_a_loop: bool) -> Work:
    graph = build(each.SPEC)
    run = graph.start(graph.State(items=list(range(items))))

    async def body(state: object, item: int) -> object:
        return {"out": [item]}

    if on_a_loop:
        nodes = SimpleNamespace(work=body)
        return lambda: asyncio.run(graph.advance_async(run, nodes)).status
    nodes = SimpleNamespace(work=lambda state, item: {"out": [item]})
    return lambda: graph.advance(run, nodes).status


_CASES: dict[str, tuple[int, Callable[[int], Work]]] = {
    "nodes built": (1000, lambda size: _compiling(1, size)),
    "specs built": (20, lambda size: _compiling(size, 20)),
    "steps of a run, then `dumps` and `loads`": (20_000, _stepping),
    "graphs that each call the next twice, to make a `Runner`": (3, _nesting),
    "items, on threads": (1000, lambda size: _items(size, False)),
    "items, as tasks": (1000, lambda size: _items(size, True)),
}


def _peak(work: Work) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _growth() -> list[tuple[str, int, float, float, float]]:
    rows = []
    for name, (size, make) in _CASES.items():
        pair = {"small": make(size), "large": make(size * 10)}
        times = race(pair, rounds=7)
        memory = _peak(pair["large"]) / _peak(pair["small"])
        rows.append(
            (name, size, times["large"], times["large"] / times["small"], memory)
        )
    return rows


def _saved_at_scale() -> dict[str, dict[str, float]]:
    """A saved step early and late in a run, and a page of waiting runs among few and many."""
    turnstile = build(machines.SPEC)
    steps, pages = {}, {}
    for size in (100, 100_000):
        runs, others = (turnstile.Runner(None, new_folder() / "db") for _ in range(2))
        for runner in (runs, others):
            _synchronous(runner, "OFF")  # only while the files are filled
        runs.start(turnstile.State(), id="1")
        for number in range(size):
            runs.send("1", "push" if number % 2 else "coin")
            others.start(turnstile.State(), id=str(number))
        _synchronous(runs, "FULL")
        steps[f"{size:,}"] = _two_steps(runs)
        pages[f"{size:,}"] = _a_page(others)
    return {"step": race(steps, 2), "page": race(pages)}


def _synchronous(runs: Any, level: str) -> None:
    statement = f"PRAGMA synchronous = {level}"
    runs._archive.store.database.query(lambda db: db.execute(statement))


def _two_steps(runs: Any) -> Work:
    return lambda: (runs.send("1", "coin").current, runs.send("1", "push").current)


def _a_page(runs: Any) -> Work:
    return lambda: len(runs.list(status="waiting"))


def section() -> str:
    return render(
        "scaling.md.jinja", most=SCALING, scaling=_growth(), saved=_saved_at_scale()
    )
