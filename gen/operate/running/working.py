"""`gen worker`: finding the graph that some bodies are for, and working until a signal."""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from gen.analysis.facts import Facts
from gen.errors import CannotRun
from gen.model.node import Body
from gen.names import listing
from gen.operate.stored.runs import Db, open_store
from gen.runtime.contract import StorageError

_TIME_TO_CLOSE = 2.0  # seconds for an event loop to end, once the drain is over


def has_bodies_of(bodies: object, facts: Facts) -> bool:
    tasks = [task for node in facts.graph.nodes.values() for task in node.tasks]
    own = [task.member for task in tasks if isinstance(task, Body)]
    if bodies is None:
        return not own
    is_used = any(hasattr(bodies, task.member) for task in tasks)
    return is_used and all(hasattr(bodies, name) for name in own)


def choose_graph(graphs: Sequence[Facts], bodies: object, db: Db) -> str:
    """The only graph that could be meant. Each test is used only if several are left."""
    called = {name for facts in graphs for name in facts.callees}

    def is_not_called(facts: Facts) -> bool:
        return facts.graph.name not in called

    def has_runs(facts: Facts) -> bool:
        try:
            return facts.graph.name in open_store(db).graphs()
        except (CannotRun, StorageError):
            return False  # there may be no store yet

    for test in (partial(has_bodies_of, bodies), is_not_called, has_runs):
        if len(graphs) > 1:
            graphs = [facts for facts in graphs if test(facts)] or graphs
    names = [facts.graph.name for facts in graphs]
    if len(names) > 1:
        raise CannotRun(f"a worker has one graph: give --graph {listing(names, 'or')}")
    return names[0]


def work(runner: Any, **options: Any) -> None:
    if not inspect.iscoroutinefunction(runner.work):
        runner.work(**options)
        return
    # Closing the loop would wait for a body that has outlasted the drain.
    watchdog = threading.Timer(_TIME_TO_CLOSE, _exit_now)
    try:
        with asyncio.Runner() as loop:
            loop.run(runner.work(**options))
            watchdog.start()
    finally:
        watchdog.cancel()


def _exit_now() -> None:
    try:
        sys.stdout.flush()
    finally:
        os._exit(0)
