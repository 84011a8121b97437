"""gen, with every check on."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.timing import Work
from benchmarks.workflows import POLL, WEIGHTS, Finish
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


def saved(db: Path | str) -> Work:
    runs = c.Runner(_Capstone(), db)
    return lambda: _result(
        runs.send(runs.start(c.State(question="q")).id, "approve").state
    )


@contextmanager
def on_postgres(url: str) -> Iterator[Callable[[], Work]]:
    work = saved(url)
    yield lambda: work


@contextmanager
def queued(url: str, concurrency: int) -> Iterator[Finish]:
    """The caller only saves each start and approval. Any process's worker does the rest."""
    runs, stop = c.Runner(_Capstone(), url), threading.Event()

    def once(id: str, status: str) -> c.Run:
        while (run := runs.get(id)).status != status:
            if run.status == "failed" or worker.done():
                raise AssertionError(run, worker.done() and worker.exception())
            time.sleep(POLL)
        return run

    def approve(id: str) -> None:
        while once(id, "waiting"):
            with suppress(c.Busy):  # a worker has yet to let go of it
                runs.send(id, "approve", advance=False)
                return

    def finish(count: int) -> list[object]:
        ids = [
            runs.start(c.State(question="q"), advance=False).id for _ in range(count)
        ]
        for id in ids:
            approve(id)
        return [_result(once(id, "done").state) for id in ids]

    with ThreadPoolExecutor() as pool:
        worker = pool.submit(runs.work, concurrency=concurrency, stop=stop)
        try:
            yield finish
        finally:
            stop.set()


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
