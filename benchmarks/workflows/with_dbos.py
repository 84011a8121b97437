"""DBOS. Each node is a step, and the workflow's own code does the routing."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from dbos import DBOS

from benchmarks import workflows as w
from benchmarks.timing import Work

_State = dict[str, Any]


@DBOS.step()
def _research() -> _State:
    return {"findings": ["fact"]}


@DBOS.step()
def _draft(attempts: int) -> _State:
    return {"draft": "text", "attempts": attempts + 1}


@DBOS.step()
def _review(attempts: int) -> str:
    return "approval" if attempts > 1 else "draft"


@DBOS.step()
def _approve() -> bool:
    return True


@DBOS.step()
def _publish() -> _State:
    return {"published": True}


@DBOS.workflow()
def capstone(state: _State, waits: bool) -> object:
    """If it waits, `DBOS.send(id, True)` approves. If not, a step does."""
    state = state | _research()
    state |= _draft(state["attempts"])
    while _review(state["attempts"]) == "draft":
        state |= _draft(state["attempts"])
    state["approved"] = DBOS.recv() if waits else _approve()
    if not state["approved"]:
        raise TimeoutError("the approval never came")
    return w.capstone_result(state | _publish())


@contextmanager
def launched(url: str, **settings: object) -> Iterator[None]:
    """One at a time. This version has no admin server, and with no key calls no service."""
    quiet = {"name": "benchmark", "log_level": "ERROR", "enable_otlp": False}
    DBOS(config={**quiet, "system_database_url": url, **settings})
    try:
        DBOS.launch()
        yield
    finally:
        DBOS.destroy()


class _Synced(sqlite3.Connection):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.execute("PRAGMA synchronous = FULL")


@contextmanager
def on_sqlite(db: Path) -> Iterator[None]:
    """DBOS leaves a file with a rollback journal, which is slower than WAL."""
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    with launched(
        f"sqlite:///{db}",
        db_engine_kwargs={"connect_args": {"factory": _Synced}, "pool_pre_ping": False},
        notification_listener_polling_interval_sec=0.01,
    ):
        yield


def saved() -> Work:
    """Within `launched`. The approval is sent at once, so the run need not poll for it."""

    def work() -> object:
        handle = DBOS.start_workflow(capstone, w.capstone_start(), True)
        DBOS.send(handle.get_workflow_id(), True)
        return handle.get_result()

    return work


def saved_without_waiting() -> Work:
    return lambda: capstone(w.capstone_start(), False)


@contextmanager
def on_postgres(new_work: Callable[[], Work], url: str) -> Iterator[Callable[[], Work]]:
    """Each process is an executor of its own, or it would recover the others' runs."""
    quick = {"pool_pre_ping": False}
    with launched(url, db_engine_kwargs=quick, executor_id=str(os.getpid())):
        yield new_work


@contextmanager
def queued(url: str, concurrency: int) -> Iterator[w.Finish]:
    """The caller only enqueues and approves. Any process's executor does the rest."""

    def finish(count: int) -> list[object]:
        start = partial(DBOS.enqueue_workflow, "runs", capstone)
        handles = [start(w.capstone_start(), True) for _ in range(count)]
        for handle in handles:
            DBOS.send(handle.get_workflow_id(), True)
        return [x.get_result(polling_interval_sec=w.POLL) for x in handles]

    with on_postgres(saved, url):
        DBOS.register_queue(
            "runs", worker_concurrency=concurrency, polling_interval_sec=w.POLL
        )
        yield finish
