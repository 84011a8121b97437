"""Finished capstone runs a second, with four worker processes on one Postgres server."""

import atexit
import faulthandler
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from threading import Barrier, BrokenBarrierError
from typing import Any

from benchmarks.rendering import number
from benchmarks.servers import new_database, postgres_server
from benchmarks.timing import Work
from benchmarks.workflows import Finish, ours, with_dbos, with_langgraph

_PROCESSES, _ROUNDS, _SECONDS_A_TURN = 4, 3, 1.5
_PILOT = 16  # runs in each process, to learn how many will fill a turn
_PATIENCE = 60  # seconds, after which a worker has stalled, and ends
_FINISHED = (["fact"], "text", 2, True)

# Given a database and a concurrency, it sets up one worker process.
Rival = Callable[[str, int], AbstractContextManager[Finish]]


def rate(seconds: float) -> str:
    return f"{number(1 / seconds)} runs a second"


@contextmanager
def _on_threads(
    opened: Callable[[str], AbstractContextManager[Callable[[], Work]]],
    url: str,
    threads: int,
) -> Iterator[Finish]:
    """Each thread takes one run after another from its start to its end."""
    with opened(url) as new_work, ThreadPoolExecutor(threads) as pool:
        works = [new_work() for _ in range(threads)]

        def finish(count: int) -> list[object]:
            def share(thread: int) -> list[object]:
                return [works[thread]() for _ in range(thread, count, threads)]

            return [x for results in pool.map(share, range(threads)) for x in results]

        yield finish


_DIRECT: dict[str, Rival] = {
    "gen": partial(_on_threads, ours.on_postgres),
    "DBOS": partial(_on_threads, partial(with_dbos.on_postgres, with_dbos.saved)),
    "DBOS, with no wait": partial(
        _on_threads, partial(with_dbos.on_postgres, with_dbos.saved_without_waiting)
    ),
    "LangGraph": partial(_on_threads, with_langgraph.on_postgres),
}
_QUEUED: dict[str, Rival] = {"gen": ours.queued, "DBOS": with_dbos.queued}
_others: Barrier  # in a worker process


def _meet(barrier: Barrier) -> None:
    global _others
    _others = barrier


def _work(rival: Rival, url: str, concurrency: int, count: int) -> float:
    """One worker's life. Gives the seconds until all the workers had finished."""
    faulthandler.dump_traceback_later(_PATIENCE, exit=True)
    try:
        with rival(url, concurrency) as finish:
            finish(count // 2)  # to open connections and prepare statements
            _others.wait()
            began = time.perf_counter()
            results = finish(count)
            _others.wait()  # until then, another's runs may need this worker
            seconds = time.perf_counter() - began
    except BaseException:
        _others.abort()
        raise
    if results != [_FINISHED] * count:
        raise AssertionError(f"some runs did different work: {results}")
    return seconds


def _turn(
    rival: Rival, url: str, concurrency: int, count: int, processes: int = _PROCESSES
) -> float:
    """The seconds for each run. The workers are new, so none polls in a rival's turn."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    barrier = context.Barrier(processes)
    with ProcessPoolExecutor(processes, context, _meet, (barrier,)) as pool:
        work = partial(_work, rival, url, concurrency, count)
        workers = [pool.submit(work) for _ in range(processes)]
    for each in workers:
        if (error := each.exception()) and not isinstance(error, BrokenBarrierError):
            raise error
    return max(each.result() for each in workers) / (count * processes)


def _peers_turn(*settings: Any, **options: Any) -> float:
    """A peer that stalls gets a second try. gen does not."""
    try:
        return _turn(*settings, **options)
    except BrokenProcessPool:
        return _turn(*settings, **options)


def _race(rivals: Mapping[str, Rival], choices: Sequence[int]) -> dict[str, float]:
    """Each rival keeps whichever of these limits on its runs at once suits it."""
    turns: dict[str, Callable[[], float]] = {}
    samples: dict[str, list[float]] = {}
    with postgres_server() as server:
        for name, rival in rivals.items():
            take = _turn if name == "gen" else _peers_turn
            turn = partial(take, rival, new_database(server))
            turn(1, 1, processes=1)  # which makes its tables
            seconds = turn(choices[0], _PILOT)
            count = max(_PILOT, int(_SECONDS_A_TURN / seconds / _PROCESSES))
            seconds, concurrency = min((turn(x, count), x) for x in choices)
            samples[name], turns[name] = [seconds], partial(turn, concurrency, count)
        for round in range(1, _ROUNDS):
            for name in list(rivals)[:: -1 if round % 2 else 1]:
                samples[name].append(turns[name]())
    return {name: statistics.median(times) for name, times in samples.items()}


def direct() -> dict[str, float]:
    return _race(_DIRECT, (1, 8))


def queued() -> dict[str, float]:
    return _race(_QUEUED, (8, 1000))


def profiled() -> Work:
    """One process's share of `direct`. Its server lasts until the benchmarks end."""
    stack = ExitStack()
    atexit.register(stack.close)
    return ours.saved(new_database(stack.enter_context(postgres_server())))
